"""What every correlation filter offers, and the signal helpers that they share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numba import njit
from scipy import fft

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame


class LayerView(NamedTuple):
    """One CNN layer over the search window: its channel mean and its own response."""

    activation: np.ndarray
    response: np.ndarray


@dataclass(frozen=True)
class Match:
    """A filter's best place. `layers` runs from shallow to deep, where there are any."""

    box: Box
    response: float
    layers: tuple[LayerView, ...] = ()


class Filter(Protocol):
    """An appearance model. It holds no position, so that callers can search and learn anywhere."""

    def init(self, frame: Frame, box: Box) -> None: ...

    def window(self, box: Box) -> Box:
        """The area that `locate` looks at."""

    def locate(self, frame: Frame, box: Box) -> Match:
        """The best match around `box`. Changes nothing that was learnt."""

    def learn(self, frame: Frame, box: Box) -> None: ...


def cell_grid(window: Box, cell: int, fewest: int, most: int) -> tuple[int, int]:
    """Rows and columns for a window: near its own resolution, bounded, and quick to transform."""
    cells = window.area / cell**2
    zoom = math.sqrt(min(max(cells, fewest), most) / cells) / cell
    rows, cols = (
        fft.next_fast_len(min(max(round(side * zoom), 6), 128)) for side in (window.h, window.w)
    )
    return rows, cols


def signed_offsets(count: int) -> np.ndarray:
    """0, 1, ..., -2, -1: the shift, or the frequency, that each index of a DFT stands for."""
    return fft.fftfreq(count, 1 / count)


@lru_cache(maxsize=64)
def hann(rows: int, cols: int) -> np.ndarray:
    """A window (rows, cols, 1) whose zeros lie just outside the map."""
    window = np.outer(np.hanning(rows + 2)[1:-1], np.hanning(cols + 2)[1:-1])
    return window.astype(np.float32)[..., None]


def gaussian_label(rows: int, cols: int, sigma: float) -> np.ndarray:
    """The wanted response, 1 at zero shift."""
    squares = signed_offsets(rows)[:, None] ** 2 + signed_offsets(cols) ** 2
    return np.exp(-0.5 * squares / sigma**2).astype(np.float32)


def spectrum(maps: np.ndarray) -> np.ndarray:
    return fft.rfft2(maps, axes=(0, 1))


@njit(cache=True, nogil=True, fastmath=True)
def energy(values: np.ndarray) -> float:
    """The sum of squares. BLAS would round it by the size of its pool, and tracks with it."""
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i] * values[i]
    return float(total)


def parabola_top(before: float, at: float, after: float) -> float:
    """Where a parabola through three equally spaced values peaks, from the middle one."""
    bend = 2 * at - before - after
    return float(0.5 * (after - before) / bend) if bend > 1e-12 else 0.0


def peak_match(response: np.ndarray, box: Box, window: Box) -> Match:
    """The box moved to the peak of a cyclic response that spans the window."""
    rows, cols = response.shape
    row, col = divmod(int(response.argmax()), cols)
    top = float(response[row, col])
    dy = row + parabola_top(response[row - 1, col], top, response[(row + 1) % rows, col])
    dx = col + parabola_top(response[row, col - 1], top, response[row, (col + 1) % cols])
    dy, dx = (dy / rows + 0.5) % 1 - 0.5, (dx / cols + 0.5) % 1 - 0.5
    return Match(box.shifted(dx * window.w, dy * window.h), top)


def is_near(box: Box, searched: Box, window: Box, reach: float = 0.12) -> bool:
    """Whether features taken around `searched` can be shifted to stand for those around `box`."""
    dx, dy = box.centre[0] - searched.centre[0], box.centre[1] - searched.centre[1]
    resized = max(abs(box.w / searched.w - 1), abs(box.h / searched.h - 1))
    return max(abs(dx) / window.w, abs(dy) / window.h) < reach and resized < 0.06


def shift_phase(grid: tuple[int, int], dx: float, dy: float) -> np.ndarray:
    """The factor that moves the origin of a half spectrum by these shares of its window."""
    down, across = _frequencies(*grid)
    phase = np.exp(2j * np.pi * dy * down) * np.exp(2j * np.pi * dx * across)
    return phase.astype(np.complex64)


@lru_cache(maxsize=64)
def _frequencies(rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    return signed_offsets(rows)[:, None], np.arange(cols // 2 + 1.0)
