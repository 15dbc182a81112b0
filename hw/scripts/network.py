"""A DC network of resistors, diodes and outputs, solved for every state of its outputs at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from circuit import Array

LEAK_SIEMENS = 1e-9  # gives a floating node a voltage
ROUNDS = 50


@dataclass(frozen=True)
class Branch:
    """It carries (V(start) - V(end) - drop) / ohms, from start to end."""

    start: str
    end: str
    ohms: float
    drop: float = 0
    one_way: bool = False
    only_if: tuple[str, bool] | None = None  # a signal, and its level
    meter: str = ""


def peak_currents_ma(branches: list[Branch]) -> dict[str, float]:
    """For each meter, the most that any of its branches carries in any state."""
    signals = sorted({b.only_if[0] for b in branches if b.only_if})
    states = np.arange(2 ** len(signals))
    present = np.ones((len(states), len(branches)), dtype=bool)
    for i, branch in enumerate(branches):
        if branch.only_if:
            signal, level = branch.only_if
            present[:, i] = (states >> signals.index(signal) & 1) == level
    peaks = np.abs(solve(branches, present)).max(axis=0) * 1000
    return {
        meter: max(float(ma) for b, ma in zip(branches, peaks, strict=True) if b.meter == meter)
        for meter in {b.meter for b in branches if b.meter}
    }


def totals(places: NDArray[np.intp], values: Array, size: int) -> Array:
    """For each state, the sum of the branches' values at each place."""
    flat = (np.arange(len(values))[:, None] * size + places).ravel()
    sums = np.bincount(flat, values.ravel(), len(values) * size)
    return np.asarray(sums, dtype=np.float64).reshape(-1, size)


def solve(branches: list[Branch], present: NDArray[np.bool_]) -> Array:
    """Nodal analysis, repeated until each diode conducts just if it is forward biased."""
    ohms, drops = np.array([(b.ohms, b.drop) for b in branches]).T
    two_way = np.array([not b.one_way for b in branches])
    nodes, numbers = np.unique([[b.start, b.end] for b in branches], return_inverse=True)
    starts, ends = numbers.reshape(-1, 2).T
    size = len(nodes)
    leaks = np.array([1] + [LEAK_SIEMENS] * (size - 1))  # the first node is the reference
    conducts = present & two_way
    for _ in range(ROUNDS):
        siemens = conducts / ohms
        mutual = totals(starts * size + ends, siemens, size * size).reshape(-1, size, size)
        own = totals(starts, siemens, size) + totals(ends, siemens, size) + leaks
        matrix = -(mutual + mutual.transpose(0, 2, 1))
        matrix[:, range(size), range(size)] += own
        fed = totals(starts, siemens * drops, size) - totals(ends, siemens * drops, size)
        volts = np.linalg.solve(matrix, fed[:, :, None])[:, :, 0]
        across = volts[:, starts] - volts[:, ends] - drops
        # A diode at its very threshold stays as it is, or rounding would flip it for ever.
        following = present & (two_way | (across > np.where(conducts, -1e-6, 1e-6)))
        if (following == conducts).all():
            return np.asarray(siemens * across)
        conducts = following
    raise RuntimeError("the network's diodes do not settle")
