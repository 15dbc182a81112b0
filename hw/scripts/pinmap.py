"""The pin map, read from the firmware's header."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UP = ("MOSI", "SCLK", "CS")
DOWN = ("MISO", "ATTN", "RELEASE")
WIRES = UP + DOWN
GROUND = "GND"

PINMAP = {
    name: int(value)
    for name, value in re.findall(
        r"^#define PINMAP_(\w+) (\d+)$",
        (ROOT / "firmware/rp2040/pinmap.h").read_text(),
        re.MULTILINE,
    )
}
PORTS = range(PINMAP["PORTS"])

# The 40-pin header of a Raspberry Pi, from pin 1: a supply, or a BCM GPIO number.
PI_HEADER: dict[int, str | int] = dict(
    enumerate(
        (
            *("3V3", "5V", 2, "5V", 3, GROUND, 4, 14, GROUND, 15),
            *(17, 18, 27, GROUND, 22, 23, "3V3", 24, 10, GROUND),
            *(9, 25, 11, 8, GROUND, 7, 0, 1, 5, GROUND),
            *(6, 12, 13, GROUND, 19, 16, 26, 20, GROUND, 21),
        ),
        1,
    )
)
# A breadboard's jumper wires in their order, and the Pi's pins for the grounds among them.
STRIP = ("MOSI", GROUND, "SCLK", GROUND, "CS", GROUND, "MISO", GROUND, "ATTN", GROUND, "RELEASE")
STRIP_GROUNDS = (14, 20, 25, 30, 34)

PICO_GROUNDS = (3, 8, 13, 18, 23, 28, 33, 38)
# The Pico's pin for each GP number. GP23 to GP25 do not leave the module.
PICO_PIN = dict(
    zip(
        (*range(23), 26, 27, 28),
        (pin for pin in range(1, 35) if pin not in (*PICO_GROUNDS, 30)),
        strict=True,
    )
)


def gp(port: int, wire: str) -> int:
    return PINMAP[f"PORT{port}_{wire}"]


def cable_order() -> list[str]:
    """What each conductor of the ribbon carries, from pin 1."""
    wire_at = {PINMAP[f"CABLE_{wire}"]: wire for wire in WIRES}
    return [wire_at.get(pin, GROUND) for pin in range(1, PINMAP["CABLE_PINS"] + 1)]
