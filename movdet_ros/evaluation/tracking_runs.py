"""One pass of one tracker over one sequence, stored so that an interrupted evaluation resumes."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import cv2

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError
from movdet_ros.core.state import TrackerResult
from movdet_ros.evaluation.sequences import Sequence
from movdet_ros.evaluation.tracking_peers import OpenCvTracker
from movdet_ros.outputs.files import write_text
from movdet_ros.tracking.visual.factory import TrackerSettings, build_tracker
from movdet_ros.tracking.visual.tracker import Tracker

FORMAT_VERSION = 1


@dataclass
class Run:
    """One entry per frame. `seconds` covers the `updates` calls of `update`, and no decoding."""

    fingerprint: str
    boxes: list[Box | None] = field(default_factory=list)
    responses: list[float | None] = field(default_factory=list)
    states: list[str | None] = field(default_factory=list)
    deformations: list[float | None] = field(default_factory=list)
    seconds: float = 0.0
    updates: int = 0
    format_version: int = FORMAT_VERSION

    def add(self, outcome: TrackerResult | Box | None) -> None:
        result = outcome if isinstance(outcome, TrackerResult) else None
        self.boxes.append(outcome.box if isinstance(outcome, TrackerResult) else outcome)
        self.responses.append(result.response if result else None)
        self.states.append(result.state.value if result else None)
        self.deformations.append(result.deformation if result else None)


def make_tracker(name: str, settings: TrackerSettings) -> Tracker | OpenCvTracker:
    if name.startswith("opencv"):
        return OpenCvTracker(name)
    return build_tracker(settings.changed({"tracker": name}))


def stored_or_new_run(
    name: str,
    settings: TrackerSettings,
    sequence: Sequence,
    out: Path,
    tick: Callable[[int], object],
) -> Run:
    path = out / "runs" / name / f"{sequence.name}.json"
    fingerprint = _fingerprint(name, settings, sequence)
    run = _load(path)
    if run and run.fingerprint == fingerprint:
        tick(len(sequence.truth))
        return run
    run = _one_pass(make_tracker(name, settings), sequence, Run(fingerprint), tick)
    origin = 1 if "_rect" in sequence.truth_path.name.lower() else 0
    lines = [
        ",".join(f"{value:.2f}" for value in box.shifted(origin, origin))
        if box
        else "nan,nan,nan,nan"
        for box in run.boxes
    ]
    write_text(out / "boxes" / name / f"{sequence.name}.txt", "\n".join(lines) + "\n")
    write_text(path, json.dumps(asdict(run)))
    return run


def _one_pass(
    tracker: Tracker | OpenCvTracker, sequence: Sequence, run: Run, tick: Callable[[int], object]
) -> Run:
    started = False
    for image, true, row in zip(sequence.images(), sequence.truth, sequence.rows, strict=True):
        if started:
            before = time.perf_counter()
            outcome = tracker.update(image)
            run.seconds += time.perf_counter() - before
            run.updates += 1
            run.add(outcome)
        else:
            if true:
                try:
                    tracker.init(image, true)
                except InputError as error:
                    raise row.error(str(error)) from None
                started = True
            run.add(true)
        tick(1)
    return run


def _fingerprint(name: str, settings: TrackerSettings, sequence: Sequence) -> str:
    """Changes when the result could: other settings, annotations, footage or code."""
    peer = name.startswith("opencv")
    recipe = cv2.__version__ if peer else (_code(), settings.changed({"tracker": name}).in_use())
    shots = sequence.footage.shots()
    digest = hashlib.sha256(next(shots).image.tobytes())
    shots.close()
    digest.update(repr((recipe, sequence.truth)).encode())
    return digest.hexdigest()


@cache
def _code() -> str:
    """A digest of all the source that a tracker runs."""
    root = Path(__file__).parents[1]
    files = (
        file
        for part in ("core", "numerics", "features", "networks", "detection", "motion", "tracking")
        for file in (root / part).rglob("*.py")
    )
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()


def _load(path: Path) -> Run | None:
    if not path.exists():
        return None
    try:
        run = Run(**json.loads(path.read_text(encoding="utf-8")))
        run.boxes = [Box(*box) if box else None for box in run.boxes]
    except (ValueError, TypeError):
        raise InputError(f"{path} is not a stored run; delete it to compute it again") from None
    return run
