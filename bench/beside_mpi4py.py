"""Times papers beside mpi4py, in turns, in the same processes. Fails if a ratio is above a half."""

import statistics
import sys
import time
from array import array
from collections.abc import Callable

from mpi4py import MPI

import papers

CALLS = 5000
TURNS = 41
TARGET = 0.5

world = MPI.COMM_WORLD
job = papers.open()
BASE = job.size * (job.size - 1) // 2


def papers_barrier() -> None:
    for _ in range(CALLS):
        job.barrier()


def mpi_barrier() -> None:
    for _ in range(CALLS):
        world.Barrier()


def sums(add: Callable[..., float], op: object, step: float) -> Callable[[], None]:
    def loop() -> None:
        rank, size = job.rank, job.size
        for call in range(CALLS):
            assert add(call * step + rank, op) == call * step * size + BASE

    return loop


def mpi_buffer_sums() -> None:
    rank, size, add, op = job.rank, job.size, world.Allreduce, MPI.SUM
    mine, total = array("d", [0]), array("d", [0])
    for call in range(CALLS):
        mine[0] = call * 0.5 + rank
        add(mine, total, op)
        assert total[0] == call * 0.5 * size + BASE


def microseconds(loop: Callable[[], None]) -> float:
    job.barrier()
    began = time.perf_counter()
    loop()
    return job.reduce(time.perf_counter() - began, "max") / CALLS * 1e6


ROWS = {
    "barrier, Barrier": (papers_barrier, mpi_barrier),
    "int sum, allreduce": (sums(job.reduce, "sum", 1), sums(world.allreduce, MPI.SUM, 1)),
    "float sum, allreduce": (sums(job.reduce, "sum", 0.5), sums(world.allreduce, MPI.SUM, 0.5)),
    "float sum, Allreduce": (sums(job.reduce, "sum", 0.5), mpi_buffer_sums),
}

lines = [
    f"{job.size} nodes on {job.box}, beside {MPI.Get_library_version().split(',')[0]} (measured)",
    f"{'median us a call':22} papers  mpi4py   ratio",
]
missed = False
for name, loops in ROWS.items():
    turns = [[microseconds(loop) for loop in loops] for _ in range(TURNS)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    ratio = statistics.median(one / other for one, other in turns)
    missed |= ratio > TARGET
    lines.append(f"{name:22} {ours:6.2f}  {theirs:6.2f}  {ratio:6.2f}")
if job.rank == 0:
    print(*lines, f"The target, {TARGET} or less, is {'missed' if missed else 'met'}.", sep="\n")
job.close()
sys.exit(missed)
