"""The link works up to the stated cable limit, and no fault draws a harmful current."""

import math

import numpy as np

import circuit
import faults
import simulate
from checks import check, documented, done, same
from circuit import LOW_V, Link
from report import table
from timing import DEFAULT_GAP_NS, constant, edges, timing

OVERSHOOT_LIMIT_V = 0.5  # the RP2040's absolute maximum, above its supply
HIGH_V = 2.0
OUTPUT_LIMIT_MA = 17

# The model against the usual figures for this ribbon: one wire between two grounds.
spaced = [name for wire in circuit.WIRES for name in ("GND", wire)] + ["GND"]
ohms = circuit.inductance_per_metre(spaced)[2, 2] / circuit.DELAY_S_PER_M
check("a wire between grounds has about 100 ohms", 90 < ohms < 110, ohms)

timings = {link: timing(link) for link in simulate.LINKS}
flight_ns = (timings[Link(3)].delay_ns - timings[Link(1)].delay_ns) / 2
check("a metre adds its time of flight", np.isclose(flight_ns, 4.86, rtol=0.05), flight_ns)

for link, found in timings.items():
    name = simulate.link_name(link)
    noise = found.crosstalk_v
    check(
        f"{name}: crosstalk leaves the clock and barrier wires at a sure level",
        all(noise[wire] < LOW_V for wire in simulate.SHIELDED),
        noise,
    )
    check(
        f"{name}: crosstalk takes no wire to the other level",
        max(noise.values()) < min(HIGH_V, circuit.SUPPLY_V - LOW_V),
        noise,
    )
    check(f"{name}: overshoot is harmless", found.overshoot_v < OVERSHOOT_LIMIT_V, found)

for link in (simulate.BREADBOARD, simulate.STANDARD):
    same(f"{simulate.link_name(link)} keeps the default pace", timings[link].gap_ns, DEFAULT_GAP_NS)
same(
    "the emulator's wire delay is the standard cable's",
    constant("CABLE_NS", "firmware/emulator/src/settings.ts"),
    math.ceil(timings[simulate.STANDARD].delay_ns),
)
check(
    "a dangling cable cannot raise an input",
    faults.dangling_noise_v(simulate.LONGEST) < LOW_V,
)

currents = {fault.name: faults.currents_ma(fault) for fault in faults.FAULTS}
for name, (wire_ma, rail_ma) in currents.items():
    check(f"{name}: the current is limited", 0 < wire_ma < OUTPUT_LIMIT_MA, wire_ma)
    if name.startswith(("Pi unpowered", "box unpowered")):
        check(f"{name}: it is not powered through the cable", rail_ma < 0.2, rail_ma)

documented("the timing", "docs/performance.md", simulate.timing_table(timings))
documented("the pulled cable", "docs/performance.md", simulate.loose_table(list(simulate.LINKS)))
documented("the faults", "docs/performance.md", simulate.fault_table())
paces = [(simulate.link_name(link), found.gap_ns) for link, found in timings.items()]
documented("the paces", "docs/hardware.md", table(("cable, up to", "`PAPERS_PACE`"), paces))

circuit.SOURCE_OHMS = 0
ringing = max(edge.overshoot_v for edge in edges(Link(1), circuit.FAST).values())
check("without its series resistors the link would fail", ringing > OVERSHOOT_LIMIT_V, ringing)
done()
