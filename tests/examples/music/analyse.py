"""Measures 16-bit stereo recordings, sharing no code with what made them.

analyse.py waveform A B    how far A's samples are from B's, in dB of B
analyse.py spectrum A B    the same of their spectrograms, which forgives a millisecond
analyse.py spans A FROM:TO...    for each span of ms: the left and right levels, and the pitch
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE = 44100
WINDOW = 4096
BLOCK = 64  # FluidSynth's own player may start this many frames late

Samples = NDArray[np.float64]


def read(path: str) -> Samples:
    data = Path(path).read_bytes()
    frames = np.frombuffer(data[data.index(b"data") + 8 :], "<i2").reshape(-1, 2)
    return frames.T.astype(np.float64)


def spectrogram(sound: Samples) -> Samples:
    windows = np.lib.stride_tricks.sliding_window_view(sound, WINDOW, axis=1)[:, :: WINDOW // 2]
    return np.asarray(np.abs(np.fft.rfft(windows * np.hanning(WINDOW))), np.float64)


def difference(kind: str, ours: Samples, theirs: Samples) -> float:
    """They are compared for as long as `theirs` lasts."""
    frames = theirs.shape[1]
    ours = np.pad(ours, ((0, 0), (0, frames)))[:, :frames]
    if kind == "spectrum":
        ours, theirs = spectrogram(ours), spectrogram(theirs)
    return float(10 * np.log10(np.sum((ours - theirs) ** 2) / np.sum(theirs**2) + 1e-20))


def describe(sound: Samples, span: str) -> str:
    first, last = (int(ms) * RATE // 1000 for ms in span.split(":"))
    part = sound[:, first:last]
    left, right = np.sqrt(np.mean(part**2, axis=1))
    hertz = np.argmax(np.abs(np.fft.rfft(part.sum(axis=0) * np.hanning(last - first), RATE)))
    return f"{left:.0f} {right:.0f} {hertz}"


if sys.argv[1] == "spans":
    print("\n".join(describe(read(sys.argv[2]), span) for span in sys.argv[3:]))
else:
    a, b = read(sys.argv[2]), read(sys.argv[3])
    print(f"{min(difference(sys.argv[1], a, b[:, lag:]) for lag in (0, BLOCK)):.1f}")
