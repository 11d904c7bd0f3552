"""Pairs the boxes that were expected with the boxes that were found."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from movdet_ros.core.boxes import Box, overlaps


def closeness(expected: Sequence[Box], found: Sequence[Box]) -> np.ndarray:
    """IoU of the boxes grown by half, so that a narrow, quick target still meets itself."""
    return overlaps([box.grown(1.5) for box in expected], [box.grown(1.5) for box in found])


def assign(affinity: np.ndarray, least: float) -> dict[int, int]:
    """Row to column, one to one, for the largest total affinity."""
    rows, cols = linear_sum_assignment(np.where(affinity >= least, affinity, 0), maximize=True)
    return {int(r): int(c) for r, c in zip(rows, cols, strict=True) if affinity[r, c] >= least}
