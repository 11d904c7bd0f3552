"""The track score: a bounded sum of log-likelihood ratios, for "a real mover" against "none"."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path

FITTED = Path(__file__).with_name("score_model.json")
# The ratios are for measurements this many seconds apart. Closer ones are correlated.
INTERVAL, MOST_WEIGHT = 0.1, 1.5
CONFIRM_TIME = 0.075  # The default `confirm_time`, for which `confirm` is fitted.
# Above the threshold to confirm: from where a track is held when it stops, and the upper bound.
HOLD_MARGIN, CEILING_MARGIN = 1.5, 4.5
FLOOR = -1.0  # A track ends here, or is lost if it has an id.


def weight_of(interval: float) -> float:
    return min(interval / INTERVAL, MOST_WEIGHT)


@dataclass(frozen=True)
class ScoreModel:
    """These suit the detector's weights. `python -m training.track_score` searches for them."""

    neutral: float  # The detection score at which the ratio is zero.
    miss: float  # The ratio of a key frame without a detection, and the least of any.
    confirm: float  # The score from which a track is reported.

    @classmethod
    def fitted(cls) -> ScoreModel:
        return cls(**json.loads(FITTED.read_text()))

    def log_odds(self, detection_score: float) -> float:
        odds = [min(p, 0.98) / (1 - min(p, 0.98)) for p in (detection_score, self.neutral)]
        return max(math.log(max(odds[0], 1e-9) / odds[1]), self.miss)

    def threshold(self, confirm_time: float) -> float:
        return self.confirm * confirm_time / CONFIRM_TIME

    def is_proven(self, score: float) -> bool:
        return score >= self.confirm + HOLD_MARGIN

    def added(self, score: float, log_odds: float, confirm_time: float) -> float:
        return min(
            max(score + log_odds, FLOOR),
            max(self.confirm, self.threshold(confirm_time)) + CEILING_MARGIN,
        )
