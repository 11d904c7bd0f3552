"""Scores of a stream of tracks, from py-motmetrics. A match is an IoU of 0.5."""

from __future__ import annotations

import itertools
import statistics

import motmetrics
import numpy as np

from movdet_ros.core.boxes import overlaps
from movdet_ros.evaluation.mot_sequences import Labelled, MotSequence
from movdet_ros.tracking.association import assign

MATCH = 0.5
COUNTS = ["num_detections", "num_objects", "num_predictions"]


def score_stream(sequence: MotSequence, frames: list[Labelled]) -> dict[str, float | None]:
    """A false alarm is a track that never matches anything. None marks what cannot be measured."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    identified, anonymous = sequence.has_identities, itertools.count()
    reported: set[int] = set()
    matched: set[int] = set()
    entered: dict[int, int] = {}
    delays: dict[int, float] = {}
    for number, tracks in enumerate(frames, 1):
        truth = sequence.truth.get(number, [])
        known = [box for _, box in truth] + sequence.ignored.get(number, [])
        overlap = overlaps(known, [box for _, box in tracks])
        excused = {col for row, col in assign(overlap, MATCH).items() if row >= len(truth)}
        kept = [col for col in range(len(tracks)) if col not in excused]
        overlap, names = overlap[: len(truth), kept], [tracks[col][0] for col in kept]
        objects = [name if identified else next(anonymous) for name, _ in truth]
        accumulator.update(objects, names, np.where(overlap >= MATCH, 1 - overlap, np.nan))
        reported.update(names)
        for name in objects:
            entered.setdefault(name, number)
        for row, col in assign(overlap, MATCH).items():
            matched.add(names[col])
            delays.setdefault(
                objects[row], (number - entered[objects[row]]) / sequence.footage.rate
            )
    wanted = COUNTS + ["idf1", "num_switches"] * identified
    totals = motmetrics.metrics.create().compute(
        accumulator, metrics=wanted, return_dataframe=False
    )
    hits, objects_seen, predictions = (float(totals[name]) for name in COUNTS)
    return {
        "f1": 2 * hits / (objects_seen + predictions) if sequence.truth else None,
        "idf1": float(totals["idf1"]) if identified else None,
        "switches": int(totals["num_switches"]) if identified else None,
        "false_alarms_per_minute": len(reported - matched)
        * 60
        * sequence.footage.rate
        / len(frames),
        "frames_with_a_track": sum(map(bool, frames)) / len(frames),
        "median_delay": statistics.median(delays.values()) if identified and delays else None,
    }
