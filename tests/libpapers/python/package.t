#!/bin/bash
# The Python package, as `make python` leaves it.
. tests/tap.sh

export PYTHONPATH=$BUILD/python PYTHONDONTWRITEBYTECODE=1
python=/usr/bin/python3
here=tests/libpapers/python

expect "every call gives the right result" 0 '^OK' papers run -n 3 $python -X dev $here/results.py
expect "faults, Ctrl-C, threads, forks and closed handles" 0 '^OK' $python -X dev $here/hazards.py

cat >"$scratch/plain.py" <<'END'
import sys, papers
with papers.open() as job:
    if job.rank == 0:
        import numpy
    else:
        sys.modules["numpy"] = None
    got = job.bcast(numpy.eye(2) if job.rank == 0 else None)
    print(type(got).__name__, got.tolist(), job.emulated)
END
expect "a node without NumPy gets a memoryview, on the emulated box too" 0 \
    '^memoryview \[\[1.0, 0.0\], \[0.0, 1.0\]\] True' \
    $python -m papers run --box emu -n 2 $python "$scratch/plain.py"

done_testing
