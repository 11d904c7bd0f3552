"""OTB's success and precision curves, and how far a tracker's states can be believed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Box

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51)


@dataclass(frozen=True)
class Curves:
    success: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, found: Sequence[Box | None], truth: Sequence[Box | None]) -> Curves:
        """A missing box is a miss. Frames without the target do not count."""
        pairs = [(box, true) for box, true in zip(found, truth, strict=True) if true]
        overlap = np.array([box.iou(true) if box else 0.0 for box, true in pairs])
        error = np.array([math.dist(b.centre, t.centre) if b else math.inf for b, t in pairs])
        return cls(
            (np.minimum(overlap, 1)[:, None] > OVERLAP_THRESHOLDS).mean(axis=0),
            (error[:, None] <= PIXEL_THRESHOLDS).mean(axis=0),
        )

    @classmethod
    def mean(cls, curves: Sequence[Curves]) -> Curves:
        return cls(
            np.mean([c.success for c in curves], axis=0),
            np.mean([c.precision for c in curves], axis=0),
        )

    @property
    def auc(self) -> float:
        return float(self.success.mean())

    def summary(self, pixels: int) -> dict[str, float]:
        return {"auc": self.auc, f"precision{pixels}": float(self.precision[pixels])}


def long_term_f1(found: Sequence[Box | None], truth: Sequence[Box | None]) -> float:
    """A box is right at an IoU of 0.3, and false where the target is out of sight."""
    hits = sum(bool(b and t and b.iou(t) >= 0.3) for b, t in zip(found, truth, strict=True))
    return 2 * hits / sum(map(bool, [*found, *truth]))


STATE_COLUMNS = {"wrongly_tracking": "Wrongly tracking", "rightly_tracking": "Rightly tracking"}


def state_scores(frames: Iterable[tuple[float, str]]) -> dict[str, float | None]:
    """From each frame's IoU and state: of those that say `tracking`, the share under an IoU of
    0.1, and of those above 0.5, the share that say `tracking`."""
    table = np.array([(overlap, state == "tracking") for overlap, state in frames]).reshape(-1, 2)
    shares = table[table[:, 1] > 0, 0] < 0.1, table[table[:, 0] > 0.5, 1]
    return {
        name: float(s.mean()) if s.size else None
        for name, s in zip(STATE_COLUMNS, shares, strict=True)
    }
