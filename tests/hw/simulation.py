"""Each cable carries the link's clock, and the emulator and the docs have its figures."""

import numpy as np

import circuit
import simulate
from checks import check, documented, done, same
from circuit import FAST, LOW_V, SLOW, TYPICAL, Link
from pinmap import ROOT
from timing import CLOCKS, Periods, fastest_ns, header_edges, timing, up_works

OVERSHOOT_LIMIT_V = 0.5  # the RP2040's absolute maximum, above its supply

# The model against the usual figures for this ribbon: one wire between two grounds.
spaced = (*(name for wire in circuit.WIRES for name in ("GND", wire)), "GND")
ohms = circuit.inductance_per_metre(spaced)[2, 2] / circuit.DELAY_S_PER_M
check("a wire between grounds has about 100 ohms", 90 < ohms < 110, ohms)

timings = {link: timing(link) for link in simulate.LINKS}
flight_ns = (timings[Link(3)].delay_ns - timings[Link(1)].delay_ns) / 2
check("a metre adds its time of flight", np.isclose(flight_ns, 4.86, rtol=0.05), flight_ns)

for link, found in timings.items():
    name = simulate.link_name(link)
    margin = 1.5 if link.breadboard else 3
    check(f"{name}: crosstalk is well under a threshold", found.crosstalk_v < LOW_V / margin, found)
    check(f"{name}: SCLK and CS are monotonic", found.slope > 0, found)
    check(f"{name}: overshoot is harmless", found.overshoot_v < OVERSHOOT_LIMIT_V, found)

header = [header_edges(corner) for corner in (FAST, TYPICAL, SLOW)]
noise = max(edge.crosstalk_v for edges in header for edge in edges.values())
check("one ground pin is enough for the adapter", noise < LOW_V / 2, noise)
check("and leaves SCLK and CS monotonic", all(e[w].slope > 0 for e in header for w in CLOCKS))

standard = timings[Link(0.3)]
same("0.3 m runs at full rate", standard.typical, Periods(fastest_ns("UP"), fastest_ns("DOWN")))
check("and its delay is the latency targets' 9 ns at most", standard.delay_ns <= 9, standard)
check("a clock of 20 ns would fail", not up_works(Link(0.3), TYPICAL, 20))

same(
    "hw/cables.json is current (make hw-cables)",
    simulate.FIGURES.read_text(),
    simulate.figures(timings),
)
settings = (ROOT / "firmware/emulator/src/settings.ts").read_text()
check("the emulator reads it", "CABLE_NS = cables['0.3 m'].delayNs" in settings)

documented("the rates", "docs/hardware.md", simulate.rate_table(timings))
documented("the signals", "docs/performance.md", simulate.signal_table(timings))
documented("the choices", "docs/performance.md", simulate.choice_table())
documented("the header's crosstalk", "docs/performance.md", f"crosstalk is {noise:.2f} V")

quality = {name: simulate.quality(link) for name, link in simulate.ALTERNATIVES.items()}
check("four grounds would be too few", quality["4 grounds"][0] > LOW_V, quality)
check("a smaller resistor would ring", quality["47 Ω"][1] > OVERSHOOT_LIMIT_V, quality)
check("a larger one would let the clock turn back", quality["150 Ω"][2] < 0, quality)
done()
