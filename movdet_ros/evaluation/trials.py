"""Stops and hidings, staged on annotated video: real clips have too few of either."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.reports import TrackId, TrackReport
from movdet_ros.core.state import TrackState
from movdet_ros.evaluation.mot_sequences import MotSequence
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.pipeline import Pipeline

# Seconds of each part of a trial.
BEFORE_STOP, STOPPED, BETWEEN_STOPS = 2.5, 4.0, 6.0
BEFORE_CHOICE, SEEN, HIDDEN, BACK = 0.5, 2.0, 4.0, 2.0
NOISE = 2.0  # Grey levels, on the frame that is held.
ON_IT, OFF_IT = 0.3, 0.1  # IoU.
STRAY_SECONDS = 0.3  # A state may take this long to follow a sudden change.
Frames = Iterator[tuple[np.ndarray, float]]


class Trial(NamedTuple):
    """The frames of a sequence from `first` to `last`, and what happens in frame `event`."""

    first: int
    event: int
    last: int
    target: TrackId = ""


def stop_trials(sequence: MotSequence) -> list[Trial]:
    before, between = (round(s * sequence.footage.rate) for s in (BEFORE_STOP, BETWEEN_STOPS))
    stops = range(before, max(sequence.truth) + 1, between)
    return [Trial(stop - before + 1, stop, stop) for stop in stops if stop in sequence.truth]


def hiding_trials(sequence: MotSequence) -> list[Trial]:
    """One for each target that is annotated for long enough."""
    rate, numbers = sequence.footage.rate, _numbers_by_target(sequence)
    choice, length = round(BEFORE_CHOICE * rate), round((SEEN + HIDDEN + BACK) * rate)
    trials = []
    for target, own in numbers.items():
        # Its first frames show it half in the picture.
        first = min(own) + choice
        if own.issuperset(range(first, first + choice + length + 1)):
            trials.append(Trial(first, first + choice, first + choice + length, target))
    return trials


def stopped_frames(sequence: MotSequence, trial: Trial) -> Frames:
    """The walkers and the camera all stand from the event on."""
    rate, rng = sequence.footage.rate, np.random.default_rng(trial.event)
    for number, image in _images(sequence, trial):
        yield image, number / rate
    for step in range(1, round(STOPPED * rate) + 1):
        noise = NOISE * rng.standard_normal((*image.shape[:2], 1), np.float32)
        yield (image + noise).round().clip(0, 255).astype(np.uint8), (number + step) / rate


def hidden_frames(sequence: MotSequence, trial: Trial) -> Frames:
    """The target is painted out for a while."""
    for number, image in _images(sequence, trial):
        if _is_hidden(sequence, trial, number):
            image = _painted_out(image, _box(sequence, trial, number))
        yield image, number / sequence.footage.rate


def held_after_stop(
    pipeline: Pipeline, sequence: MotSequence, trial: Trial, frames: Frames
) -> list[bool]:
    """For each target that has a track when it stops: whether that track is on it at the end."""
    played = [pipeline.process(*frame).tracks for frame in frames]
    before, after = played[trial.event - trial.first], {t.id: t.box for t in played[-1]}
    held = []
    for _, true in sequence.truth[trial.event]:
        if names := [track.id for track in before if track.box.iou(true) >= 0.5]:
            held.append(any(name in after and after[name].iou(true) >= ON_IT for name in names))
    return held


def regained_and_strayed(
    pipeline: Pipeline, sequence: MotSequence, trial: Trial, frames: Frames
) -> tuple[bool, bool]:
    """Whether the id is back on its target at the end, and whether it was `tracking` elsewhere."""
    rate, name, overlaps, strays = sequence.footage.rate, None, [], 0
    for number, frame in enumerate(frames, trial.first):
        own = [track for track in pipeline.process(*frame).tracks if track.id == name]
        true = _box(sequence, trial, number)
        if number == trial.event:
            name = pipeline.start_track(true)
        overlaps.append(own[0].box.iou(true) if own else 0.0)
        strays += _says_tracking(own) and overlaps[-1] < OFF_IT
    return max(overlaps[-round(rate / 2) :]) >= ON_IT, strays > STRAY_SECONDS * rate


def trial_scores(sequence: MotSequence, settings: Configuration) -> dict[str, float | None]:
    def pipeline(single_target: bool) -> Pipeline:
        return Pipeline(settings.detector, replace(settings.tracker, single_target=single_target))

    stops = [
        held
        for trial in stop_trials(sequence)
        for held in held_after_stop(
            pipeline(False), sequence, trial, stopped_frames(sequence, trial)
        )
    ]
    hidings = [
        regained_and_strayed(pipeline(True), sequence, trial, hidden_frames(sequence, trial))
        for trial in hiding_trials(sequence)
    ]
    return {
        "stops": len(stops),
        "stops_held": sum(stops),
        "hidings": len(hidings),
        "hidings_regained": sum(regained for regained, _ in hidings),
        "hidings_strayed": sum(strayed for _, strayed in hidings),
    }


def _says_tracking(tracks: list[TrackReport]) -> bool:
    return any(track.state is TrackState.TRACKING for track in tracks)


def _numbers_by_target(sequence: MotSequence) -> dict[TrackId, set[int]]:
    numbers: dict[TrackId, set[int]] = {}
    for number, labelled in sequence.truth.items():
        for target, _ in labelled:
            numbers.setdefault(target, set()).add(number)
    return numbers


def _images(sequence: MotSequence, trial: Trial) -> Iterator[tuple[int, np.ndarray]]:
    shots = itertools.islice(sequence.footage.shots(), trial.first - 1, trial.last)
    return enumerate((shot.image for shot in shots), trial.first)


def _box(sequence: MotSequence, trial: Trial, number: int) -> Box:
    return dict(sequence.truth[number])[trial.target]


def _is_hidden(sequence: MotSequence, trial: Trial, number: int) -> bool:
    return SEEN < (number - trial.event) / sequence.footage.rate <= SEEN + HIDDEN


def _painted_out(image: np.ndarray, box: Box) -> np.ndarray:
    image, mask = image.copy(), np.zeros(image.shape[:2], np.uint8)
    mask[box.grown(1.15).pixels()] = 1
    if mask[around := box.grown(1.5).pixels()].any():
        image[around] = cv2.inpaint(image[around], mask[around], 2, cv2.INPAINT_TELEA)
    return image
