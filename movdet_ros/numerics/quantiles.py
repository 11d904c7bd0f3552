"""Quantiles of small arrays. On those, NumPy's own spend most of their time on checks."""

from __future__ import annotations

import numpy as np


def quantile(values: np.ndarray, share: float) -> float:
    """The value with this share of the others below it, and 0 if there are none."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank]) if values.size else 0.0


def median(values: np.ndarray) -> float:
    return quantile(values, 0.5)


def medians(vectors: np.ndarray) -> np.ndarray:
    """One for each index of the last axis."""
    return np.array([median(vectors[..., axis]) for axis in range(vectors.shape[-1])])
