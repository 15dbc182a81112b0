#!/bin/sh
# suite: hw
# Debian's Python is the one that sees Debian's numpy.
PYTHONPATH=hw/scripts exec /usr/bin/python3 tests/hw/misuse.py
