"""Prints the breadboard's wiring picture as SVG, from the pin map."""

from circuit import BREADBOARD_OHMS
from pinmap import (
    GROUND,
    PICO_GROUNDS,
    PICO_PIN,
    PINMAP,
    PORTS,
    STRIP,
    STRIP_GROUNDS,
    WIRES,
    gp,
)
from report import table

PORT_COLOURS = ("#c62828", "#1565c0", "#2e7d32", "#8e24aa")
INK = "#222"
ROW = 26
TOP = 110
PICO_X = 405
PI_X = 1010
PI_USES = {PINMAP[f"PI_HEADER_{w}"]: w for w in WIRES} | dict.fromkeys(STRIP_GROUNDS, GROUND)


def pin_table() -> str:
    heads = ("wire", "cable pin", "Pi pin (GPIO)", *(f"Pico pin, port {port}" for port in PORTS))
    rows = [
        (
            wire,
            PINMAP[f"CABLE_{wire}"],
            f"{PINMAP[f'PI_HEADER_{wire}']} (GPIO{PINMAP[f'PI_GPIO_{wire}']})",
            *(f"{PICO_PIN[gp(port, wire)]} (GP{gp(port, wire)})" for port in PORTS),
        )
        for wire in WIRES
    ]
    on_pi = ", ".join(map(str, STRIP_GROUNDS))
    return table(heads, [*rows, ("ground", "the rest", on_pi, *["GND"] * 4)])


def text(x: float, y: float, words: object, colour: str = INK, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y + 5}" fill="{colour}" text-anchor="{anchor}">{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="3"/>'


def block(x: float, y: float, width: float, height: float, colour: str) -> str:
    """A rectangle about its centre."""
    corner = f'x="{x - width / 2}" y="{y - height / 2}"'
    return f'<rect {corner} width="{width}" height="{height}" rx="4" fill="{colour}"/>'


def pin_mark(x: float, y: float, number: int, colour: str) -> list[str]:
    return [block(x, y, 24, 20, colour), text(x, y, number, "white")]


def outward(side: int) -> str:
    return "end" if side < 0 else "start"


def pico_pin(pin: int) -> list[str]:
    side, row = (-1, pin - 1) if pin <= 20 else (1, 40 - pin)
    x, y = PICO_X + 76 * side, TOP + ROW * row
    uses = [(p, w) for p in PORTS for w in WIRES if PICO_PIN[gp(p, w)] == pin]
    if pin in PICO_GROUNDS:
        rail = PICO_X + 112 * side
        wiring = [line(x, y, rail, y, INK), text(rail + 6 * side, y, "rail", INK, outward(side))]
        return [*wiring, *pin_mark(x, y, pin, INK), text(x - 40 * side, y, GROUND)]
    if not uses:
        return pin_mark(x, y, pin, "#999")
    ((port, wire),) = uses
    colour, end = PORT_COLOURS[port], PICO_X + 200 * side
    goal = f"node {port}, pin {PINMAP[f'PI_HEADER_{wire}']}: {wire}"
    return [
        line(x, y, end, y, colour),
        block(PICO_X + 150 * side, y, 48, 18, "#e6c58f"),
        text(PICO_X + 150 * side, y, f"{BREADBOARD_OHMS} Ω"),
        text(end + 6 * side, y, goal, colour, outward(side)),
        *pin_mark(x, y, pin, colour),
        text(x - 40 * side, y, f"GP{gp(port, wire)}"),
    ]


def pi_pin(pin: int) -> list[str]:
    side = -1 if pin % 2 else 1
    x, y = PI_X + 14 * side, TOP + ROW * ((pin - 1) // 2)
    wire = PI_USES.get(pin)
    if wire is None:
        return pin_mark(x, y, pin, "#999")
    colour, name = (INK, "ground rail") if wire == GROUND else ("#b45309", wire)
    end = PI_X + 70 * side
    wiring = [line(x, y, end, y, colour), text(end + 6 * side, y, name, colour, outward(side))]
    return [*wiring, *pin_mark(x, y, pin, colour)]


def strip() -> list[str]:
    shapes = [text(20, 670, "Order of the wires in each Pi's strip:", INK, "start")]
    for place, wire in enumerate(STRIP):
        x = 330 + 82 * place
        shapes.append(block(x, 670, 78, 24, INK if wire == GROUND else "#b45309"))
        shapes.append(text(x, 670, wire, "white"))
    return shapes


def picture() -> str:
    middle = TOP + ROW * 9.5
    shapes = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1200 700" '
        'font-family="Helvetica, Arial, sans-serif" font-size="14">',
        block(600, 350, 1200, 700, "white"),
        text(PICO_X, 24, "The Pico on the breadboard, from above"),
        text(PICO_X, 46, "Each GND pin goes to the ground rail on its side. Join the two rails."),
        block(PICO_X, middle, 184, ROW * 20 + 16, "#cfe8d5"),
        block(PICO_X, TOP - 22, 56, 34, "#bbb"),
        text(PICO_X, TOP - 22, "USB"),
        text(PI_X, 24, "The header of each Pi, from above"),
        text(PI_X, 46, "Pin 1 is at the end far from the USB sockets;"),
        text(PI_X, 68, "the even pins are along the board's edge."),
        block(PI_X, middle, 64, ROW * 20 + 16, "#e4e4e4"),
        *(shape for pin in range(1, 41) for shape in pico_pin(pin) + pi_pin(pin)),
        *strip(),
        "</svg>\n",
    ]
    return "\n".join(shapes)


if __name__ == "__main__":
    print(picture(), end="")
