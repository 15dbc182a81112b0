"""faults.py FOLDER: misplaces and miscables the boards whose netlists are there.

It prints the currents that flow, and fails if any could harm a Pi.
"""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from circuit import FAST, SUPPLY_V
from netlist import BUFFER_OUTPUT_OF, CLAMP_CHANNELS, Part, Parts, one, pico_sockets, read_parts
from network import Branch, peak_currents_ma
from pinmap import DOWN, GROUND, PI_HEADER, PICO_GROUNDS, PICO_PIN, PINMAP, PORTS, UP, gp
from report import table

GPIO = "a Pi's GPIO"
POWER = "its power pins"
DEAD = "an unpowered Pi"
CHIP = "a buffer's or Pico's output"
LIMITS_MA = {GPIO: 12, POWER: 150, DEAD: 0.01}  # a Pi 5's pins are set for 12 mA at most

CONTACT_OHMS = 0.02
PI_VOLTS = {"3V3": SUPPLY_V, "5V": 5.0, GROUND: 0.0}
# SPI0 with both its selects, and the serial console. The other GPIOs are inputs, as at boot.
PI_OUTPUTS = (*(PINMAP[f"PI_GPIO_{wire}"] for wire in UP), 7, 14)
PI_I2C = (2, 3)
PICO_SUPPLIES = {36: SUPPLY_V, 39: 5.0, 40: 5.0}
PICO_ANALOGUE = (26, 27, 28)  # only these have a diode to the supply
# Parts that pass no direct current between the link's nets.
INERT = ("Conn_", "MountingHole", "RaspberryPi_Pico", "WS2812B", "74AHCT1G125")


@dataclass(frozen=True)
class Seat:
    """How the adapter sits: turned or not, then moved across the header and along it."""

    turned: bool = False
    rows: int = 0
    columns: int = 0

    def pi_pin(self, socket_pin: int) -> int | None:
        column, row = divmod(40 - socket_pin if self.turned else socket_pin - 1, 2)
        column, row = column + self.columns, row + self.rows
        return 2 * column + row + 1 if 0 <= column < 20 and 0 <= row < 2 else None

    def kind(self) -> str:
        ways = {"turned": self.turned, "one row off": self.rows, "one pin off": self.columns}
        return "adapter " + (", ".join(way for way, so in ways.items() if so) or "in its place")


@dataclass(frozen=True)
class End:
    """A machine, and the nodes of the connector that a cable goes into."""

    branches: list[Branch]
    pins: dict[int, str]


@dataclass(frozen=True)
class Case:
    kind: str
    detail: str
    branches: list[Branch]
    harms: tuple[str, ...] = ()  # those that need no sums


def diode(anode: str, cathode: str) -> Branch:
    return Branch(anode, cathode, 1, drop=0.5, one_way=True)


def contact(start: str, end: str, meter: str = "") -> Branch:
    return Branch(start, end, CONTACT_OHMS, meter=meter)


def supply(ground: str, rail: str, volts: float) -> Branch:
    return Branch(ground, rail, CONTACT_OHMS, drop=-volts)


def output(pin: str, rails: tuple[str, str], ohms: float, signal: str, meter: str) -> list[Branch]:
    return [
        Branch(pin, rail, ohms, only_if=(signal, level), meter=meter)
        for level, rail in zip((False, True), rails, strict=True)
    ]


