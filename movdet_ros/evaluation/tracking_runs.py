"""One pass of one tracker over one sequence, stored so that an interrupted evaluation resumes."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import DEFAULT_RATE
from movdet_ros.core.state import TrackerResult
from movdet_ros.evaluation.pipeline_tracker import PipelineTracker
from movdet_ros.evaluation.sequences import Sequence
from movdet_ros.evaluation.tracking_peers import OpenCvTracker
from movdet_ros.outputs.files import write_text
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.tracking.visual.factory import build_tracker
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

    def followed(self) -> list[Box | None]:
        pairs = zip(self.boxes, self.states, strict=True)
        return [None if state == "lost" else box for box, state in pairs]


AnyTracker = Tracker | PipelineTracker | OpenCvTracker


class Entrant(NamedTuple):
    """A tracker's name, `pipeline`, or a peer's name with its model files."""

    name: str
    settings: Configuration
    models: tuple[Path, ...] = ()

    def make(self, rate: float = DEFAULT_RATE) -> AnyTracker:
        if self.name.startswith("opencv"):
            return OpenCvTracker(self.name, self.models)
        if self.name == "pipeline":
            return PipelineTracker(self.settings, self.settings.player.frame_rate or rate)
        return build_tracker(self.settings.tracker.changed({"tracker": self.name}))

    def recipe(self) -> object:
        """All that its results depend on."""
        if self.name.startswith("opencv"):
            return (cv2.__version__, _digest(self.models)) if self.models else cv2.__version__
        if self.name == "pipeline":
            return _code(), self.settings.detector, self.settings.tracker
        return _code(), self.settings.tracker.changed({"tracker": self.name}).in_use()


def stored_or_new_run(
    entrant: Entrant, sequence: Sequence, out: Path, tick: Callable[[int], object]
) -> Run:
    name, fingerprint = entrant.name, _fingerprint(entrant, sequence)
    path = out / "runs" / name / f"{sequence.name}.json"
    run = _load(path)
    if run and run.fingerprint == fingerprint:
        tick(len(sequence.truth))
        return run
    run = _one_pass(entrant.make(sequence.footage.rate), sequence, Run(fingerprint), tick)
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
    tracker: AnyTracker, sequence: Sequence, run: Run, tick: Callable[[int], object]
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


def _fingerprint(entrant: Entrant, sequence: Sequence) -> str:
    """Changes when the result could: other settings, annotations, footage or code."""
    shots = sequence.footage.shots()
    digest = hashlib.sha256(next(shots).image.tobytes())
    shots.close()
    digest.update(repr((entrant.recipe(), sequence.truth)).encode())
    return digest.hexdigest()


@cache
def _code() -> str:
    """A digest of all the source and the weights that a tracker runs."""
    root, suffixes = Path(__file__).parents[1], (".py", ".onnx", ".json", ".safetensors")
    parts = "core", "numerics", "features", "networks", "detection", "motion", "tracking"
    files = (file for part in parts for file in (root / part).rglob("*"))
    return _digest(sorted(file for file in files if file.suffix in suffixes))


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def _load(path: Path) -> Run | None:
    if not path.exists():
        return None
    try:
        run = Run(**json.loads(path.read_text(encoding="utf-8")))
        run.boxes = [Box(*box) if box else None for box in run.boxes]
    except (ValueError, TypeError):
        raise InputError(f"{path} is not a stored run; delete it to compute it again") from None
    return run
