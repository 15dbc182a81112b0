"""The link as ngspice sees it: its parts, its cable, and a way to run them."""

import itertools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pinmap import GROUND, STRIP, UP, WIRES, cable_order

Array = NDArray[np.float64]

SUPPLY_V = 3.3
LOW_V = 0.8  # the RP2040, the 74LVC244A and the Pi 4 all read this as low, and 2.0 V as high
PIN_PF = 7  # an input and its track
CLAMP_PF = 5  # an SRV05-4 channel and the connector, or a breadboard's strip
HEADER_PIN_NH = 7
HEADER_GROUND_NH = 10  # the adapter's one ground pin, which all six wires share

# The pin-map test holds the schematics to these, and to a Link's defaults.
PULL_OHMS = 22_000
HEADER_OHMS = dict.fromkeys(UP, 100) | {"MISO": 510, "ATTN": 1000, "RELEASE": 1000}
BREADBOARD_OHMS = 470

# Ribbon of 28 AWG at 1.27 mm. Between two grounds this gives 103 ohms and 47 pF/m.
PITCH_MM = 1.27
RADIUS_MM = 0.19
DELAY_S_PER_M = 4.86e-9
OHMS_PER_M = 0.22
SECTION_M = 0.1


@dataclass(frozen=True)
class Corner:
    """How strong and quick the chips are."""

    pad_ohms: float  # a Pico's or a Pi's output
    buffer_ohms: float
    buffer_ns: float
    edge_ns: float


FAST = Corner(pad_ohms=20, buffer_ohms=10, buffer_ns=1.5, edge_ns=1)
TYPICAL = Corner(pad_ohms=35, buffer_ohms=15, buffer_ns=3.5, edge_ns=2)
SLOW = Corner(pad_ohms=57, buffer_ohms=25, buffer_ns=5.9, edge_ns=3)


@dataclass(frozen=True)
class Link:
    """A box and a Pi: the two boards and a ribbon, or a breadboard and a strip of jumper wires."""

    metres: float
    breadboard: bool = False
    source_ohms: int = 82
    guard_ohms: int = 100
    conductors: tuple[str, ...] = tuple(cable_order())


BREADBOARD = Link(0.2, breadboard=True, conductors=STRIP)


def inductance_per_metre(conductors: tuple[str, ...]) -> Array:
    """The matrix of the six wires, whose currents return through all the grounds."""
    places = np.arange(len(conductors)) * PITCH_MM
    distances = np.maximum(np.abs(places[:, None] - places), RADIUS_MM)
    partial = -2e-7 * np.log(distances)
    first = conductors.index(GROUND)
    others = [i for i in range(len(conductors)) if i != first]
    loops = partial - partial[first] - partial[:, [first]] + partial[first, first]
    inverse = np.linalg.inv(loops[np.ix_(others, others)])
    wires = [others.index(conductors.index(wire)) for wire in WIRES]
    return np.asarray(np.linalg.inv(inverse[np.ix_(wires, wires)]), dtype=np.float64)


def cable(link: Link) -> list[str]:
    """A ladder of coupled sections, from the nodes WIRE_node to the nodes WIRE_box."""
    count = max(4, round(link.metres / SECTION_M))
    step = link.metres / count
    henries = inductance_per_metre(link.conductors) * step
    farads = np.linalg.inv(henries) * (DELAY_S_PER_M * step) ** 2
    taps = ["node", *map(str, range(1, count)), "box"]
    pairs = list(itertools.combinations(enumerate(WIRES), 2))
    cards = []
    for tap in taps:
        share = farads / 2 if tap in ("node", "box") else farads
        cards += [f"C{w}_{tap} {w}_{tap} 0 {share[i].sum()}" for i, w in enumerate(WIRES)]
        cards += [f"C{a}{b}_{tap} {a}_{tap} {b}_{tap} {-share[i, j]}" for (i, a), (j, b) in pairs]
    for tap, following in itertools.pairwise(taps):
        for i, w in enumerate(WIRES):
            cards.append(f"R{w}_{tap} {w}_{tap} {w}_{tap}r {OHMS_PER_M * step}")
            cards.append(f"L{w}_{tap} {w}_{tap}r {w}_{following} {henries[i, i]}")
        for (i, a), (j, b) in pairs:
            coupling = henries[i, j] / np.sqrt(henries[i, i] * henries[j, j])
            cards.append(f"K{a}{b}_{tap} L{a}_{tap} L{b}_{tap} {coupling}")
    return cards


def ends(link: Link, corner: Corner, wire: str) -> list[str]:
    """What lies between the source at WIRE_source, the cable, and the input at WIRE_input."""
    near, far = ("node", "box") if wire in UP else ("box", "node")
    if link.breadboard:
        # The one resistor is on the breadboard, and the pull is the chip's own.
        source, guard = (1, BREADBOARD_OHMS) if wire in UP else (BREADBOARD_OHMS, 1)
        source_ohms, pull = corner.pad_ohms + source, 50_000
    else:
        source_ohms = link.source_ohms + (corner.buffer_ohms if wire in UP else corner.pad_ohms)
        guard, pull = link.guard_ohms, PULL_OHMS
    return [
        f"R{wire}_source {wire}_source {wire}_{near} {source_ohms}",
        f"C{wire}_near {wire}_{near} 0 {CLAMP_PF}p",
        f"C{wire}_far {wire}_{far} 0 {0 if link.breadboard and far == 'node' else CLAMP_PF}p",
        f"R{wire}_guard {wire}_{far} {wire}_input {guard}",
        f"R{wire}_pull {wire}_input 0 {pull}",
        f"C{wire}_input {wire}_input 0 {PIN_PF}p",
    ]


def cable_stage(link: Link, corner: Corner) -> list[str]:
    return cable(link) + [card for wire in WIRES for card in ends(link, corner, wire)]


def header_stage(corner: Corner) -> list[str]:
    """Between the Pi and the adapter's buffer. Each wire's current returns through one pin."""
    cards = [f"Lground return 0 {HEADER_GROUND_NH}n"]
    for wire in WIRES:
        ohms = HEADER_OHMS[wire] + (corner.pad_ohms if wire in UP else corner.buffer_ohms)
        cards += [
            f"R{wire} {wire}_source {wire}_pin {ohms}",
            f"L{wire} {wire}_pin {wire}_load {HEADER_PIN_NH}n",
            f"C{wire} {wire}_load return {PIN_PF}p",
            f"E{wire} {wire}_input 0 {wire}_load return 1",
        ]
    return cards


def transient(cards: list[str], times: str, probes: list[str]) -> Array:
    """One row for each probe, and a column for each step of time."""
    with tempfile.TemporaryDirectory() as folder:
        names = " ".join(probes)
        control = [
            "set num_threads=1",
            f"tran {times}",
            f"linearize {names}",
            f"wrdata out {names}",
        ]
        # A large trtol keeps the time step at the one given, which is short enough.
        deck = [
            "link",
            *cards,
            ".options trtol=1000",
            ".control",
            *control,
            "quit",
            ".endc",
            ".end",
            "",
        ]
        Path(folder, "deck").write_text("\n".join(deck))
        done = subprocess.run(
            ["ngspice", "-n", "-b", "deck"], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode or "aborted" in done.stderr or not Path(folder, "out").exists():
            raise RuntimeError(f"ngspice failed:\n{done.stdout}{done.stderr}")
        return np.loadtxt(Path(folder, "out"), ndmin=2).T[1::2]
