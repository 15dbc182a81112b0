"""Simulates the link in ngspice, and prints the results. Lengths in metres may be given."""

import argparse
import json
from dataclasses import replace

from circuit import BREADBOARD, FAST, SLOW, Link
from pinmap import GROUND, ROOT
from report import table
from timing import CLOCKS, Periods, Timing, cable_responses, edges, timing

LINKS = (BREADBOARD, Link(0.3), Link(1), Link(3))
FIGURES = ROOT / "hw/cables.json"
METRES_RANGE = (0.05, 10)

CHOSEN = Link(1)
TEN_WAY = ("MOSI", GROUND, "SCLK", GROUND, "CS", GROUND, "MISO", "ATTN", GROUND, "RELEASE")
ALTERNATIVES = {
    f"as built: {CHOSEN.source_ohms} Ω, {CHOSEN.conductors.count(GROUND)} grounds": CHOSEN,
    "47 Ω": replace(CHOSEN, source_ohms=47),
    "150 Ω": replace(CHOSEN, source_ohms=150),
    "4 grounds": replace(CHOSEN, conductors=TEN_WAY),
}


def link_name(link: Link) -> str:
    return f"{'breadboard, ' if link.breadboard else ''}{link.metres:g} m"


def megahertz(periods: Periods) -> str:
    return f"{1000 / periods.up_ns:.1f} / {1000 / periods.down_ns:.1f}"


def rate_table(timings: dict[Link, Timing]) -> str:
    heads = ("cable, up to", "typical chips, MHz up / down", "worst chips, MHz up / down")
    rows = [(link_name(k), megahertz(t.typical), megahertz(t.worst)) for k, t in timings.items()]
    return table(heads, rows)


def signal_table(timings: dict[Link, Timing]) -> str:
    heads = ("cable", "delay, ns", "crosstalk, V", "overshoot, V", "least slope, V/ns")
    rows = [
        (link_name(k), f"{t.delay_ns:.1f}", *hundredths(t.crosstalk_v, t.overshoot_v, t.slope))
        for k, t in timings.items()
    ]
    return table(heads, rows)


def hundredths(*values: float) -> list[str]:
    return [f"{value:.2f}" for value in values]


def quality(link: Link) -> tuple[float, float, float]:
    """Crosstalk and overshoot with fast chips, and the least slope with slow ones."""
    fast, slow = (edges(cable_responses(link, corner), corner) for corner in (FAST, SLOW))
    return (
        max(edge.crosstalk_v for edge in fast.values()),
        max(edge.overshoot_v for edge in fast.values()),
        min(slow[wire].slope for wire in CLOCKS),
    )


def choice_table() -> str:
    heads = (f"{link_name(CHOSEN)} with", "crosstalk, V", "overshoot, V", "least slope, V/ns")
    return table(heads, [(name, *hundredths(*quality(k))) for name, k in ALTERNATIVES.items()])


def figures(timings: dict[Link, Timing]) -> str:
    """What the emulator reads: each cable's delay, and the periods that typical chips reach."""
    cables = {
        link_name(link): {
            "delayNs": round(found.delay_ns),
            "upPeriodNs": found.typical.up_ns,
            "downPeriodNs": found.typical.down_ns,
        }
        for link, found in timings.items()
    }
    return json.dumps(cables, indent=2) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metres", nargs="*", type=float)
    parser.add_argument("--save", action="store_true", help="write hw/cables.json again")
    arguments = parser.parse_args()
    least, most = METRES_RANGE
    if not all(least <= metres <= most for metres in arguments.metres):
        parser.error(f"a length must be from {least} to {most} m")
    if arguments.save and arguments.metres:
        parser.error("--save takes no lengths")
    timings = {link: timing(link) for link in [Link(m) for m in arguments.metres] or LINKS}
    print(rate_table(timings), signal_table(timings), sep="\n", end="")
    if not arguments.metres:
        print("", choice_table(), sep="\n", end="")
    if arguments.save:
        FIGURES.write_text(figures(timings))


if __name__ == "__main__":
    main()
