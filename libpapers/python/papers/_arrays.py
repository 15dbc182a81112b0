"""Anything with the buffer protocol as flat memory, and flat memory as the same kind of thing."""

import array
import numbers
import operator
import sys
from typing import Any, NamedTuple

from ._errors import ArgumentTypeError

# Elements have NumPy's names, which unlike C's mean the same on 32-bit and 64-bit nodes.
# The first ten are in the order of papers_type_t.
FORMATS = {
    "i1": "b",
    "u1": "B",
    "i2": "h",
    "u2": "H",
    "i4": "i",
    "u4": "I",
    "i8": "q",
    "u8": "Q",
    "f4": "f",
    "f8": "d",
    "b1": "?",
}
TYPES = {element: number for number, element in enumerate(FORMATS)} | {"b1": 1}
BYTE = TYPES["u1"]

_KINDS = {
    code: kind
    for kind, codes in {
        "i": "b h i l q n",
        "u": "B H I L Q N c",
        "f": "e f d",
        "c": "Zf Zd",
    }.items()
    for code in codes.split()
} | {"?": "b"}
_NATIVE = "@=<" if sys.byteorder == "little" else "@=>!"


class Form(NamedTuple):
    """What an array is, apart from its data."""

    container: str
    element: str
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return int(self.element[1:])

    def build(self, data: bytearray) -> Any:
        if self.container == "bytes" and self.element == "u1":
            return bytes(data)
        if self.container == "bytearray" and self.element == "u1":
            return data
        if self.container == "numpy":
            try:
                numpy = __import__("numpy")
            except ImportError:
                pass  # the sender has it, and this node does not
            else:
                return numpy.frombuffer(data, self.element).reshape(self.shape)
        if self.element not in FORMATS:
            raise ArgumentTypeError(f"this node needs NumPy for an array of {self.element}")
        if self.container in ("array", "bytes", "bytearray"):
            return array.array(FORMATS[self.element], data)
        view = memoryview(data)
        code = FORMATS[self.element]
        return view.cast(code, self.shape) if data else view.cast(code)


def as_number(x: object) -> int | float | None:
    """The plain int or float that `x` is, as NumPy's scalars are; else None."""
    if isinstance(x, float):
        return float(x)
    if isinstance(x, int | numbers.Integral):
        return int(operator.index(x))
    if isinstance(x, numbers.Real) and not isinstance(x, numbers.Rational):
        return float(x)
    return int(bool(x)) if is_bool(x) else None


def is_bool(x: object) -> bool:
    return isinstance(x, bool | getattr(sys.modules.get("numpy"), "bool_", bool))


def _container(x: object) -> str:
    if isinstance(x, getattr(sys.modules.get("numpy"), "ndarray", ())):
        if hasattr(x, "mask"):
            raise ArgumentTypeError("a masked array would lose its mask: use its filled()")
        return "numpy"
    for kind in (bytes, bytearray, array.array):
        if isinstance(x, kind):
            return kind.__name__
    return "memoryview"


def flatten(x: Any, advice: str) -> tuple[Form, memoryview]:
    """Its form, and its bytes in C order: a view of its own memory if they lie so."""
    try:
        view = memoryview(x)
    except (TypeError, ValueError) as error:
        what = f"array of {x.dtype}" if hasattr(x, "dtype") else type(x).__name__
        raise ArgumentTypeError(f"the call cannot take this {what}: {advice}") from error
    kind = _KINDS.get(view.format.lstrip(_NATIVE))
    if not kind:
        raise ArgumentTypeError(
            f"an array must hold numbers in this machine's byte order, not {view.format!r}"
        )
    form = Form(_container(x), f"{kind}{view.itemsize}", view.shape or ())
    return form, view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
