"""Faults, Ctrl-C, threads, forks and closed handles. It starts the other node itself."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import papers

IDLE = "sys.stdin.read()"


def python(code: str) -> subprocess.Popen[bytes]:
    program = f"import os, papers, sys, threading, time\n{code}"
    return subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE)


@contextlib.contextmanager
def beside(code: str) -> Iterator[papers.Group]:
    """Rank 0 of a job whose rank 1 runs the code."""
    name = f"hazards-{os.getpid()}-{time.monotonic_ns()}"
    with (
        python(f"job = papers.open(job={name!r}, rank=1, size=2)\n{code}"),
        papers.open(job=name, rank=0, size=2, timeout=20) as job,
    ):
        yield job


@contextlib.contextmanager
def soon(action: Callable[[], object]) -> Iterator[None]:
    """Another thread acts, which it can only while this one has let go of the GIL."""
    timer = threading.Timer(0.03, action)
    timer.start()
    yield
    timer.join()


def ctrl_c() -> None:
    os.kill(os.getpid(), signal.SIGINT)


class Hazards(unittest.TestCase):
    def test_a_death_names_the_node_and_the_rest_go_on(self) -> None:
        with beside("os._exit(1)") as job:
            with self.assertRaisesRegex(papers.NodeDiedError, "rank 1") as caught:
                job.gather(b"abc")
            self.assertEqual(caught.exception.ranks, (1,))
            self.assertEqual((job.status(0), job.status(1)), ("alive", "dead"))
            self.assertEqual(job.subset([0]).reduce(4), 4)

    def test_a_program_that_ends_has_left(self) -> None:
        with beside("") as job:
            self.assertRaisesRegex(papers.NodeLeftError, "rank 1", job.barrier)

    def test_a_barrier_outlasts_its_timeout(self) -> None:
        with beside("job.signal_wait(); job.barrier(); job.reduce(1)") as job:
            with self.assertRaises(papers.TimeoutError) as caught:
                job.barrier(timeout=0.01)
            self.assertEqual(caught.exception.ranks, (1,))
            job.signal(0)
            job.barrier()
            self.assertEqual(job.reduce(1), 2)
            self.assertRaises(papers.Error, job.barrier)

    def test_ctrl_c_ends_every_wait(self) -> None:
        waits: list[Callable[[papers.Group], object]] = [
            lambda job: job.barrier(),
            lambda job: job.reduce(1),
            lambda job: job.bcast(root=1),
            lambda job: job.cells(),
            lambda job: job.signal_wait(),
            lambda job: job.sleep_until(job.clock() + 30 * 10**9),
            lambda job: papers.open(job=f"nobody-{os.getpid()}", rank=0, size=2, timeout=20),
        ]
        for wait in waits:
            with beside(IDLE) as job, self.assertRaises(KeyboardInterrupt) as caught, soon(ctrl_c):
                wait(job)
            self.assertIsNone(caught.exception.__context__)

    def test_ctrl_c_ends_another_threads_wait(self) -> None:
        with beside(IDLE) as job, ThreadPoolExecutor() as pool:
            waiting = pool.submit(job.barrier)
            while not waiting.done():  # a press counts only once the wait has begun
                with contextlib.suppress(KeyboardInterrupt):
                    ctrl_c()
                    time.sleep(20)
                time.sleep(0.05)
            self.assertIsInstance(waiting.exception(), papers.CancelledError)

    def test_other_signal_handlers_run_during_a_wait(self) -> None:
        with beside("job.signal_wait(); job.barrier()") as job:
            signal.signal(signal.SIGUSR1, lambda *_: job.signal(0))
            with soon(lambda: os.kill(os.getpid(), signal.SIGUSR1)):
                job.barrier()
            self.assertIsNotNone(job.signal_poll())

    def test_close_and_interrupt_end_another_threads_wait(self) -> None:
        with beside(IDLE) as job:
            with soon(papers.interrupt):
                self.assertRaises(papers.CancelledError, job.signal_wait)
            with soon(job.close):
                self.assertRaisesRegex(papers.Error, "closed", job.reduce, 1)

    def test_one_collective_call_at_a_time(self) -> None:
        with beside("job.signal_wait(); job.gather('b')") as job, ThreadPoolExecutor() as pool:

            def gather() -> object:
                try:
                    return job.gather("a")
                except papers.StateError:
                    job.signal(0)
                    return "refused"

            results = [future.result() for future in [pool.submit(gather), pool.submit(gather)]]
            self.assertCountEqual(results, ["refused", ["a", "b"]])

    def test_threads_share_cells_and_handlers(self) -> None:
        with papers.open() as job, ThreadPoolExecutor(4) as pool:
            cells = job.cells()
            job.signal_handle(lambda _: cells.fetch_add(), 1)

            def work(part: papers.Group) -> None:
                for _ in range(300):
                    part.signal(1)
                    part.barrier()
                    part.signal_poll()

            list(pool.map(work, [job.split(0) for _ in range(4)]))
            job.signal_poll()
            self.assertEqual(cells[0], 1200)

    def test_a_handler_may_raise_or_close(self) -> None:
        with papers.open() as job:
            job.signal_handle(lambda signal: 1 / signal.value, 1)
            job.signal_handle(lambda _: job.barrier(), 2)
            job.signal_handle(lambda _: job.close(), 3)
            for code, error in enumerate((ZeroDivisionError, papers.StateError, papers.Error), 1):
                with self.assertRaises(error):
                    job.signal(code)
                    job.signal_wait()
            self.assertTrue(job.closed)

    def test_use_after_close(self) -> None:
        with papers.open() as job:
            cells, part = job.cells(), job.split(0)
        job.close()
        cells.free()
        calls: list[Callable[[], object]] = [job.barrier, job.clock, job.signal_poll, job.cells]
        calls += [cells.fetch_add, lambda: job.gather(1), lambda: job.box]
        for call in calls:
            self.assertRaisesRegex(papers.StateError, "closed", call)
        self.assertEqual(part.reduce(2), 2)
        self.assertRaises(TypeError, papers.Group)

    def test_a_forked_child_is_not_a_node(self) -> None:
        with beside("job.reduce(1)") as job:
            child = os.fork()
            if child == 0:
                try:
                    self.assertRaisesRegex(papers.StateError, "forked", job.barrier)
                    job.close()
                    os._exit(papers.open().reduce(7))
                finally:
                    os._exit(1)
            self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 7)
            self.assertEqual(job.reduce(1), 2)

    def test_exit_with_a_thread_waiting(self) -> None:
        with python(
            "threading.Thread(target=papers.open().signal_wait, daemon=True).start()\n"
            "time.sleep(0.03)"
        ) as program:
            self.assertEqual(program.wait(), 0)

    def test_bad_settings(self) -> None:
        self.assertRaisesRegex(papers.ConfigError, "drawer", papers.open, "drawer")
        self.assertRaisesRegex(papers.ArgumentError, "size", papers.open, size=0)


signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
unittest.main()
