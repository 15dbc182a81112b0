"""The schematics, the boards and the docs agree with firmware/rp2040/pinmap.h."""

import csv
import json

import bom
import breadboard
from checks import BUILT, check, documented, done, same
from circuit import BREADBOARD_OHMS, HEADER_OHMS, PULL_OHMS, Link
from netlist import BUFFER_OUTPUT_OF, CLAMP_CHANNELS, one, pico_sockets, read_pads, read_parts
from pinmap import (
    DOWN,
    GROUND,
    PI_HEADER,
    PICO_PIN,
    PINMAP,
    PORTS,
    ROOT,
    STRIP,
    STRIP_GROUNDS,
    UP,
    WIRES,
    cable_order,
    gp,
)

SUPPLY = "+3V3"
SOURCE_OHMS, GUARD_OHMS = Link.source_ohms, Link.guard_ohms
# From the bottom left corner, in mm, as in KiCad's template for a HAT.
HAT_HOLES = {(3.5, 3.5), (61.5, 3.5), (3.5, 52.5), (61.5, 52.5)}
HAT_PINS = {"1": (8.37, 51.23), "2": (8.37, 53.77), "40": (56.63, 53.77)}


class Board:
    """Follows copper, and ignores what the nets are called."""

    def __init__(self, name):
        self.parts = read_parts(BUILT / f"{name}.xml")

    def all(self, value):
        return [part.nets for part in self.parts.values() if part.value == value]

    def one(self, value):
        return one(self.parts, value)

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


def connected(nets):
    return {pin: net for pin, net in nets.items() if not net.startswith("unconnected")}


def check_adapter(adapter):
    header = connected(adapter.one("Pi header"))
    supply, ground = PINMAP["ADAPTER_SUPPLY"], PINMAP["ADAPTER_GROUND"]
    wanted = {supply, ground, *(PINMAP[f"PI_HEADER_{wire}"] for wire in WIRES)}
    same("the adapter uses no other pin", set(header), wanted)
    same("its power is the Pi's", [PI_HEADER[supply], PI_HEADER[ground]], ["3V3", header[ground]])
    same("through a diode", adapter.one("B5819W"), {1: SUPPLY, 2: header[supply]})
    buffer = adapter.one("74LVC244A")
    same("the buffer is on", [buffer[pin] for pin in (1, 19, 10, 20)], [GROUND] * 3 + [SUPPLY])
    buffered = {buffer[a]: buffer[y] for a, y in BUFFER_OUTPUT_OF.items()}
    for wire, conductor in adapter.cable("LINK").items():
        inner = adapter.beyond(header[PINMAP[f"PI_HEADER_{wire}"]], HEADER_OHMS[wire])
        outer = adapter.beyond(conductor, SOURCE_OHMS if wire in UP else GUARD_OHMS)
        start, end = (inner, outer) if wire in UP else (outer, inner)
        check(f"adapter {wire} reaches its pin", end and buffered.get(start) == end, (start, end))
        same(f"adapter {wire} is pulled", adapter.beyond(start, PULL_OHMS), pull_of(wire))


def check_pi():
    for wire in WIRES:
        pin = PINMAP[f"PI_HEADER_{wire}"]
        same(f"the Pi's pin {pin} is {wire}", PI_HEADER[pin], PINMAP[f"PI_GPIO_{wire}"])
    grounds = [PI_HEADER[pin] for pin in STRIP_GROUNDS]
    same("each ground of the strip has a pin", grounds, [GROUND] * STRIP.count(GROUND))
    same("ATTN is low on a loose uplink", PINMAP[f"PULL_{UP[DOWN.index('ATTN')]}"], 0)


def places(board):
    pads = read_pads(BUILT / f"{board}.d356")
    return {(pad.reference, pad.pin): (round(pad.x_mm, 2), round(pad.y_mm, 2)) for pad in pads}


def check_fit():
    at = places("adapter")
    same("the adapter has a HAT's holes", {at[f"H{n}", ""] for n in range(1, 5)}, HAT_HOLES)
    same("and its socket", {pin: at["J1", pin] for pin in HAT_PINS}, HAT_PINS)
    at = places("box")
    corners = [at[pad] for pad in (("J6", "1"), ("J6", "20"), ("J7", "1"), ("J7", "20"))]
    offsets = [(round(x - corners[0][0], 1), round(y - corners[0][1], 1)) for x, y in corners]
    same("the Pico fits its sockets", offsets, [(0, 0), (48.3, 0), (48.3, 17.8), (0, 17.8)])


def rows(name):
    with (BUILT / name).open(newline="") as file:
        return list(csv.DictReader(file))


def check_order(name):
    lines = rows(f"{name}-bom.csv")
    placed = {row["Designator"]: row for row in rows(f"{name}-cpl.csv")}
    listed = sorted(reference for line in lines for reference in line["Designator"].split(","))
    same(f"{name}: each part is listed once", listed, sorted({r for r, pin in places(name) if pin}))
    same(f"{name}: and placed", sorted(placed), listed)
    check(f"{name}: each has its numbers", all(x["LCSC Part #"] and x["MPN"] for x in lines), lines)
    resistors = [part for part in Board(name).parts.values() if part.symbol == "R"]
    ordered = {
        r.reference: float(r.mpn[7:10] + "e" + r.mpn[10].replace("J", "-1")) for r in resistors
    }
    drawn = {r.reference: float(r.value.replace("k", "e3")) for r in resistors}
    same(f"{name}: each resistor's part number spells its value", ordered, drawn)
    return placed


def check_rules(name):
    project = json.loads((ROOT / f"hw/{name}/{name}.kicad_pro").read_text())
    for kind, settings in (("erc", project["erc"]), ("drc", project["board"]["design_settings"])):
        ignored = [rule for rule, level in settings["rule_severities"].items() if level == "ignore"]
        same(f"{name}: no {kind} rule is off", ignored + settings[f"{kind}_exclusions"], [])


box = Board("box")
pico = pico_sockets(box.parts)
same("the sockets are wired as the Pico", connected(pico), connected(box.one("Pico H")))
check_ports(box, pico)
check_leds(box, pico)
check_adapter(Board("adapter"))
check_pi()
check_fit()
for name in bom.COPIES:
    check_rules(name)
check_order("box")
socket = check_order("adapter")["J1"]
found = [socket[column] for column in ("Mid X", "Mid Y", "Layer")]
same("the socket is placed by its middle, underneath", found, ["32.50mm", "52.50mm", "Bottom"])

documented("the pin table", "docs/hardware.md", breadboard.pin_table())
documented("the breadboard's resistors", "docs/hardware.md", f"24 resistors of {BREADBOARD_OHMS} Ω")
check(
    "the wiring picture is current (make hw-pictures)",
    (ROOT / "docs/images/breadboard.svg").read_text() == breadboard.picture(),
)
documented("the cost", "docs/hardware.md", bom.cost_table(BUILT))
done()
