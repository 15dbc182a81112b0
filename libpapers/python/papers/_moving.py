"""Moves values between nodes that do not know their type or length beforehand.

A value is a head of one size, and perhaps a body. The heads go first, so numbers take one step.
"""

import struct
from collections.abc import Sequence
from typing import Any

from ._arrays import BYTE, Form, as_number, flatten, is_bool
from ._core import Handle
from ._steps import Steps

_HEAD = struct.Struct("<cq")  # a tag, and the value or the body's length
_FLOAT_HEAD = struct.Struct("<cd")
_WITH_BODY = b"ISA"
_ADVICE = "give None, a number, a str, bytes or an array; json.dumps() makes a str of most others"

Packed = tuple[bytes, bytes]


def _pack(x: object) -> Packed:
    if x is None:
        return _HEAD.pack(b"n", 0), b""
    number = as_number(x)
    if isinstance(number, float):
        return _FLOAT_HEAD.pack(b"f", number), b""
    if number is not None and number.bit_length() < 64:
        return _HEAD.pack(b"b" if is_bool(x) else b"i", number), b""
    if number is not None:
        tag, body = b"I", number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True)
    elif isinstance(x, str):
        tag, body = b"S", x.encode(errors="surrogatepass")
    else:
        form, data = flatten(x, _ADVICE)
        words = " ".join((form.container, form.element, *map(str, form.shape)))
        tag, body = b"A", f"{words}\n".encode() + data
    return _HEAD.pack(tag, len(body)), body


def _length(head: bytes) -> int:
    tag, length = _HEAD.unpack(head)
    return int(length) if tag in _WITH_BODY else 0


def _unpack(head: bytes, padded: bytearray) -> Any:
    tag, number = _HEAD.unpack(head)
    if tag == b"f":
        return _FLOAT_HEAD.unpack(head)[1]
    if tag not in _WITH_BODY:
        return number if tag == b"i" else bool(number) if tag == b"b" else None
    del padded[number:]
    if tag == b"I":
        return int.from_bytes(padded, "little", signed=True)
    if tag == b"S":
        return padded.decode(errors="surrogatepass")
    end = padded.index(b"\n")
    container, element, *shape = padded[:end].decode().split()
    # The slice is a copy, and so is aligned.
    return Form(container, element, tuple(map(int, shape))).build(padded[end + 1 :])


def _move(
    group: Handle, function: str, parts: Sequence[bytes], width: int, peer: int
) -> list[bytearray]:
    """One call of the library, on parts that are padded to one width."""
    count = group.size if function in ("gather", "alltoall") else 1
    if width == 0:
        return [bytearray()] * count
    given = b"".join(part.ljust(width, b"\0") for part in parts)
    got = bytearray(given if function == "bcast" and given else width * count)
    group._of_vectors(function, got if function == "bcast" else given, got, width, BYTE, peer)
    return [got] if count == 1 else [got[at : at + width] for at in range(0, len(got), width)]


def exchange(group: Handle, function: str, values: Sequence[object], peer: int = 0) -> list[Any]:
    """Gives what this node gets when it puts `values` into one of the library's five moves."""
    packed = [_pack(value) for value in values]
    bodies = [body for _, body in packed]
    with Steps(group):
        heads = _move(group, function, [head for head, _ in packed], _HEAD.size, peer)
        if function in ("bcast", "gather"):  # all have seen every head
            width = max(map(_length, heads))
        else:
            width = group.reduce(max(map(len, bodies), default=0), "max")
        got = _move(group, function, bodies, width, peer)
    return list(map(_unpack, heads, got))
