"""What one source says of one mover in one frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.tracking.score import ScoreModel, weight_of

MOST_DETECTIONS = 200
# Standard deviations, as shares of a box's sides. A weak candidate's box is less exact.
DETECTION_ERROR, FILTER_ERROR = 0.05, 0.04
# Another detector's scores have a scale of their own, but it has already chosen what to publish.
EXTERNAL_SCORE = 0.7


class Source(Enum):
    CANDIDATE = "our detector"
    EXTERNAL = "another detector"
    OBJECT = "a class detector"
    FILTER = "the correlation filter"
    USER = "the user"


class Measurement(NamedTuple):
    """`log_odds` is for a real mover. `error` is a share of the box's sides.

    A view `is_clear` if it shows the whole target, and nothing else.
    """

    detection: Detection
    error: float
    source: Source
    log_odds: float = 0.0
    is_clear: bool = True

    @property
    def box(self) -> Box:
        return self.detection.box

    def gain(self, interval: float) -> float:
        """What it adds to a score. A box that has moved by half its size is independent evidence,
        however soon it comes."""
        shift = math.hypot(*self.detection.velocity or (0, 0)) * interval / self.box.side
        return self.log_odds * max(weight_of(interval), min(2 * shift, 1))


def measurements_of(
    found: Sequence[Detection], source: Source, size: tuple[int, int], model: ScoreModel
) -> list[Measurement]:
    """The best ones, cut to the frame."""
    clipped = (d.at(d.box.clipped(*size)) for d in sorted(found, key=lambda d: -d.score))
    measurements = []
    for detection in [d for d in clipped if min(d.box[2:]) >= 2][:MOST_DETECTIONS]:
        score = detection.score if source is Source.CANDIDATE else EXTERNAL_SCORE
        error = DETECTION_ERROR * (EXTERNAL_SCORE / max(score, 0.01)) ** 0.5
        measurements.append(Measurement(detection, error, source, model.log_odds(score)))
    return measurements
