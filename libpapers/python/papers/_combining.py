"""The functions that compute on the members' data: reduce, scan, exscan, order and match."""

import array
import functools
import operator
from collections.abc import Callable
from typing import Any

from ._arrays import FORMATS, TYPES, Form, as_number, flatten
from ._core import Handle
from ._errors import ArgumentError, ArgumentTypeError
from ._moving import exchange
from ._steps import Steps

# In the order of papers_op_t: each operator for integers of any size, and its identity.
_EXACT: dict[str, tuple[Callable[[Any, Any], Any], Any]] = {
    "sum": (operator.add, 0),
    "prod": (operator.mul, 1),
    "min": (min, 2**63 - 1),
    "max": (max, -(2**63)),
    "and": (operator.and_, -1),
    "or": (operator.or_, 0),
    "xor": (operator.xor, 0),
    "land": (lambda a, b: int(bool(a and b)), 1),
    "lor": (lambda a, b: int(bool(a or b)), 0),
    "lxor": (lambda a, b: int(bool(a) != bool(b)), 0),
    "minloc": (min, (2**63 - 1, 2**31 - 1)),
    "maxloc": (lambda a, b: b if b[0] > a[0] else a, (-(2**63), 2**31 - 1)),
}
_OPS = {name: number for number, name in enumerate(_EXACT)}
_LOGICAL = ("land", "lor", "lxor")
_OF_INTEGERS = ("and", "or", "xor", *_LOGICAL)
_LOCATED = ("minloc", "maxloc")
_ADVICE = "give a number, bytes, an array.array or a NumPy array"

# What a member's number needs; the greatest need decides for all.
_INT64, _ANY_INTEGER, _DOUBLE = range(3)


def operator_named(op: object) -> str:
    name = op.strip().lower() if isinstance(op, str) else None
    if name not in _OPS:
        raise ArgumentError(f"op must be one of {', '.join(_OPS)}, not {op!r}")
    return str(name)


def combine(group: Handle, function: str, x: Any, op: str = "min", out: Any = None) -> Any:
    number = as_number(x)
    if out is not None and (number is not None or op in _LOCATED):
        raise ArgumentError("`out` is for arrays, and not for minloc or maxloc")
    if number is not None:
        return _of_number(group, function, number, op)
    form, data = flatten(x, _ADVICE)
    if form.element not in TYPES or (form.element == "b1" and op in ("sum", "prod")):
        what = getattr(x, "dtype", form.element)
        raise ArgumentTypeError(f"{function} cannot do that to {what}: convert it with astype()")
    if out is None:
        return _of_array(group, function, form, data, op)

    out_form, _ = flatten(out, _ADVICE)
    target = memoryview(out)
    if out_form[1:] != form[1:] or target.readonly or not target.c_contiguous:
        raise ArgumentError("`out` must be writable and contiguous, with the type and shape of `x`")
    given = data if out is x else bytes(data)  # they might overlap
    count = len(data) // form.width
    group._of_vectors(function, given, target, count, TYPES[form.element], _OPS[op])
    return out


def _of_array(group: Handle, function: str, form: Form, data: memoryview, op: str) -> Any:
    count = len(data) // form.width
    of_ranks = form._replace(element="i4")

    def run(given: Any, got: bytearray) -> Any:
        return group._of_vectors(function, given, got, count, TYPES[form.element], _OPS[op])

    if function == "match":
        return run(data, bytearray())
    if op not in _LOCATED:
        result = of_ranks if function == "order" else form
        got = bytearray(count * result.width)
        run(data, got)
        return result.build(got)

    half = max(form.width, 4)  # of a PAPERS_LOC pair
    pairs = bytearray(count * 2 * half)
    values = memoryview(pairs).cast(FORMATS[form.element])[:: 2 * half // form.width]
    ranks = memoryview(pairs).cast("i")[half // 4 :: half // 2]
    values[:] = data.cast(values.format)
    ranks[:] = memoryview(array.array("i", [group.rank]) * count)
    run(pairs, pairs)
    return form.build(bytearray(values)), of_ranks.build(bytearray(ranks))


def _need(number: int | float, op: str, size: int) -> int:
    if isinstance(number, float):
        return _DOUBLE
    bits = number.bit_length()
    most = bits * size if op == "prod" else bits + size.bit_length() if op == "sum" else bits
    return _INT64 if most < 64 else _ANY_INTEGER


def _of_number(group: Handle, function: str, number: int | float, op: str) -> Any:
    if op in _LOGICAL:
        number = int(bool(number))
    if op in _OF_INTEGERS and isinstance(number, float):
        raise ArgumentTypeError(f"{op} takes integers only, not {number}")
    with Steps(group):
        need = bytearray([_need(number, op, group.size)])
        group._of_vectors("reduce", need, need, 1, TYPES["i1"], _OPS["max"])
        if need[0] == _ANY_INTEGER:
            return _of_integers(function, exchange(group, "gather", [number]), group.rank, op)
        form = Form("array", "f8" if need[0] == _DOUBLE else "i8", (1,))
        data = memoryview(array.array(FORMATS[form.element], [number])).cast("B")
        got = _of_array(group, function, form, data, op)
    return got if function == "match" else (got[0][0], got[1][0]) if op in _LOCATED else got[0]


def _of_integers(function: str, numbers: list[int], rank: int, op: str) -> Any:
    """The library's 64 bits could wrap, and a Python int never does."""
    pairs = [(number, owner) for owner, number in enumerate(numbers)]
    if function == "order":
        return sorted(pairs).index(pairs[rank])
    if function == "match":
        return {owner for number, owner in pairs if number == numbers[rank]}
    end = {"reduce": len(numbers), "scan": rank + 1, "exscan": rank}[function]
    fold, identity = _EXACT[op]
    terms: Any = pairs if op in _LOCATED else numbers
    return functools.reduce(fold, terms[:end]) if end else identity
