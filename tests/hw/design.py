"""The schematics, the driver and the docs agree with firmware/rp2040/pinmap.h."""

import json
import os
import re
from pathlib import Path

import bom
import breadboard
from checks import check, documented, done, same
from circuit import BREADBOARD_OHMS, GUARD_OHMS, PULL_OHMS, SOURCE_OHMS
from netlist import read_parts
from pinmap import (
    DOWN,
    GROUND,
    PICO_PIN,
    PINMAP,
    PORTS,
    ROOT,
    UP,
    WIRES,
    cable_order,
    gp,
    pi_header,
)

BUILT = Path(os.environ.get("BUILD", "build"), "hw")
SUPPLY = "+3V3"
# The Pi's header, from its documentation: the pins that are free of I2C, UART, SPI0 and the ID bus.
PI_GPIO_AT = {11: 17, 12: 18, 13: 27, 15: 22, 16: 23, 18: 24, 22: 25}
PI_GROUNDS = {6, 9, 14, 20, 25, 30, 34, 39}
PI_SUPPLY = 17
FIRST_PI_PIN = 11
BUFFER_OUTPUT_OF = {2: 18, 4: 16, 6: 14, 8: 12, 11: 9, 13: 7, 15: 5, 17: 3}
CLAMP_CHANNELS = (1, 3, 4, 6)


class Board:
    """Follows copper, and ignores what the nets are called."""

    def __init__(self, name):
        self.parts = read_parts(BUILT / f"{name}.xml")

    def all(self, value):
        return [part.nets for part in self.parts.values() if part.value == value]

    def one(self, value):
        (nets,) = self.all(value)
        return nets

    def beyond(self, net, ohms):
        """The net at the other end of the one such resistor on this net."""
        value = f"{ohms // 1000}k" if ohms >= 1000 else str(ohms)
        ends = [set(nets.values()) - {net} for nets in self.all(value) if net in nets.values()]
        return ends[0].pop() if len(ends) == 1 else None

    def clamped(self, net):
        return any(
            nets[2] == GROUND
            and nets[5].startswith("unconnected")
            and net in (nets[pin] for pin in CLAMP_CHANNELS)
            for nets in self.all("SRV05-4")
        )

    def cable(self, value):
        nets = self.one(value)
        grounds = [nets[pin] == GROUND for pin in sorted(nets)]
        same(f"{value}: grounds", grounds, [wire == GROUND for wire in cable_order()])
        wires = {wire: nets[PINMAP[f"CABLE_{wire}"]] for wire in WIRES}
        check(f"{value}: every wire is clamped", all(map(self.clamped, wires.values())))
        return wires


def pull_of(wire):
    return SUPPLY if PINMAP[f"PULL_{wire}"] else GROUND


def check_ports(box, pico):
    cables = [box.cable(f"PORT {port}") for port in PORTS]
    for port, cable in enumerate(cables):
        for wire in WIRES:
            pin = pico[PICO_PIN[gp(port, wire)]]
            ohms = GUARD_OHMS if wire in UP else SOURCE_OHMS
            same(f"port {port} {wire} reaches its pin", box.beyond(cable[wire], ohms), pin)
            if wire in UP:
                same(f"port {port} {wire} is pulled", box.beyond(pin, PULL_OHMS), pull_of(wire))
    shared = cables[PINMAP["UPLINK_PORT"]]
    crossed = {wire: shared[other] for wire, other in zip(UP + DOWN, DOWN + UP, strict=True)}
    same("the uplink is its port, crossed", box.cable("UPLINK"), crossed)
    jumper = {pico[PICO_PIN[PINMAP["UPLINK_JUMPER"]]], GROUND}
    same("the jumper grounds its pin", set(box.one("UPLINK ON").values()), jumper)


