"""One source of `movdet run`, from its frames to its files."""

from __future__ import annotations

import hashlib
import math
import os
import threading
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from movdet_ros import __version__
from movdet_ros.cli.options import refuse_to_replace, source_settings
from movdet_ros.cli.signals import stopped_by_signals
from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.outputs.drawing import Painter
from movdet_ros.outputs.overlay_file import OverlayChoice
from movdet_ros.outputs.run_outputs import FILES, RunOutputs, Wanted
from movdet_ros.outputs.run_record import RunRecord
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.pipeline import Pipeline
from movdet_ros.sources.factory import open_source
from movdet_ros.sources.recording_time import RecordingTime
from movdet_ros.sources.recordings import files_of, local_path
from movdet_ros.sources.threads import read_ahead, write_behind
from movdet_ros.sources.video import public_name

DEFAULT_OPTIONS = {
    "start": 0.0,
    "end": None,
    "overlay": "all",
    "overlay_crf": None,
    "bag": False,
    "masks": False,
}
ROUNDING = 6e-4  # Seconds. A time that the user copies from a table names its own frame.


class Job:
    def __init__(self, source: str, options: Namespace, settings: Configuration) -> None:
        self.source, self._options = source, options
        self._settings = settings._replace(player=source_settings(options, settings))
        self._chosen = {
            name: value
            for name, default in DEFAULT_OPTIONS.items()
            if (value := getattr(options, name)) != default
        }
        self._files = [(file.name, file.stat()) for file in files_of(source)]
        path = local_path(source)
        self.name = (path and path.resolve().name) or public_name(source)
        self.source_id = _digest(path.resolve() if path else source)
        content = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in self._files]
        self.id = _digest((content or source, self._settings, self._chosen, __version__))

    def run(self, out: Path, stop: threading.Event) -> RunRecord:
        """A complete run replaces the last one's files. A failed one writes nothing, and a partial
        one saves what it has under names that are not in use."""
        options, settings, tracker = self._options, self._settings, self._settings.tracker
        with stopped_by_signals(stop, at_once=True):
            footage = open_source(self.source, settings.player, max(options.start - ROUNDING, 0))
            refuse_to_replace(self.source, *(out / name for name in FILES))
            pipeline = Pipeline(settings.detector, tracker)
        record = RunRecord(self.name, self.source_id, self.id, __version__, self._chosen)
        painter = Painter(settings.overlay.trail_time, settings.detector.ignored(), tracker, 0.0)
        source_bytes = sum(stat.st_size for _, stat in self._files)
        wanted = Wanted(
            tracker.world_frame,
            OverlayChoice(options.overlay, options.overlay_crf, source_bytes),
            tracker.prediction_time if options.bag else None,
            options.masks,
        )
        with closing(RunOutputs(out, record, footage, painter, wanted)) as outputs:
            began = time.perf_counter()
            with (
                write_behind(outputs.add) as write,
                closing(read_ahead(footage.shots(), stop)) as shots,
            ):
                for shot, seconds in self._excerpt(footage, shots, stop):
                    result = pipeline.process(
                        shot.image,
                        shot.seconds,
                        shot.depth,
                        shot.camera,
                        shot.pose,
                        points=shot.points,
                    )
                    write(shot, result, seconds)
            written = outputs.finish(settings._asdict(), stop.is_set) if record.frames else []
            rate = record.frames / (time.perf_counter() - began)
            print(outputs.summary())
        print(f"{rate:.1f} frames/s, reading and drawing included")
        for path in written:
            print(f"Wrote {printable(path)}")
        return record

    def _excerpt(
        self, footage: Footage, shots: Iterable[RecordedFrame], stop: threading.Event
    ) -> Iterator[tuple[RecordedFrame, float]]:
        """The frames from `--start` to before `--end`, each with its time in the recording."""
        start, end = self._options.start, self._options.end or math.inf
        last = min(footage.count or math.inf, end * footage.rate)
        total = max(round(last - start * footage.rate), 0) if math.isfinite(last) else None
        clock, seconds, is_empty = RecordingTime(footage), 0.0, True
        with tqdm(total=total, unit="frame", delay=2, mininterval=1, leave=False) as progress:
            for shot in shots:
                if (seconds := clock.of(shot)) >= end - ROUNDING:
                    break
                if seconds >= start - ROUNDING:
                    is_empty = False
                    progress.update()
                    yield shot, seconds
        if is_empty and not stop.is_set():
            where = f"it ends at {seconds:.3f} s" if seconds < start else "none lies before --end"
            raise InputError(f"{self.name} has no frame from {start:g} s on: {where}")


def printable(text: object) -> str:
    """A file's name may hold bytes that are no text, and codes that steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def _digest(value: object) -> str:
    return hashlib.sha256(os.fsencode(repr(value))).hexdigest()[:16]
