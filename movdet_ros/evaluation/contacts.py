"""Scores "contact within 4 s" against the growth of the annotated boxes."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import linear_regression

from movdet_ros.core.boxes import overlaps
from movdet_ros.core.reports import TrackId, TrackReport
from movdet_ros.evaluation.mot_metrics import MATCH
from movdet_ros.evaluation.mot_sequences import MotSequence
from movdet_ros.tracking.association import assign

SOON = 4.0  # Seconds.
REACH = 0.5  # The true growth is fitted over so many seconds before and after a frame.


class ContactScore:
    """Over the tracks that match an annotated box."""

    def __init__(self, sequence: MotSequence) -> None:
        self._sequence, self._counts = sequence, Counter[tuple[bool, bool]]()
        self._log_heights: dict[TrackId, dict[int, float]] = defaultdict(dict)
        for number, boxes in sequence.truth.items() if sequence.has_identities else ():
            for name, box in boxes:
                self._log_heights[name][number] = math.log(box.h)

    def add(self, number: int, tracks: Sequence[TrackReport]) -> None:
        truth, rate = self._sequence.truth.get(number, []), self._sequence.footage.rate
        reach = max(round(REACH * rate), 1)
        pairs = assign(overlaps([box for _, box in truth], [t.box for t in tracks]), MATCH)
        for row, col in pairs.items():
            heights = self._log_heights[truth[row][0]]
            near = [n for n in range(number - reach, number + reach + 1) if n in heights]
            if len(near) > reach:
                growth = rate * linear_regression(near, [heights[n] for n in near]).slope
                said = tracks[col].time_to_contact
                self._counts[growth > 1 / SOON, said is not None and said < SOON] += 1

    def scores(self) -> dict[str, float | None]:
        hits, errors = self._counts[True, True], self._counts[True, False]
        is_defined, errors = hits + errors > 0, errors + self._counts[False, True]
        return {"contact_f1": 2 * hits / (2 * hits + errors)} if is_defined else {}
