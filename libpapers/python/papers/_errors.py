"""An exception for each of the library's error codes."""

import builtins


class Error(Exception):
    """The base of all faults. `ranks` holds the job ranks of the nodes behind this one."""

    code = 0
    ranks: tuple[int, ...] = ()


class ArgumentError(Error, ValueError):
    """A bad argument. This node has not taken part, and may call again."""

    code = -1


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument of a type that the call cannot take."""


class ConfigError(Error):
    """A bad variable or box name, a duplicate rank, or sizes that disagree."""

    code = -2


class OutOfMemoryError(Error, MemoryError):
    """No memory, or no space in /dev/shm."""

    code = -3


class LimitError(Error):
    """Too many nodes, groups or cells."""

    code = -4


class TimeoutError(Error, builtins.TimeoutError):
    """The timeout passed while `ranks` were missing."""

    code = -5


class NodeDiedError(Error):
    """`ranks` ended without closing, or were cut off."""

    code = -6


class NodeLeftError(Error):
    """`ranks` closed the group."""

    code = -7


class MismatchError(Error):
    """The members made different calls. The group stays usable."""

    code = -8


class BusyError(Error):
    """Too many signals are not yet taken, or the box is in use."""

    code = -9


class CancelledError(Error):
    """The wait was ended by interrupt(), close() or Ctrl-C."""

    code = -10


class StateError(Error):
    """The call is not allowed now, as after close() or in a forked child."""

    code = -11


class UnsupportedError(Error):
    """This build, or this box, cannot do that."""

    code = -12


class BoxError(Error):
    """The box is absent, was reset, or speaks another protocol."""

    code = -13


class SystemCallError(Error, OSError):
    """The operating system refused something."""

    code = -14


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}

for _kind in (Error, ArgumentTypeError, *_BY_CODE.values()):
    _kind.__module__ = "papers"


def error_for(code: int, message: str, ranks: bytes | None) -> Error:
    """For the extension, which gives the ranks as C ints."""
    error = _BY_CODE.get(code, Error)(message)
    error.ranks = tuple(memoryview(ranks or b"").cast("i"))
    return error
