"""Checks the tree against the table of folders in docs/architecture.md, and its file names.

usage: layout.py FILE...
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r"""^\s*#\s*include\s*["<]([^">]+)|\bfrom '(\.[^']+)'""", re.MULTILINE)
ROW = re.compile(r"^\| `([\w/]+/)` \|[^|]*\|([^|]*)\|$", re.MULTILINE)
SOURCES = (".c", ".h", ".cpp", ".hpp", ".S", ".ts", ".py")

# Files of one name that play the same part in sibling folders.
SIBLINGS = [{"driver/shm/exchange.c", "driver/mpi/exchange.c"}]


def read_rules() -> dict[str, list[str]]:
    """For each folder, the folders and files outside it that it may include."""
    rows = ROW.findall(Path("docs/architecture.md").read_text())
    return {
        folder: [""] if "anything" in cell else re.findall(r"`([^`]+)`", cell)
        for folder, cell in rows
    }


def included_by(file: str) -> Iterator[str]:
    """The project's files that it names, found as the compiler finds them."""
    for header, module in INCLUDE.findall(Path(file).read_text()):
        for folder in (str(Path(file).parent), "include", "firmware", "."):
            path = os.path.normpath(Path(folder, header or re.sub(r"\.js$", ".ts", module)))
            if Path(path).is_file():
                yield path
                break


def forbidden_includes(files: list[str]) -> Iterator[str]:
    rules = read_rules()

    def folder_of(path: str) -> str:
        return max((folder for folder in rules if path.startswith(folder)), key=len, default="")

    for file in files:
        folder = folder_of(file)
        if not folder:
            yield f"{file}: its folder is not in the table"
            continue
        allowed = ["include/", folder, *rules[folder]]
        for path in included_by(file):
            if not {path, folder_of(path), ""}.intersection(allowed):
                yield f"{file}: {folder} may not include {path}"


def shared_names(files: list[str]) -> Iterator[str]:
    by_name: dict[str, set[str]] = defaultdict(set)
    for file in files:
        by_name[Path(file).name].add(file)
    for paths in by_name.values():
        if len(paths) > 1 and paths not in SIBLINGS:
            yield f"these share a name: {' '.join(sorted(paths))}"


def main() -> int:
    files = [file for file in sys.argv[1:] if file.endswith(SOURCES)]
    problems = [*forbidden_includes(files), *shared_names(files)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
