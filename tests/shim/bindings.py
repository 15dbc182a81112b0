"""Collectives and Fetch&Add from mpi4py, which asks for MPI_THREAD_MULTIPLE."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
assert MPI.Query_thread() == MPI.THREAD_MULTIPLE

backwards = world.Split(0, -rank)
backwards.Ibarrier().Wait()
world.Barrier()

total = array("d", [rank + 0.5])
world.Allreduce(MPI.IN_PLACE, total)
assert total[0] == size * size / 2

everyone = array("i", [0] * size)
backwards.Allgather(array("i", [rank]), everyone)
assert list(everyone) == list(reversed(range(size)))
assert world.bcast({"from": rank}, root=1) == {"from": 1}

counts = list(range(1, size + 1))
runs = array("i", [0] * sum(counts))
world.Allgatherv(array("i", [rank] * counts[rank]), [runs, counts])
assert list(runs) == [each for each in range(size) for _ in range(counts[each])]


def append_digit(left: memoryview, right: memoryview, _: MPI.Datatype) -> None:
    memoryview(right).cast("i")[0] += 10 * memoryview(left).cast("i")[0]


digits = array("i", [rank + 1])
appending = MPI.Op.Create(append_digit, commute=False)
MPI.Request.Waitall([world.Iallreduce(MPI.IN_PLACE, digits, appending)])
assert str(digits[0]) == "123456789"[:size]

info = MPI.Info.Create()
info.Set("papers_atomics", "true")
ticket = array("q", [-1])
window = MPI.Win.Allocate(ticket.itemsize, ticket.itemsize, info, world)
memoryview(window.tomemory()).cast("q")[0] = 0
window.Fence(MPI.MODE_NOSUCCEED)
assert window.model == MPI.WIN_SEPARATE
window.Lock(0, MPI.LOCK_SHARED)
window.Fetch_and_op(array("q", [1]), ticket, 0)
window.Unlock(0)
window.Free()
assert sorted(world.allgather(ticket[0])) == list(range(size))
