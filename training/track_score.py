"""`python -m training.track_score`: fits the track score to the detector's present weights.

It takes every second annotated sequence of each folder, so that the others can confirm the result.
"""

from __future__ import annotations

import argparse
import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from movdet_ros.api import create_detector
from movdet_ros.core.boxes import Detection
from movdet_ros.core.clock import StreamClock
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.evaluation.mot_metrics import f1_score
from movdet_ros.evaluation.mot_sequences import (
    Labelled,
    MotSequence,
    find_mot_sequences,
    find_still_clips,
)
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.working_image import WorkingImage
from movdet_ros.outputs.files import write_text
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.score import FITTED, ScoreModel

SEARCH_SPACE = {
    "neutral": (0.1, 0.14, 0.18, 0.22, 0.27, 0.33, 0.4, 0.5),
    "confirm": (1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0),
    "miss": (-0.6, -0.9, -1.2, -1.8, -2.5),
}
LEAST_GAIN = 0.005  # Of mean F1. Less is noise, along which the search would wander far.
START = ScoreModel(neutral=0.27, miss=-1.2, confirm=2.5)
# The shares of frames with a false track that are allowed: in the mean, and on any clip. They are
# low, since clips that were not fitted to will have more.
FALSE_MEAN, FALSE_MOST = 0.005, 0.025
# Only one track gets a correlation filter. The others are the same without, until they stop.
SETTINGS = ManagerSettings(single_target=True)


class Recording(NamedTuple):
    sequence: MotSequence
    frames: list[tuple[EgoMotion, list[Detection] | None]]


def record(sequence: MotSequence) -> Recording:
    detector, clock, frames = create_detector(), StreamClock(), []
    for shot in tqdm(sequence.footage.shots(), sequence.name, leave=False):
        seconds = clock.tick(shot.seconds, Frame(shot.image).size).seconds
        candidates = detector.analyse(Observation(Frame(shot.image), seconds)).candidates
        # Without the maps that the detector made, which would fill the memory.
        motion = detector.ego_motion.latest
        bare = WorkingImage(Observation(Frame(shot.image), seconds), motion.now.size)
        frames.append((replace(motion, now=bare, step=None), candidates))
    return Recording(sequence, frames)


def tracks_of(recording: Recording, model: ScoreModel) -> list[Labelled]:
    manager = TrackManager(SETTINGS, model)
    results = (manager.step(*frame) for frame in recording.frames)
    return [[(t.id, t.box) for t in result.tracks + result.others] for result in results]


def fit(sets: Sequence[Sequence[Recording]], still: Sequence[Recording]) -> ScoreModel:
    """By steps to a better neighbour in the search space, along one axis or two."""

    @cache
    def merit(model: ScoreModel) -> float:
        scores = [[f1_score(r.sequence, tracks_of(r, model)) for r in clips] for clips in sets]
        false = [statistics.mean(map(bool, tracks_of(r, model))) for r in still] or [0]
        excess = max(statistics.mean(false) - FALSE_MEAN, 0) + max(max(false) - FALSE_MOST, 0)
        means = ", ".join(f"{statistics.mean(each):.3f}" for each in scores)
        print(f"{model}: F1 {means}; false {statistics.mean(false):.3f}, {max(false):.3f}")
        return statistics.mean(score for each in scores for score in each) - excess

    best = START
    while merit(rival := max(_neighbours(best), key=merit)) > merit(best) + LEAST_GAIN:
        best = rival
    return best


def _neighbours(model: ScoreModel) -> list[ScoreModel]:
    def stepped(**steps: int) -> ScoreModel:
        changes = {}
        for name, step in steps.items():
            values = SEARCH_SPACE[name]
            index = values.index(getattr(model, name)) + step
            changes[name] = values[min(max(index, 0), len(values) - 1)]
        return replace(model, **changes)

    along = [stepped(**{name: step}) for name in SEARCH_SPACE for step in (-1, 1)]
    return along + [stepped(neutral=step, confirm=-step) for step in (-1, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.track_score", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of MOTChallenge sequences")
    parser.add_argument("--still", type=Path, required=True, help="clips in which nothing moves")
    parser.add_argument("--out", type=Path, default=FITTED, help="default: the package's own")
    options = parser.parse_args()
    sets = [list(map(record, find_mot_sequences(folder)[::2])) for folder in options.folders]
    model = fit(sets, list(map(record, find_still_clips(options.still))))
    write_text(options.out, json.dumps(asdict(model)) + "\n")
    print(f"Wrote {model} to {options.out}")


if __name__ == "__main__":
    main()
