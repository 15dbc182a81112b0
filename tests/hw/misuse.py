"""No way to misplace the adapter or to miscable it harms a Pi, and a worse design is caught."""

from dataclasses import replace

import faults
from checks import BUILT, check, documented, done, same
from faults import Seat
from netlist import read_parts
from network import Branch, peak_currents_ma

divider = [
    Branch("0", "a", 100, drop=-3.3, meter="total"),
    Branch("a", "0", 100, drop=0.5, one_way=True),
    Branch("0", "a", 1, one_way=True, meter="reversed"),
    Branch("a", "0", 1e-3, only_if=("switch", True), meter="short"),
]
for branches, wanted in (
    (divider[:3], {"total": 14, "reversed": 0}),
    (divider, {"total": 33, "reversed": 0, "short": 33}),
):
    found = {meter: round(ma, 2) for meter, ma in peak_currents_ma(branches).items()}
    same("the solver agrees with Ohm's law", found, wanted)

seats = (Seat(), Seat(turned=True), Seat(rows=1), Seat(rows=-1), Seat(columns=1), Seat(columns=-1))
same("where pin 1 lands", [seat.pi_pin(1) for seat in seats], [1, 40, 2, None, 3, None])

currents, harms = faults.judge(faults.all_cases(BUILT))
same("nothing harms a Pi", harms, [])
documented("the currents", "docs/hardware.md", currents)

adapter, box = (read_parts(BUILT / f"{board}.xml") for board in ("adapter", "box"))
header = adapter["J1"].nets


def caught(name, reference, kind, harm, **changes):
    worse = adapter | {reference: replace(adapter[reference], **changes)}
    cases = [*faults.misplacements(worse), *faults.miscablings(worse, box)]
    _, found = faults.judge([case for case in cases if case.kind == kind])
    check(f"{name} is caught", any(harm in line for line in found), found)


caught("a 5 V pin", "J1", "adapter in its place", "meets 5 V", nets=header | {2: header[17]})
caught("a ground on pin 39", "J1", "adapter turned", "meets 5 V", nets=header | {39: "GND"})
caught("a ground on pin 25", "J1", "adapter one pin off", faults.GPIO, nets=header | {25: "GND"})
caught("a missing diode", "J1", "adapter turned", "GPIO8 drives", nets=header | {17: "+3V3"})
caught("a small resistor", "R13", "a Pi drives its inputs", faults.GPIO, value="100")
caught("an input with no buffer", "J1", "Pi to port", faults.DEAD, nets=header | {21: "/LINK_MISO"})
done()
