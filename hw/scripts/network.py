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


def solve(branches: list[Branch], present: NDArray[np.bool_]) -> Array:
    """Nodal analysis, repeated until each diode conducts just if it is forward biased."""
    ohms, drops = np.array([(b.ohms, b.drop) for b in branches]).T
    two_way = np.array([not b.one_way for b in branches])
    nodes, numbers = np.unique([[b.start, b.end] for b in branches], return_inverse=True)
    starts, ends = numbers.reshape(-1, 2).T
    leaks = np.eye(len(nodes)) * LEAK_SIEMENS
    leaks[0, 0] = 1
    conducts = present & two_way
    for _ in range(ROUNDS):
        siemens = conducts / ohms
        matrix = np.repeat(leaks[None], len(present), axis=0)
        fed = np.zeros(matrix.shape[:2])
        for near, far, sign in ((starts, ends, 1), (ends, starts, -1)):
            np.add.at(matrix, (slice(None), near, near), siemens)
            np.add.at(matrix, (slice(None), near, far), -siemens)
            np.add.at(fed, (slice(None), near), sign * siemens * drops)
        volts = np.linalg.solve(matrix, fed[:, :, None])[:, :, 0]
        across = volts[:, starts] - volts[:, ends] - drops
        # A diode at its very threshold stays as it is, or rounding would flip it for ever.
        following = present & (two_way | (across > np.where(conducts, -1e-6, 1e-6)))
        if (following == conducts).all():
            return np.asarray(siemens * across)
        conducts = following
    raise RuntimeError("the network's diodes do not settle")
