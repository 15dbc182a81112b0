"""bom.py FOLDER: turns KiCad's exports there into an assembler's files, and prints the cost."""

import csv
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from netlist import Part, exported, read_pads, read_parts
from pinmap import PORTS, ROOT
from report import table

NODES = len(PORTS)
COPIES = {"box": 1, "adapter": NODES}
# For each box, beside what the schematics show.
EXTRAS = {
    "60900213421": ("jumper for JP1", 1),
    "16-way ribbon, 0.3 m, two keyed 2x8 sockets": ("cable", NODES),
}
ORDERS = (4, 20, 40)  # nodes

# JLCPCB's terms, in US$. The box's LEDs need its standard service, which charges for every feeder.
LOT, LOT_USD, FEWEST_ASSEMBLED = 5, 4.0, 2
SETUP_USD = {"box": 25 + 7.86 + 3.5, "adapter": 8 + 1.5 + 3.5}  # set-up, stencil, hand soldering
FEEDER_USD = {"box": {"yes": 1.5, "no": 1.5}, "adapter": {"yes": 3.0, "no": 0.0}}
JOINT_USD = {False: 0.0017, True: 0.0173}  # by whether it is drilled

with (ROOT / "hw/parts.csv").open(newline="", encoding="utf-8-sig") as catalogue:
    CATALOGUE = {row["mpn"]: row for row in csv.DictReader(catalogue)}


@dataclass(frozen=True)
class Line:
    mpn: str
    value: str
    quantity: int
    references: str = ""
    footprint: str = ""
    assembled: bool = False

    def listed(self, column: str) -> str:
        return CATALOGUE[self.mpn][column]


def board_lines(folder: Path, board: str) -> list[Line]:
    groups: dict[str, list[Part]] = defaultdict(list)
    for part in read_parts(folder / f"{board}.xml").values():
        if part.mpn in CATALOGUE:
            groups[part.mpn].append(part)
        elif part.symbol != "MountingHole":
            raise SystemExit(
                f'bom: the MPN of {part.reference}, "{part.mpn}", is not in hw/parts.csv'
            )
    return [
        Line(
            mpn=mpn,
            value=parts[0].value if len({part.value for part in parts}) == 1 else mpn,
            quantity=len(parts),
            references=",".join(part.reference for part in parts),
            footprint=parts[0].footprint,
            assembled=parts[0].assembled,
        )
        for mpn, parts in groups.items()
    ]


def extra_lines() -> list[Line]:
    return [Line(mpn, value, quantity) for mpn, (value, quantity) in EXTRAS.items()]


def assembler_bom(lines: list[Line]) -> list[Sequence[object]]:
    heads = ("Comment", "Designator", "Footprint", "LCSC Part #", "Quantity", "Manufacturer", "MPN")
    rows = [
        (
            x.value,
            x.references,
            x.footprint,
            x.listed("lcsc"),
            x.quantity,
            x.listed("manufacturer"),
            x.mpn,
        )
        for x in lines
        if x.assembled
    ]
    return [heads, *rows]


def placements(folder: Path, board: str) -> list[Sequence[object]]:
    """KiCad gives a connector's first pin, and an assembler wants the middle of its pads."""
    pads = read_pads(folder / f"{board}.d356")
    rows: list[Sequence[object]] = [("Designator", "Mid X", "Mid Y", "Layer", "Rotation")]
    for row in csv.DictReader(exported(folder / f"{board}.pos").splitlines()):
        xs, ys = zip(*((p.x_mm, p.y_mm) for p in pads if p.reference == row["Ref"]), strict=True)
        middle = (f"{(min(values) + max(values)) / 2:.2f}mm" for values in (xs, ys))
        rows.append((row["Ref"], *middle, row["Side"].title(), f"{float(row['Rot']) % 360:g}"))
    return rows


def shopping_list(folder: Path) -> list[Sequence[object]]:
    """All that one box and its nodes need."""
    columns = ("manufacturer", "mpn", "lcsc", "number_checked", "footprint_checked")
    sources = {board: board_lines(folder, board) for board in COPIES} | {"other": extra_lines()}
    rows = [
        (
            board,
            x.references,
            x.value,
            x.quantity * COPIES.get(board, 1),
            *map(x.listed, ("usd", *columns)),
        )
        for board, lines in sources.items()
        for x in lines
    ]
    return [("board", "references", "value", "quantity", "estimated_usd_each", *columns), *rows]


def parts_usd(lines: Iterable[Line]) -> float:
    return sum(line.quantity * float(line.listed("usd")) for line in lines)


def costs(folder: Path, nodes: int) -> dict[str, float]:
    boxes = nodes // NODES
    parts, bare, assembly = boxes * parts_usd(extra_lines()), 0.0, 0.0
    for board, copies in COPIES.items():
        count, lines = boxes * copies, board_lines(folder, board)
        placed = [line for line in lines if line.assembled]
        joints = sum(
            JOINT_USD[pad.drilled] for pad in read_pads(folder / f"{board}.d356") if pad.pin
        )
        spares = max(0, FEWEST_ASSEMBLED - count)
        parts += count * parts_usd(lines)
        bare += math.ceil(count / LOT) * LOT_USD
        assembly += SETUP_USD[board] + (count + spares) * joints + spares * parts_usd(placed)
        assembly += sum(FEEDER_USD[board][line.listed("loading_fee")] for line in placed)
    return {
        "parts, Picos and cables": parts,
        "bare boards": bare,
        "assembly": assembly,
        "**a node, if you solder**": (parts + bare) / nodes,
        "**a node, assembled**": (parts + bare + assembly) / nodes,
    }


def cost_table(folder: Path) -> str:
    orders = [costs(folder, nodes) for nodes in ORDERS]
    rows = [(name, *(f"{order[name]:.2f}" for order in orders)) for name in orders[0]]
    return table(("estimate, US$", *(f"{nodes} nodes" for nodes in ORDERS)), rows)


def main(folder: Path) -> None:
    files = {"bom.csv": shopping_list(folder)}
    for board in COPIES:
        files[f"{board}-bom.csv"] = assembler_bom(board_lines(folder, board))
        files[f"{board}-cpl.csv"] = placements(folder, board)
    for name, rows in files.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    print(cost_table(folder), end="")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
