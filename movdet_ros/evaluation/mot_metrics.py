"""Scores of a stream of tracks, from py-motmetrics and TrackEval. A match is an IoU of 0.5."""

from __future__ import annotations

import importlib.util
import itertools
import statistics

import motmetrics
import numpy as np

from movdet_ros.core.boxes import overlaps, shares_inside
from movdet_ros.core.reports import TrackId
from movdet_ros.evaluation.mot_sequences import Labelled, MotSequence
from movdet_ros.tracking.association import assign

MATCH = 0.5
Matching = tuple[list[TrackId], list[TrackId], np.ndarray]  # One frame's ids and overlaps.


def score_stream(sequence: MotSequence, frames: list[Labelled]) -> dict[str, float | None]:
    """A false alarm is a track that never matches anything. None marks what cannot be measured."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    identified, anonymous = sequence.has_identities, itertools.count()
    reported: set[TrackId] = set()
    matched: set[TrackId] = set()
    entered: dict[TrackId, int] = {}
    delays: dict[TrackId, float] = {}
    matchings: list[Matching] = []
    for number, tracks in enumerate(frames, 1):
        truth, (names, overlap) = sequence.truth.get(number, []), _counted(sequence, number, tracks)
        objects = [name if identified else next(anonymous) for name, _ in truth]
        accumulator.update(objects, names, np.where(overlap >= MATCH, 1 - overlap, np.nan))
        matchings.append((objects, names, overlap))
        reported.update(names)
        for name in objects:
            entered.setdefault(name, number)
        for row, col in assign(overlap, MATCH).items():
            matched.add(names[col])
            delays.setdefault(
                objects[row], (number - entered[objects[row]]) / sequence.footage.rate
            )
    totals = (
        motmetrics.metrics.create().compute(
            accumulator, metrics=["idf1", "num_switches"], return_dataframe=False
        )
        if identified
        else {}
    )
    return {
        "f1": f1_score(sequence, frames) if sequence.truth else None,
        "idf1": float(totals["idf1"]) if identified else None,
        "hota": _hota(matchings) if identified else None,
        "switches": int(totals["num_switches"]) if identified else None,
        "false_alarms_per_minute": len(reported - matched)
        * 60
        * sequence.footage.rate
        / len(frames),
        "frames_with_a_track": sum(map(bool, frames)) / len(frames),
        "median_delay": statistics.median(delays.values()) if identified and delays else None,
    }


def f1_score(sequence: MotSequence, frames: list[Labelled]) -> float:
    hits = boxes = 0
    for number, tracks in enumerate(frames, 1):
        overlap = _counted(sequence, number, tracks)[1]
        hits, boxes = hits + len(assign(overlap, MATCH)), boxes + sum(overlap.shape)
    return 2 * hits / max(boxes, 1)


def _counted(
    sequence: MotSequence, number: int, tracks: Labelled
) -> tuple[list[TrackId], np.ndarray]:
    """The tracks' ids and their overlaps with the truth. A box that matches nothing and lies more
    than half inside a region to ignore does not count."""
    boxes = [box for _, box in tracks]
    overlap = overlaps([box for _, box in sequence.truth.get(number, [])], boxes)
    excused = (shares_inside(boxes, sequence.ignored.get(number, [])) > 0.5).any(axis=1)
    hit = assign(overlap, MATCH).values()
    kept = [col for col in range(len(tracks)) if col in hit or not excused[col]]
    return [tracks[col][0] for col in kept], overlap[:, kept]


def _hota(frames: list[Matching]) -> float | None:
    """None without TrackEval, which cannot be a requirement: it asks for NumPy 2."""
    if not importlib.util.find_spec("trackeval"):
        return None
    from trackeval.metrics import HOTA

    data: dict[str, object] = {"similarity_scores": [overlap for _, _, overlap in frames]}
    for side, kind in enumerate(("gt", "tracker")):
        names = [name for frame in frames for name in frame[side]]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        data[f"{kind}_ids"] = [np.array([numbers[n] for n in frame[side]], int) for frame in frames]
        data[f"num_{kind}_ids"], data[f"num_{kind}_dets"] = len(numbers), len(names)
    return float(HOTA().eval_sequence(data)["HOTA"].mean())
