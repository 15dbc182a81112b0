"""The `papers` command, which comes in the package beside the programs that it starts."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the command and its nodes would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = Path(__file__).parent / "bin" / "papers"
    os.execv(command, [str(command), *sys.argv[1:]])


if __name__ == "__main__":
    main()