def check_leds(box, pico):
    shifter = box.one("74AHCT1G125")
    wanted = [GROUND, pico[PICO_PIN[PINMAP["LED_DATA"]]], GROUND, pico[40]]
    same("the LEDs' data is shifted to 5 V", [shifter[pin] for pin in (1, 2, 3, 5)], wanted)
    by_input = {part.nets[4]: part for part in box.parts.values() if part.value == "WS2812B"}
    chain, net = [], box.beyond(shifter[4], GUARD_OHMS)
    while led := by_input.pop(net, None):
        chain.append(led.reference)
        net = led.nets[2]
    same("the chain has every LED", len(chain), PINMAP["LED_COUNT"])
    places = [PINMAP[f"LED_{name}"] for name in ("POWER", *(f"PORT{port}" for port in PORTS))]
    same("each LED is at its label", [chain[i] for i in places], [f"D{n}" for n in range(9, 14)])


def check_adapter(adapter):
    header = {pin + FIRST_PI_PIN - 1: net for pin, net in adapter.one("Pi pins 11-22").items()}
    used = {pin for pin, net in header.items() if not net.startswith("unconnected")}
    same("the adapter uses no other pin", used, header.keys() & {*pi_header(), PI_SUPPLY})
    check("its grounds are the Pi's", all(header[pin] == GROUND for pin in used & PI_GROUNDS))
    buffer = adapter.one("74LVC244A")
    powered = [buffer[pin] for pin in (1, 19, 10, 20)]
    same("the buffer is on, from the Pi's supply", powered, [GROUND] * 3 + [header[PI_SUPPLY]])
    buffered = {buffer[a]: buffer[y] for a, y in BUFFER_OUTPUT_OF.items()}
    for wire, conductor in adapter.cable("LINK").items():
        pin = header.get(PINMAP[f"PI_HEADER_{wire}"])
        if wire in UP:
            start, ohms, end, pull = pin, SOURCE_OHMS, conductor, GROUND
        else:
            start, ohms, end = adapter.beyond(conductor, GUARD_OHMS), GUARD_OHMS, pin
            pull = pull_of(wire)
        same(f"adapter {wire} reaches its pin", adapter.beyond(buffered.get(start), ohms), end)
        same(f"adapter {wire} is pulled", adapter.beyond(start, PULL_OHMS), pull)


def check_pi():
    for pin, wire in pi_header().items():
        if wire == GROUND:
            check(f"the Pi's pin {pin} is ground", pin in PI_GROUNDS)
        else:
            same(f"the Pi's pin {pin} is {wire}", PI_GPIO_AT.get(pin), PINMAP[f"PI_GPIO_{wire}"])


def check_driver():
    source = (ROOT / "driver/box/ports/gpio/find.c").read_text()

    def items(array):
        return re.findall(r"\w+", re.search(rf"\b{array}\[[^=;]*=([^;]*);", source)[1])

    lines = [int(PINMAP.get(item.removeprefix("PINMAP_"), item)) for item in items("pi_offsets")]
    found = dict(zip(items("gpio_wire_names"), lines, strict=True))
    wanted = {wire.lower(): PINMAP[f"PI_GPIO_{wire}"] for wire in WIRES}
    same("the gpio driver's default lines", found, wanted)


def check_rules(name):
    project = json.loads((ROOT / f"hw/{name}/{name}.kicad_pro").read_text())
    for kind, settings in (("erc", project["erc"]), ("drc", project["board"]["design_settings"])):
        ignored = [rule for rule, level in settings["rule_severities"].items() if level == "ignore"]
        same(f"{name}: no {kind} rule is off", ignored + settings[f"{kind}_exclusions"], [])


box = Board("box")
check_ports(box, box.one("Pico H"))
check_leds(box, box.one("Pico H"))
check_adapter(Board("adapter"))
check_pi()
check_driver()
for name in bom.COPIES:
    check_rules(name)

documented("the pin table", "docs/hardware.md", breadboard.pin_table())
documented("the breadboard's resistors", "docs/hardware.md", f"24 resistors of {BREADBOARD_OHMS} Ω")
check(
    "the wiring picture is current (make hw-pictures)",
    (ROOT / "docs/images/breadboard.svg").read_text() == breadboard.picture(),
)

lines = bom.all_lines(BUILT)
documented("the cost", "docs/hardware.md", bom.cost_table(lines))
check("a node costs under $10", bom.cost(lines) / bom.NODES < 10, bom.cost(lines))
done()