def part_branches(part: Part, name: str, powered: bool, each_wire: bool) -> list[Branch]:
    at = {pin: name + net for pin, net in part.nets.items()}
    if part.symbol == "R":
        return [Branch(at[1], at[2], float(part.value.replace("k", "e3")))]
    if part.symbol == "D_Schottky":
        return [Branch(at[2], at[1], 1, drop=0.15, one_way=True)]
    if part.symbol == "SRV05-4":
        return [d for n in CLAMP_CHANNELS for d in (diode(at[2], at[n]), diode(at[n], at[5]))]
    if part.symbol == "74LVC244A":
        # No pin has a diode to the supply, and without power the outputs let go.
        found = [diode(at[10], node) for pin, node in at.items() if pin != 10]
        for a, y in BUFFER_OUTPUT_OF.items():
            if powered and part.nets[a] != GROUND:
                signal = at[a] if each_wire else f"{name}bank {a % 2}"
                found += output(at[y], (at[10], at[20]), FAST.buffer_ohms, signal, CHIP)
        return found
    if part.symbol == "C" or part.symbol.startswith(INERT):
        return []
    raise SystemExit(f"faults: {part.reference} is a {part.symbol}, of which there is no model")


def board(parts: Parts, name: str, connector: str, powered: bool, each_wire: bool = False) -> End:
    return End(
        [b for part in parts.values() for b in part_branches(part, name, powered, each_wire)],
        {pin: name + net for pin, net in one(parts, connector).items()},
    )


def landings(adapter: Parts, seat: Seat) -> list[tuple[str, str | int]]:
    """Each net of the adapter's socket, and what it meets on the Pi."""
    return [
        (net, PI_HEADER[pin])
        for socket_pin, net in one(adapter, "Pi header").items()
        if not net.startswith("unconnected") and (pin := seat.pi_pin(socket_pin))
    ]


def node(
    adapter: Parts,
    name: str,
    powered: bool,
    seat: Seat | None = None,
    outputs: tuple[int, ...] = PI_OUTPUTS,
) -> End:
    """A Pi under its adapter. Given a seat, each output takes its levels independently."""
    end = board(adapter, name, "LINK", powered, each_wire=bool(seat))
    rails = (f"{name}Pi {GROUND}", f"{name}Pi 3V3")
    found = [supply(rails[0], f"{name}Pi {k}", v * powered) for k, v in PI_VOLTS.items() if v]
    for net, use in landings(adapter, seat or Seat()):
        pin = f"{name}Pi {use}"
        found.append(
            contact(name + net, pin, (POWER if use in PI_VOLTS else GPIO) if powered else DEAD)
        )
        if use not in PI_VOLTS:
            found += [diode(rails[0], pin), diode(pin, rails[1])]
        if use in PI_I2C:
            found.append(Branch(pin, rails[1], 1800))
        if powered and use in outputs:
            found += output(pin, rails, FAST.pad_ohms, pin if seat else f"{name}Pi", "")
    return End(end.branches + found, end.pins)


def box(parts: Parts, name: str, connector: str, powered: bool, turned: bool = False) -> End:
    end = board(parts, name, connector, powered)
    sockets = pico_sockets(parts)
    at = {pin: name + sockets[(pin + 19) % 40 + 1 if turned else pin] for pin in sockets}
    rails = (at[PICO_GROUNDS[0]], at[36])
    found = [supply(rails[0], at[pin], volts * powered) for pin, volts in PICO_SUPPLIES.items()]
    found += [diode(at[PICO_PIN[number]], rails[1]) for number in PICO_ANALOGUE]
    for port, wire in itertools.product(PORTS, DOWN) if powered else ():
        found += output(at[PICO_PIN[gp(port, wire)]], rails, FAST.pad_ohms, f"{name}Pico", CHIP)
    return End(end.branches + found, end.pins)


def cable(near: dict[int, str], far: dict[int, str], backwards: bool = False) -> list[Branch]:
    return [contact(near[pin], far[len(far) + 1 - pin if backwards else pin]) for pin in near]


