"""A schematic's parts and nets, and a board's pads, from what KiCad exports."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

BUFFER_OUTPUT_OF = {2: 18, 4: 16, 6: 14, 8: 12, 11: 9, 13: 7, 15: 5, 17: 3}
CLAMP_CHANNELS = (1, 3, 4, 6)
IPC_UNIT_MM = 0.00254
IPC_PAD = re.compile(r"^3[126]7.{17}(.{6}).(.{4}).(D?).*X([+-]\d+)Y([+-]\d+)X", re.MULTILINE)


@dataclass(frozen=True)
class Part:
    reference: str
    symbol: str
    value: str
    footprint: str
    mpn: str
    nets: dict[int, str]  # by pin
    assembled: bool


@dataclass(frozen=True)
class Pad:
    reference: str
    pin: str
    drilled: bool
    x_mm: float
    y_mm: float


Parts = dict[str, Part]


def exported(path: Path) -> str:
    if not path.is_file():
        raise SystemExit(f"{path} is missing: run make hw")
    return path.read_text()


def read_parts(path: Path) -> Parts:
    root = ElementTree.fromstring(exported(path))
    parts = {
        comp.attrib["ref"]: Part(
            reference=comp.attrib["ref"],
            symbol=next(comp.iter("libsource")).attrib["part"],
            value=comp.findtext("value", ""),
            footprint=comp.findtext("footprint", "").removeprefix("papers:"),
            mpn=comp.findtext("fields/field[@name='MPN']", ""),
            nets={},
            assembled=not any(
                p.attrib["name"].startswith("exclude_") for p in comp.iter("property")
            ),
        )
        for comp in root.iter("comp")
    }
    for net in root.iter("net"):
        for node in net.iter("node"):
            parts[node.attrib["ref"]].nets[int(node.attrib["pin"])] = net.attrib["name"]
    return parts


def read_pads(path: Path) -> list[Pad]:
    """From an IPC-D-356 netlist, whose columns are fixed."""
    return [
        Pad(name.strip(), pin.strip(), bool(drill), int(x) * IPC_UNIT_MM, int(y) * IPC_UNIT_MM)
        for name, pin, drill, x, y in IPC_PAD.findall(exported(path))
        if name.strip() != "VIA"
    ]


def one(parts: Parts, value: str) -> dict[int, str]:
    """The nets of the only part with this value."""
    (nets,) = (part.nets for part in parts.values() if part.value == value)
    return nets


def pico_sockets(parts: Parts) -> dict[int, str]:
    """The net under each of the Pico's pins."""
    upper = {pin + 20: net for pin, net in one(parts, "Pico 21-40").items()}
    return one(parts, "Pico 1-20") | upper
