"""Barriers, aggregate functions, Fetch&Add, signals and a common clock for the nodes of a job.

    with papers.open() as job:
        total = job.reduce(job.rank, "sum")

Start four nodes with `papers run -n 4 python3 program.py`.
"""

from ._core import VERSION, Cells, interrupt
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    BoxError,
    BusyError,
    CancelledError,
    ConfigError,
    Error,
    LimitError,
    MismatchError,
    NodeDiedError,
    NodeLeftError,
    OutOfMemoryError,
    StateError,
    SystemCallError,
    TimeoutError,
    UnsupportedError,
)
from ._group import ClockStatus, Group, Signal, open

__version__ = VERSION
__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "BoxError",
    "BusyError",
    "CancelledError",
    "Cells",
    "ClockStatus",
    "ConfigError",
    "Error",
    "Group",
    "LimitError",
    "MismatchError",
    "NodeDiedError",
    "NodeLeftError",
    "OutOfMemoryError",
    "Signal",
    "StateError",
    "SystemCallError",
    "TimeoutError",
    "UnsupportedError",
    "interrupt",
    "open",
]
