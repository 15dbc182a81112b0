"""papers.open(), and the Group that it gives."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, NoReturn, Self, TypeVar, overload

from . import _core
from ._arrays import as_number
from ._combining import combine, operator_named
from ._errors import ArgumentError, ArgumentTypeError, NodeDiedError, NodeLeftError
from ._moving import exchange
from ._steps import Steps

T = TypeVar("T")

_MAX_NODES = 4096
_MAX_CODE = 0xC0000000 - 1  # the library's models have the rest
_MAX_INT = 2**31 - 1


class Signal(NamedTuple):
    """A parallel signal. `sender` is a job rank, and `sequence` its place in the job's order."""

    code: int
    value: int
    sender: int
    sequence: int


class ClockStatus(NamedTuple):
    """A reading of the common clock, beside this node's own. Times are in nanoseconds."""

    time: int
    error: int  # `time` is within this of the box's clock
    offset: int  # the box's clock less the node's own
    drift: float  # the offset's rate: 1e-6 if the box gains 1 us a second
    drift_error: float


def _integer(name: str, value: Any, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be an int, not {value!r}") from None
    if not least <= number <= most:
        raise ArgumentError(f"{name} must be from {least} to {most}, not {number}")
    return number


def _seconds(timeout: object) -> float:
    number = as_number(timeout)
    if number is None:
        raise ArgumentTypeError(f"timeout must be a number of seconds, not {timeout!r}")
    if not number >= 0:
        raise ArgumentError(f"timeout must be 0 or more seconds, not {number}")
    return number


class Group(_core.Handle):
    """One node's handle on a group of nodes: the whole job from open(), or a part of it.

    Every member makes the same collective calls in the same order, and each is also a barrier.
    """

    __slots__ = ("_handlers", "__weakref__")
    __module__ = "papers"
    _handlers: dict[tuple[int, int], Callable[[Signal], object]]  # one for all groups of a job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = "closed" if self.closed else f"on {self.box}"
        return f"<papers.Group: rank {self.rank} of {self.size}, {where}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Group cannot be copied or pickled: each process calls papers.open()")

    def set_timeout(self, timeout: float | None) -> None:
        """Limits every wait to so many seconds; None is no limit. New groups inherit it."""
        self._set_timeout(math.inf if timeout is None else _seconds(timeout))

    def status(self, rank: int) -> Literal["alive", "dead", "left"]:
        """Whether a member is still in the job. It does not wait."""
        try:
            self._check_node(self._member("rank", rank))
        except NodeDiedError:
            return "dead"
        except NodeLeftError:
            return "left"
        return "alive"

    def clock_status(self) -> ClockStatus:
        """As clock(), with how far off it may be."""
        return ClockStatus(*self._clock_status())

    def _member(self, name: str, rank: int) -> int:
        return _integer(name, rank, 0, self.size - 1)

    # The extension's barrier() and reduce() pass on what they do not do themselves.

    def _barrier(self, timeout: float | None = None) -> None:
        if timeout is None:
            self.barrier()
        else:
            self._barrier_timeout(_seconds(timeout))

    def _reduce(self, x: Any, op: str = "sum", *, out: Any = None) -> Any:
        name, number = operator_named(op), as_number(x)
        if number is not None and out is None and name in ("sum", "min", "max"):
            return self.reduce(number, name)
        return combine(self, "reduce", x, name, out)

    def _reduce_exactly(self, x: float, op: str = "sum") -> Any:
        with Steps(self):
            return combine(self, "reduce", x, op)

    # Functions of flags

    def any(self, flag: object) -> bool:
        """Whether any member's flag is true."""
        return bool(self._of_word("any", bool(flag)))

    def all(self, flag: object) -> bool:
        """Whether every member's flag is true."""
        return bool(self._of_word("all", bool(flag)))

    def count(self, flag: object) -> int:
        """How many members' flags are true."""
        return int(self._of_word("count", bool(flag)))

    def first(self, flag: object) -> int | None:
        """The lowest rank whose flag is true, or None."""
        rank: int = self._of_word("first", bool(flag))
        return rank if rank < self.size else None

    def waitvec(self, flag: object) -> set[int]:
        """The ranks whose flags are true."""
        return set(self._of_word("waitvec", bool(flag)))

    def vote(self, candidate: int | None) -> set[int]:
        """Each member names a rank, or None, and gets the ranks that named it."""
        word = -1 if candidate is None else self._member("candidate", candidate)
        return set(self._of_word("vote", word))

    # Functions that move data

    @overload
    def bcast(self, x: None = None, root: int = 0) -> Any: ...
    @overload
    def bcast(self, x: T | None, root: int = 0) -> T: ...
    def bcast(self, x: object = None, root: int = 0) -> Any:
        """Returns a copy of the root's `x` on every member. The others' `x` is ignored."""
        root = self._member("root", root)
        return exchange(self, "bcast", [x] if self.rank == root else [], root)[0]

    def gather(self, x: T) -> list[T]:
        """Returns every member's `x`, in rank order, on every member."""
        return exchange(self, "gather", [x])

    def scatter(self, values: Iterable[T] | None = None, root: int = 0) -> T:
        """The root gives a value for each member, and each gets its own."""
        root = self._member("root", root)
        mine = self._one_each(values) if self.rank == root else []
        got: T = exchange(self, "scatter", mine, root)[0]
        return got

    def alltoall(self, values: Iterable[T]) -> list[T]:
        """Gives a value to each member, and returns one from each, both in rank order."""
        return exchange(self, "alltoall", self._one_each(values))

    def putget(self, x: T, source: int) -> T:
        """Each member puts `x`, and gets that of the member it picks."""
        got: T = exchange(self, "putget", [x], self._member("source", source))[0]
        return got

    def _one_each(self, values: Any) -> list[Any]:
        try:
            each = list(values)
        except TypeError:
            raise ArgumentTypeError(f"give a value for each member, not {values!r}") from None
        if len(each) != self.size:
            raise ArgumentError(f"{len(each)} values were given for {self.size} members")
        return each

    # Functions that compute

    def scan(self, x: Any, op: str = "sum", *, out: Any = None) -> Any:
        """As reduce(), over the ranks up to this one."""
        return combine(self, "scan", x, operator_named(op), out)

    def exscan(self, x: Any, op: str = "sum", *, out: Any = None) -> Any:
        """As reduce(), over the ranks below this one. Rank 0 gets the operator's identity."""
        return combine(self, "exscan", x, operator_named(op), out)

    def order(self, x: Any) -> Any:
        """The place of `x`, or of each element, among the members' sorted values, from 0."""
        return combine(self, "order", x)

    def match(self, x: object) -> set[int]:
        """The ranks whose number or array equals this one's."""
        return set(combine(self, "match", x))

    # Groups

    @overload
    def split(self, colour: int, key: int = 0) -> Self: ...
    @overload
    def split(self, colour: None, key: int = 0) -> None: ...
    def split(self, colour: int | None, key: int = 0) -> Self | None:
        """Collective. Members of one colour get a new group, ordered by key and then by rank."""
        number = -1 if colour is None else _integer("colour", colour, 0, _MAX_INT)
        part = self._split(number, _integer("key", key, -_MAX_INT - 1, _MAX_INT))
        if part is not None:
            part._handlers = self._handlers
        return part

    def subset(self, ranks: Iterable[int]) -> Self:
        """Makes a group of these members. Only they call, so the others may be busy or dead."""
        chosen = {self._member("a rank", rank) for rank in ranks}
        part = self._subset(bytes(rank in chosen for rank in range(self.size)))
        part._handlers = self._handlers
        return part

    # Signals

    def signal(self, code: int, value: int = 0, *, wait: bool = True) -> None:
        """Sends a signal to every node of the job, this one included.

        While the box has no room it waits, or with wait=False raises BusyError.
        """
        self._send_signal(
            _integer("code", code, 0, _MAX_CODE), _integer("value", value, 0, 2**64 - 1), wait
        )

    def signal_poll(self) -> Signal | None:
        """Runs the handlers that are due, and takes the oldest signal that has none, if any."""
        fields = self._take_signal(False)
        return Signal(*fields) if fields else None

    def signal_wait(self) -> Signal:
        """Waits for a signal that has no handler, and takes it."""
        return Signal(*self._take_signal(True))

    def signal_handle(
        self, handler: Callable[[Signal], object] | None, first: int, last: int | None = None
    ) -> None:
        """Hands the codes `first` to `last` to a handler, or with None takes them back.

        `last` is `first` if left out. The handler runs inside this node's polls, waits and
        collective calls. It may use cells and send signals.
        """
        first = _integer("first", first, 0, _MAX_CODE)
        codes = first, first if last is None else _integer("last", last, first, _MAX_CODE)
        if handler is None:
            self._route_signals(*codes, False)
            self._handlers.pop(codes, None)
            return
        if not callable(handler):
            raise ArgumentTypeError(f"the handler must be callable, not {handler!r}")
        is_new = codes not in self._handlers
        self._handlers[codes] = handler  # first, since another thread may need it at once
        try:
            self._route_signals(*codes, True)
        except BaseException:
            if is_new:
                del self._handlers[codes]
            raise

    def _dispatch(self, code: int, value: int, sender: int, sequence: int) -> None:
        for (first, last), handler in list(self._handlers.items()):
            if first <= code <= last:
                handler(Signal(code, value, sender, sequence))
                return


def open(
    box: str | None = None,
    *,
    job: str | None = None,
    rank: int | None = None,
    size: int | None = None,
    timeout: float | None = None,
    spin: bool = False,
) -> Group:
    """Joins the job, and waits for all of its nodes.

    What is left out comes from PAPERS_BOX, PAPERS_JOB, PAPERS_RANK, PAPERS_SIZE, PAPERS_TIMEOUT and
    PAPERS_SPIN, or from the launcher. With no rank or size from anywhere, the job is this node.
    """
    if timeout is not None and _seconds(timeout) == 0:
        raise ArgumentError("timeout must be above 0 seconds")
    group = _core.open_job(
        Group,
        box,
        job,
        -1 if rank is None else _integer("rank", rank, 0, _MAX_NODES - 1),
        0 if size is None else _integer("size", size, 1, _MAX_NODES),
        timeout or 0,
        spin,
    )
    group._handlers = {}
    return group
