"""usage: record_panel.py BUILD OUT.svg

Runs examples/late beside `papers monitor` in tmux, and saves what the terminal showed as an
animated SVG. It has no script and no outside font, which a Git host would not allow.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from pathlib import Path

COLUMNS, LINES = 80, 18
CELL_WIDTH, CELL_HEIGHT, BORDER = 9, 19, 10
FRAMES = 60  # long enough for the late node's turn to pass on
FRAME_SECONDS = 0.2
PAPER, INK, DIM_INK = "#121212", "#d8d8d8", "#909090"


@dataclass(frozen=True)
class Style:
    ink: str = INK
    paper: str = PAPER
    bold: bool = False
    dim: bool = False


Line = tuple[tuple[Style, str], ...]


def colour(number: int) -> str:
    """One of a terminal's 256. Of the first 16, the monitor uses only black."""
    if number < 16:
        return "#000000"
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    steps = [(number - 16) // place % 6 for place in (36, 6, 1)]
    return "#" + "".join(f"{55 + 40 * step if step else 0:02x}" for step in steps)


def restyle(style: Style, parameters: str) -> Style:
    for code, number in re.findall(r"(\d+)(?:;5;(\d+))?", parameters or "0"):
        style = {
            "0": Style(),
            "1": replace(style, bold=True),
            "2": replace(style, dim=True),
            "38": replace(style, ink=colour(int(number or 0))),
            "39": replace(style, ink=INK),
            "48": replace(style, paper=colour(int(number or 0))),
            "49": replace(style, paper=PAPER),
        }.get(code, style)
    return style


def parse(screen: str) -> Iterator[Line]:
    style = Style()
    for text in screen.splitlines():
        runs = []
        for index, piece in enumerate(re.split(r"\x1b\[([\d;]*)m", text)):
            if index % 2:
                style = restyle(style, piece)
            elif piece:
                runs.append((style, piece))
        yield tuple(runs)


def shapes(row: int, line: Line) -> Iterator[str]:
    """Each phrase is placed and stretched by itself, so that any font keeps the columns."""
    x, y = BORDER, BORDER + row * CELL_HEIGHT
    for style, text in line:
        if style.paper != PAPER:
            size = f'width="{len(text) * CELL_WIDTH}" height="{CELL_HEIGHT}"'
            yield f'<rect x="{x}" y="{y}" {size} fill="{style.paper}"/>'
        ink = DIM_INK if style.dim else style.ink
        look = (f' fill="{ink}"' if ink != INK else "") + (' class="b"' if style.bold else "")
        for phrase in re.finditer(r"\S+(?: \S+)*", text):
            place = f'x="{x + phrase.start() * CELL_WIDTH}" y="{y + CELL_HEIGHT - 5}"'
            length = f'textLength="{len(phrase[0]) * CELL_WIDTH}"'
            yield f"<text {place} {length}{look}>{escape(phrase[0])}</text>"
        x += len(text) * CELL_WIDTH


def blinking(content: str, frames: frozenset[int]) -> str:
    if len(frames) == FRAMES:
        return content
    changes = [next(run) for _, run in groupby(range(FRAMES), frames.__contains__)]
    values = ["inline" if frame in frames else "none" for frame in changes]
    times = ";".join(f"{frame / FRAMES:g}" for frame in changes)
    return (
        f'<g display="{values[0]}"><animate attributeName="display" calcMode="discrete" '
        f'dur="{FRAMES * FRAME_SECONDS:g}s" repeatCount="indefinite" '
        f'values="{";".join(values)}" keyTimes="{times}"/>{content}</g>'
    )


def draw(screens: list[str]) -> str:
    """Each shape is written once, with the frames that have it. All text lies over all paper."""
    seen: dict[str, set[int]] = defaultdict(set)
    for frame, screen in enumerate(screens):
        for row, line in enumerate(parse(screen)):
            for shape in shapes(row, line):
                seen[shape].add(frame)
    groups: dict[tuple[bool, frozenset[int]], str] = defaultdict(str)
    for shape, frames in seen.items():
        groups[shape.startswith("<text"), frozenset(frames)] += shape
    width, height = COLUMNS * CELL_WIDTH + 2 * BORDER, LINES * CELL_HEIGHT + 2 * BORDER
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="15" fill="{INK}" '
            'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">',
            "<title>papers monitor, recorded by make animation</title>",
            "<style>.b{font-weight:bold}g rect,rect+rect{shape-rendering:crispEdges}</style>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>',
            *(blinking(groups[key], key[1]) for key in sorted(groups, key=lambda key: key[0])),
            "</svg>\n",
        ]
    )


def record(build: Path, socket: Path) -> list[str]:
    settings = {"PATH": f"{build}/bin:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}

    def tmux(*words: str) -> str:
        command = ["tmux", "-S", str(socket), "-f", os.devnull, *words]
        return subprocess.check_output(command, env=settings, encoding="utf-8")

    def capture() -> str:
        return tmux("capture-pane", "-e", "-N", "-p", "-t", "panel")

    watch = "TERM=screen-256color papers monitor --box shm --job late --interval 50ms"
    tmux("new-session", "-d", "-s", "panel", "-x", str(COLUMNS), "-y", str(LINES), watch)
    try:
        tmux(
            "new-session",
            "-d",
            "papers",
            "run",
            "--job",
            "late",
            "-n",
            "4",
            f"{build}/examples/late",
        )
        time.sleep(3)
        # Where nothing moves, the first frame is all that shows.
        deadline = time.monotonic() + 20
        while len(re.findall(r"waits for rank \d", capture())) < 3:
            if time.monotonic() > deadline:
                sys.exit(f"The panel shows no late node. Was it built with ncurses?\n{capture()}")
        screens, start = [], time.monotonic()
        for frame in range(FRAMES):
            time.sleep(max(start + frame * FRAME_SECONDS - time.monotonic(), 0))
            screens.append(capture())
        return screens
    finally:
        tmux("kill-server")


with tempfile.TemporaryDirectory() as scratch:
    recording = record(Path(sys.argv[1]).resolve(), Path(scratch, "tmux"))
Path(sys.argv[2]).write_text(draw(recording), encoding="utf-8")
