"""`movdet run`: the pipeline over a source, into files, without ROS."""

from __future__ import annotations

import signal
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tqdm import tqdm

from movdet_ros.cli.options import configuration, open_footage, refuse_to_replace
from movdet_ros.outputs.drawing import Painter
from movdet_ros.outputs.run_outputs import FILES, RunOutputs
from movdet_ros.outputs.summary import TrackSummary
from movdet_ros.pipeline import Pipeline
from movdet_ros.sources.threads import read_ahead, write_behind
from movdet_ros.sources.video import is_url, public_name


def execute(options: Namespace) -> None:
    """A complete run replaces the last one's files. A failed one writes nothing, and a partial one
    saves what it has under names that are not in use."""
    settings = configuration(options)
    footage, tracker = open_footage(options, settings), settings.tracker
    refuse_to_replace(options.source, *(options.out / name for name in FILES))
    pipeline, summary = Pipeline(settings.detector, tracker), TrackSummary()
    painter = Painter(settings.overlay.trail_time, settings.detector.ignored())
    prediction = tracker.prediction_time if options.bag else None
    with (
        _stopped_by_signals() as stop,
        closing(
            RunOutputs(
                options.out, painter, footage.rate, tracker.world_frame, prediction, options.masks
            )
        ) as outputs,
    ):
        began = time.perf_counter()
        with (
            write_behind(outputs.add) as write,
            closing(read_ahead(footage.shots(), stop)) as shots,
        ):
            for shot in tqdm(
                shots, total=footage.count, unit="frame", delay=2, mininterval=1, leave=False
            ):
                result = pipeline.process(
                    shot.image, shot.seconds, shot.depth, shot.camera, shot.pose
                )
                write(shot, result)
                summary.add(shot.seconds, {track.id: track.state for track in result.reported})
        rate, was_stopped = summary.frames / (time.perf_counter() - began), stop.is_set()
        note = (
            "The run was stopped." if was_stopped else "The source is cut short." * footage.is_cut
        )
        used = {
            node: {name: value for name, _, value in own.entries()}
            for node, own in (("detector", settings.detector), ("tracker", tracker))
        }
        name = public_name(options.source) if is_url(options.source) else Path(options.source).name
        written = outputs.finish(name or options.source, note, used) if summary.frames else []
    print(summary)
    print(f"{rate:.1f} frames/s, reading and drawing included")
    for path in written:
        print(f"Wrote {path}")
    if was_stopped:
        raise KeyboardInterrupt


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """A signal only sets a flag: an exception in the middle of a write would spoil that file."""
    stop = threading.Event()
    before = {n: signal.signal(n, lambda *_: stop.set()) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
