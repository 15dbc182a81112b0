"""Every call's results. Each node of a job of three runs this."""

import array
import functools
import math
import operator
import random
import unittest
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

import papers

job = papers.open(timeout=60)
rank = job.rank

FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "sum": operator.add,
    "prod": operator.mul,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lxor": lambda a, b: bool(a) != bool(b),
}
VALUES: list[Any] = [
    *(None, True, -(2**63), 2**63 - 1, -(7**40), -0.0, math.inf, "", "caf\xe9\n\udcff"),
    *(b"", b"\0\n\xff\0", bytearray(b"ab\0"), array.array("h", [-1, 2]), array.array("d")),
    *(np.arange(24.0).reshape(2, 3, 4)[:, ::2].T, np.zeros((0, 3), "i2"), np.array(5, "u8")),
    *(np.array([True, False]), np.array([1j]), np.array([0.5], "f2")),
]


class Results(unittest.TestCase):
    def same(self, got: object, wanted: object) -> None:
        self.assertEqual((type(got), repr(got)), (type(wanted), repr(wanted)))

    def test_flags(self) -> None:
        self.same((job.size, job.any(rank == 2), job.any([])), (3, True, False))
        self.same((job.all(rank), job.all("yes"), job.count(rank)), (False, True, 2))
        self.same((job.first(rank), job.first(False)), (1, None))
        self.assertEqual(job.waitvec(rank != 1), {0, 2})
        self.assertEqual(job.vote([2, 2, None][rank]), [set(), set(), {0, 1}][rank])

    def test_values_arrive_as_they_were(self) -> None:
        for at, value in enumerate(VALUES):
            each = [VALUES[(at + 5 * node) % len(VALUES)] for node in range(3)]
            self.same(job.bcast(value if rank == 1 else object(), root=1), value)
            self.same(job.gather(each[rank]), each)
            self.same(job.scatter(each if rank == 2 else None, 2), each[rank])
            self.same(job.putget(each[rank], (rank + 1) % 3), each[(rank + 1) % 3])
        got = job.alltoall(f"{rank}" * (1 + to) for to in range(3))
        self.assertEqual(got, [f"{sender}" * (1 + rank) for sender in range(3)])
        self.assertEqual(job.bcast(memoryview(b"abcdef")[::2]).tolist(), list(b"ace"))
        self.assertTrue(job.bcast(np.ones(2)).flags.writeable)

    def test_integers_are_exact(self) -> None:
        dice = random.Random(1)
        for bits in (3, 20, 41, 42, 53, 62, 63, 64, 90):
            for op, fold in FOLDS.items():
                each = [dice.randrange(-(2**bits), 2**bits), 2**bits - 1, 2**bits - 1]
                dice.shuffle(each)
                self.same(job.reduce(each[rank], op), int(functools.reduce(fold, each)))
                if op != "lxor":
                    self.same(job.scan(each[rank], op), functools.reduce(fold, each[: rank + 1]))
            self.same(job.exscan(each[rank]), sum(each[:rank]))
            self.same(job.reduce(each[rank], "maxloc"), (max(each), each.index(max(each))))
            self.same(job.order(each[rank]), sorted(range(3), key=each.__getitem__).index(rank))
            self.assertEqual(job.match(each[rank]), {r for r in range(3) if each[r] == each[rank]})

    def test_kinds_of_number_mix(self) -> None:
        mixed: list[Any] = [1, 0.5, np.float32(2)]
        self.same(job.reduce(mixed[rank], op=" Sum"), 3.5)
        self.same(job.reduce(mixed[rank], "prod"), 1.0)
        self.same(job.scan(mixed[rank]), [1.0, 1.5, 3.5][rank])
        self.same(job.reduce([2**60, 0.5, 1][rank]), 2.0**60)
        self.same(job.reduce([True, np.True_, np.int8(3)][rank]), 5)
        self.same(job.reduce([0, 1.0, math.nan][rank], "max"), math.nan)

    def test_arrays(self) -> None:
        for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"):
            each = np.random.default_rng(1).integers(0, 40, (3, 4, 6)).astype(dtype)[:, :, ::2]
            self.same(job.reduce(each[rank], "sum"), each.sum(0, dtype))
            self.same(job.scan(each[rank], "max"), each[: rank + 1].max(0))
            self.same(job.exscan(each[rank]), each[:rank].sum(0, dtype))
            self.same(job.reduce(each[rank], "minloc"), (each.min(0), each.argmin(0).astype("i4")))
            places = each.argsort(0, kind="stable").argsort(0).astype("i4")
            self.same(job.order(each[rank]), places[rank])
        self.same(job.reduce(bytes([1 << rank, 0]), "or"), b"\7\0")
        self.same(job.reduce(array.array("f", [rank])), array.array("f", [3]))
        self.same(job.reduce(np.array([rank, 1], bool), "and"), np.array([False, True]))
        self.same(job.reduce(np.zeros((2, 0))), np.zeros((2, 0)))
        self.assertEqual(job.match(b"ab" if rank else b"ac"), {1, 2} if rank else {0})

    def test_only_out_is_written(self) -> None:
        mine = np.full(3, rank)
        job.reduce(mine)
        self.assertEqual(mine.tolist(), [rank] * 3)
        self.assertIs(job.reduce(mine, out=mine), mine)
        self.assertEqual(mine.tolist(), [3] * 3)
        row = np.arange(4)
        job.reduce(row[:3], out=row[1:])
        self.assertEqual(row.tolist(), [0, 0, 3, 6])

    def test_bad_arguments_take_no_part(self) -> None:
        bad: list[tuple[str, Callable[[], object]]] = [
            ("op must be one of sum", lambda: job.reduce(1, "mean")),
            ("list", lambda: job.reduce([1, 2])),
            ("integers only", lambda: job.reduce(0.5, "xor")),
            ("integers only", lambda: job.reduce(np.ones(1), "xor")),
            ("complex", lambda: job.reduce(np.array([1j]))),
            ("bool", lambda: job.reduce(np.array([True]))),
            ("byte order", lambda: job.reduce(np.ones(1, ">i4"))),
            ("must hold numbers", lambda: job.gather(np.array([None]))),
            ("mask", lambda: job.gather(np.ones(2).view(np.ma.MaskedArray))),
            ("Fraction", lambda: job.gather(Fraction(1, 3))),
            ("json", lambda: job.gather({})),
            ("`out` must", lambda: job.reduce(np.ones(2), out=np.ones(1))),
            ("root must be from 0 to 2", lambda: job.bcast(1, 3)),
            ("2 values .* 3 members", lambda: job.alltoall([1, 2])),
            ("code must", lambda: job.signal(2**32)),
            ("timeout", lambda: job.barrier(-1)),
            ("leaves out this node", lambda: job.subset([])),
            ("do not fit", lambda: job._of_vectors("gather", b"a", bytearray(2), 1, 1, 0)),
        ]
        for cause, call in bad[rank::3]:
            self.assertRaisesRegex(papers.ArgumentError, cause, call)
        self.same(job.reduce(1), 3)

    def test_a_mismatch_leaves_the_group_usable(self) -> None:
        with self.assertRaises(papers.MismatchError):
            job.reduce(np.ones(1 + rank))
        self.same(job.reduce(1), 3)

    def test_groups(self) -> None:
        with job.split(rank % 2, key=-rank) as part:
            self.assertEqual(part.gather(rank), [1] if rank == 1 else [2, 0])
            self.assertEqual(part.job_rank(part.rank), rank)
        self.assertIsNone(job.split(None))
        if rank:
            self.same(job.subset({1, 2}).reduce(rank), 3)

    def test_cells(self) -> None:
        with job.cells(3) as cells:
            self.assertEqual(sorted(job.gather(cells.fetch_add(0, 5))), [0, 5, 10])
            self.same(job.count(cells.compare_swap(1, 0, -7) == 0), 1)
            cells.fetch_op(-1, "max", rank)
            job.barrier()
            self.assertEqual([cells[at] for at in range(len(cells))], [15, -7, 2])
            job.barrier()
            cells[rank] = 2**63 - 1
            self.same(cells[rank], 2**63 - 1)
            self.assertRaises(IndexError, cells.fetch_add, 3)
            self.assertRaises(OverflowError, cells.fetch_add, 0, 2**63)
        self.assertRaisesRegex(papers.StateError, "freed", cells.fetch_add)

    def test_signals(self) -> None:
        self.assertIsNone(job.signal_poll())
        handled: list[papers.Signal] = []
        job.signal_handle(handled.append, 10, 19)
        with job.split(0) as part:
            part.signal(10 + rank, 2**64 - 1)
            if rank == 1:
                job.signal(5, 6)
            part.barrier()
        self.assertEqual(job.signal_wait()[:3], (5, 6, 1))
        job.signal_poll()
        job.signal_flush()
        job.signal_handle(None, 10, 19)
        self.assertEqual(sorted(s[:3] for s in handled), [(10 + r, 2**64 - 1, r) for r in range(3)])

    def test_clock(self) -> None:
        then = job.bcast(job.clock() + 2_000_000)
        job.sleep_until(then)
        status = job.clock_status()
        self.assertTrue(then <= status.time <= job.clock())
        self.assertGreaterEqual(status.error, 0)


unittest.main()
