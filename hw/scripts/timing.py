"""Delay, ringing and crosstalk of a link, and the clock periods that they allow."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

import circuit
from circuit import FAST, LOW_V, SLOW, SUPPLY_V, TYPICAL, Array, Corner, Link
from pinmap import ROOT, WIRES

STEP_NS = 0.1
BOX_ANSWER_NS = 25  # from SCLK's rise at the Pico's pin to the next bit on MISO
BOX_HOLD_NS = 10  # the box takes MOSI up to two cycles after SCLK's rise
BUFFER_SKEW_NS = 1
CLOCKS = ("SCLK", "CS")  # the box acts on each edge of these, and filters neither


def fastest_ns(direction: str) -> int:
    source = (ROOT / "firmware/engine/link/frame.h").read_text()
    return int(re.findall(rf"\bLINK_{direction}_PERIOD_NS = (\d+)", source)[0])


@dataclass(frozen=True)
class Edge:
    """A wire's edge at its receiver, with every other wire switching against it."""

    leaves_ns: float  # the old level is no longer sure
    crosses_ns: float  # half way, with the other wires still
    settles_ns: float  # the new level is sure from here on
    crosstalk_v: float  # on this wire at rest: the sum of the other wires' peaks
    overshoot_v: float
    slope: float  # the least between the thresholds, V/ns. Above 0, the edge is monotonic


@dataclass(frozen=True)
class Periods:
    up_ns: int
    down_ns: int


@dataclass(frozen=True)
class Timing:
    delay_ns: float  # one way, with typical chips
    typical: Periods
    worst: Periods
    crosstalk_v: float
    overshoot_v: float
    slope: float


def step_responses(cards: list[str], corner: Corner, slot_ns: int) -> Array:
    """Volts at [receiver, wire that steps, time]. The circuit is linear, so these add up."""
    sources = [
        f"V{wire} {wire}_source 0 PWL({i * slot_ns}n 0 {i * slot_ns + corner.edge_ns}n {SUPPLY_V})"
        for i, wire in enumerate(WIRES)
    ]
    times = f"{STEP_NS}n {len(WIRES) * slot_ns}n 0 {2 * STEP_NS}n"
    volts = circuit.transient(cards + sources, times, [f"v({wire}_input)" for wire in WIRES])
    steps = round(slot_ns / STEP_NS)
    slots = volts[:, : len(WIRES) * steps].reshape(len(WIRES), len(WIRES), steps)
    return slots - slots[:, :, :1]


def clocked(step: Array, period_ns: float) -> Array:
    """A running clock from its last rise, with the echoes of all its earlier edges."""
    half = round(period_ns / 2 / STEP_NS)
    count = 2 * (len(step) // half) + 1
    held = np.pad(step, (0, count * half), mode="edge")
    volts = np.sum([(-1) ** k * held[k * half :][: len(step)] for k in range(count)], axis=0)
    # A long cable is still delivering earlier edges when the last one sets out.
    low = max(0, int(np.argmax(step > SUPPLY_V / 2)) - half // 3)
    volts[:low] = volts[low]
    return np.asarray(volts)


def edge(own: Array, others: Array, start_ns: float) -> Edge:
    """A fall is a rise upside down, and has further to go: to LOW_V, not to 2.0 V."""
    noise = float(np.abs(others).max(axis=1).sum())
    unsettled = np.flatnonzero(own - noise < SUPPLY_V - LOW_V)
    between = (own[1:] > LOW_V) & (own[:-1] < SUPPLY_V - LOW_V)
    against = np.abs(np.diff(others)).max(axis=1).sum()
    return Edge(
        leaves_ns=STEP_NS * int(np.argmax(own + noise > LOW_V)) - start_ns,
        crosses_ns=STEP_NS * int(np.argmax(own > SUPPLY_V / 2)) - start_ns,
        settles_ns=STEP_NS * int(unsettled[-1] + 1) - start_ns,
        crosstalk_v=noise,
        overshoot_v=max(0.0, float(own.max()) - SUPPLY_V),
        slope=float(np.diff(own)[between].min() - against) / STEP_NS,
    )


def edges(responses: Array, corner: Corner, period_ns: float | None = None) -> dict[str, Edge]:
    """Each wire's edge from rest or, given a period, at the end of a burst."""
    found = {}
    for i, wire in enumerate(WIRES):
        own = responses[i, i]
        if period_ns:
            own = clocked(own, period_ns if wire == "SCLK" else 2 * period_ns)
        found[wire] = edge(own, np.delete(responses[i], i, axis=0), corner.edge_ns / 2)
    return found


@cache
def header_edges(corner: Corner) -> dict[str, Edge]:
    return edges(step_responses(circuit.header_stage(corner), corner, 40), corner)


@cache
def cable_responses(link: Link, corner: Corner) -> Array:
    return step_responses(circuit.cable_stage(link, corner), corner, round(40 + 20 * link.metres))


def first_period(direction: str, works: Callable[[int], bool]) -> int:
    """The link starts at its fastest, and lengthens the period by a quarter until it works."""
    period_ns = fastest_ns(direction)
    while not works(period_ns):
        period_ns += period_ns // 4
    return period_ns


def up_works(link: Link, corner: Corner, period_ns: int) -> bool:
    """MOSI changes as SCLK falls, and must outlast the box's sample after the next rise."""
    responses = cable_responses(link, corner)
    both = (edges(responses, corner), edges(responses, corner, period_ns))
    latest = max(found[wire].settles_ns for found in both for wire in ("SCLK", "MOSI"))
    earliest = min(found[wire].leaves_ns for found in both for wire in ("SCLK", "MOSI"))
    return latest - earliest + BUFFER_SKEW_NS + BOX_HOLD_NS <= period_ns / 2


def path_ns(link: Link, corner: Corner, wire: str, settled: bool) -> float:
    """From one chip's output to the other's input: half way, or to a sure level."""
    stages = [edges(cable_responses(link, corner), corner)[wire]]
    if not link.breadboard:
        stages.append(header_edges(corner)[wire])
    buffer_ns = 0 if link.breadboard else corner.buffer_ns
    return buffer_ns + sum(stage.settles_ns if settled else stage.crosses_ns for stage in stages)


def periods(link: Link, corner: Corner, settled: bool) -> Periods:
    round_trip_ns = sum(path_ns(link, corner, wire, settled) for wire in ("SCLK", "MISO"))
    return Periods(
        up_ns=first_period("UP", lambda ns: up_works(link, corner, ns)),
        down_ns=first_period("DOWN", lambda ns: round_trip_ns + BOX_ANSWER_NS <= ns),
    )


def timing(link: Link) -> Timing:
    corners = (FAST, TYPICAL, SLOW)
    sure = [periods(link, corner, settled=True) for corner in corners]
    typical = periods(link, TYPICAL, settled=False)
    stages = [
        edges(cable_responses(link, corner), corner, period_ns)
        for corner in corners
        for period_ns in (None, typical.up_ns)
    ]
    return Timing(
        delay_ns=sum(path_ns(link, TYPICAL, wire, settled=False) for wire in ("SCLK", "MISO")) / 2,
        typical=typical,
        worst=Periods(max(p.up_ns for p in sure), max(p.down_ns for p in sure)),
        crosstalk_v=max(stage[wire].crosstalk_v for stage in stages for wire in WIRES),
        overshoot_v=max(stage[wire].overshoot_v for stage in stages for wire in WIRES),
        slope=min(stage[wire].slope for stage in stages for wire in CLOCKS),
    )