def misplacements(adapter: Parts) -> Iterator[Case]:
    capacitors = {net for p in adapter.values() if p.symbol == "C" for net in p.nets.values()}
    for turned, rows, columns in itertools.product((False, True), (0, -1, 1), (0, -1, 1)):
        seat = Seat(turned, rows, columns)
        met = landings(adapter, seat)
        harms = [f"{net} meets 5 V" for net, use in met if use == "5V"]
        harms += [
            f"GPIO{use} drives {net}" for net, use in met if use in PI_OUTPUTS and net in capacitors
        ]
        branches = node(adapter, "", powered=True, seat=seat).branches
        yield Case(seat.kind(), f"{seat}", branches, tuple(harms))
        # The cable's ground may come back to this Pi, by way of another on the same supply.
        returned = [*branches, contact(GROUND, f"Pi {GROUND}")]
        yield Case(seat.kind(), f"{seat}, grounded by its cable", returned, tuple(harms))


def miscablings(adapter: Parts, parts: Parts) -> Iterator[Case]:
    def end(connector: str, name: str, powered: bool) -> End:
        if connector == "Pi":
            return node(adapter, name, powered)
        return box(parts, name, connector, powered)

    def joined(near: End, far: End, backwards: bool = False) -> list[Branch]:
        return near.branches + far.branches + cable(near.pins, far.pins, backwards)

    shared = f"PORT {PINMAP['UPLINK_PORT']}"
    connectors = ("Pi", "PORT 0", shared, "UPLINK")  # the other ports are like the first
    for a, b in itertools.combinations_with_replacement(connectors, 2):
        kind = " to ".join("port" if c.startswith("PORT") else c for c in (a, b))
        for a_on, b_on in ((True, True), (True, False), (False, True)):
            near, far = end(a, "a:", a_on), end(b, "b:", b_on)
            detail = f"{a} ({'on' if a_on else 'off'}) to {b} ({'on' if b_on else 'off'})"
            yield Case(kind, detail, joined(near, far))
            yield Case("a socket crimped on backwards", detail, joined(near, far, backwards=True))

    for on in (True, False):
        pi, detail = end("Pi", "a:", on), f"the Pi is {'on' if on else 'off'}"
        child, parent = end(shared, "b:", True), end("PORT 0", "c:", True)
        uplink = cable(end("UPLINK", "b:", True).pins, parent.pins)
        yield Case(
            f"a Pi in {shared}, with UPLINK in use",
            detail,
            joined(pi, child) + parent.branches + uplink,
        )
        for port in PORTS:
            turned = box(parts, "b:", f"PORT {port}", powered=True, turned=True)
            yield Case("the Pico turned in its sockets", f"{detail}, in {port}", joined(pi, turned))

    pi = end("Pi", "a:", True)
    crushed = [contact(pin, "short") for pin in pi.pins.values()]
    yield Case("a Pi's cable crushed to a short", "", pi.branches + crushed)
    inputs = tuple(PINMAP[f"PI_GPIO_{wire}"] for wire in DOWN)
    fighting = node(adapter, "", powered=True, seat=Seat(), outputs=inputs)
    yield Case("a Pi drives its inputs", "", fighting.branches)


def judge(cases: list[Case]) -> tuple[str, list[str]]:
    """A table of each kind's worst currents, and a line for each harm."""
    meters = (*LIMITS_MA, CHIP)
    worst: dict[str, list[dict[str, float]]] = {}
    harms = []
    for case in cases:
        found = peak_currents_ma(case.branches)
        worst.setdefault(case.kind, []).append(found)
        over = [f"{found[m]:.2f} mA in {m}" for m, ma in LIMITS_MA.items() if found.get(m, 0) > ma]
        harms += [f"{case.kind}: {case.detail}: {harm}" for harm in (*case.harms, *over)]
    rows = [
        (kind, len(results), *(f"{max(r.get(m, 0) for r in results):.1f}" for m in meters))
        for kind, results in worst.items()
    ]
    return table(("most mA, with", "cases", *meters), rows), harms


def all_cases(folder: Path) -> list[Case]:
    adapter = read_parts(folder / "adapter.xml")
    return [*misplacements(adapter), *miscablings(adapter, read_parts(folder / "box.xml"))]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    currents, found_harms = judge(all_cases(Path(sys.argv[1])))
    print(currents, end="")
    sys.exit("\n".join(found_harms) or None)
