"""TAP for the tests of the boards."""

import os
import sys
from pathlib import Path

from pinmap import ROOT

BUILT = Path(os.environ.get("BUILD", "build"), "hw")
results = []


def check(name, passed, detail=""):
    results.append(bool(passed))
    print(f"{'ok' if passed else 'not ok'} {len(results)} - {name}")
    if not passed:
        for line in (f"failed: {name}", *str(detail).splitlines()):
            print(f"# {line}", file=sys.stderr)


def same(name, found, wanted):
    check(name, found == wanted, f"found  {found}\nwanted {wanted}")


def documented(name, page, text):
    check(f"{page} has {name}", text in (ROOT / page).read_text(), f"it should hold:\n{text}")


def done():
    print(f"1..{len(results)}")
    sys.exit(not all(results))
