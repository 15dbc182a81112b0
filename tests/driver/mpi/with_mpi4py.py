"""A node that loads libpapers (the argument) after mpi4py has started MPI, out of its sight."""

import ctypes
import sys
import time
from pathlib import Path

from mpi4py import MPI


def has_progress_thread():
    try:
        names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    except OSError:  # a thread has just ended
        return has_progress_thread()
    return "papers-mpi\n" in names


def on_finalize(*_):
    """Runs before the driver's own callback, when MPICH has already stopped locking."""
    while has_progress_thread():
        time.sleep(0.001)
    assert papers.papers_barrier(job) == 0
    print("finished")


papers = ctypes.CDLL(sys.argv[1])
job = ctypes.c_void_p()
assert papers.papers_open(ctypes.byref(job), None) == 0
assert papers.papers_size(job) == MPI.COMM_WORLD.size == 2
assert papers.papers_barrier(job) == 0
assert has_progress_thread()
MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=on_finalize), 0)
MPI.Finalize()
