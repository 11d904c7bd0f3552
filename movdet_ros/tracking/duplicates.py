"""Finds second tracks of one mover, which take turns at its detections and so both live on."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from movdet_ros.core.boxes import overlaps
from movdet_ros.tracking.association import SAME_TARGET
from movdet_ros.tracking.track import Track

DUPLICATE_SECONDS = 1.5  # Walkers who cross share a box for less.
DECAY = 0.25  # The weight of time apart. It is low, since a duplicate is often lost for a moment.


class Duplicates:
    def __init__(self) -> None:
        self._shared: dict[tuple[Track, Track], float] = {}

    def found(
        self, tracks: Sequence[Track], detected: Collection[Track], interval: float
    ) -> set[Track]:
        """The younger of two that have long shared one place, one appearance and one detection.

        Call it for each key frame. `tracks` come oldest first.
        """
        numbered = [t for t in tracks if t.id is not None and not (t.chosen or t.recognition)]
        boxes, before = [track.box for track in numbered], self._shared
        self._shared = {
            p: rest for p, time in before.items() if (rest := time - DECAY * interval) > 0
        }
        for first, second in np.argwhere(np.triu(overlaps(boxes, boxes) > SAME_TARGET, 1)):
            older, younger = pair = numbered[first], numbered[second]
            is_alike = older.appearance.log_odds(younger.appearance.recent) > 0
            if is_alike and (older in detected) != (younger in detected):
                self._shared[pair] = before.get(pair, 0) + interval
        return {younger for (_, younger), time in self._shared.items() if time > DUPLICATE_SECONDS}
