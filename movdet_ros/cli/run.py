"""`movdet run`: the pipeline over a source, into files, without ROS."""

from __future__ import annotations

import tempfile
import time
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from movdet_ros.cli.options import configuration, refuse_to_replace
from movdet_ros.media.bag_writer import result_bag
from movdet_ros.media.drawing import Mark, Painter
from movdet_ros.media.files import free_name
from movdet_ros.media.footage import Footage
from movdet_ros.media.mot_format import mot_lines
from movdet_ros.media.sources import open_source
from movdet_ros.media.summary import TrackSummary
from movdet_ros.media.video_writer import VideoWriter
from movdet_ros.pipeline import Pipeline

TRACKS, VIDEO, BAG = "tracks.txt", "overlay.mp4", "bag"


def execute(options: Namespace) -> None:
    settings = configuration(options)
    footage = open_source(
        options.source, options.topic or settings.player.topic, settings.player.frame_rate
    )
    refuse_to_replace(options.source, options.out / TRACKS, options.out / VIDEO)
    pipeline = Pipeline(settings.detector, settings.tracker)
    if not run_offline(
        pipeline, footage, options.out, bag=options.bag, trail_time=settings.overlay.trail_time
    ):
        raise KeyboardInterrupt


def run_offline(
    pipeline: Pipeline, footage: Footage, out: Path, *, bag: bool, trail_time: float
) -> bool:
    """Returns whether the source was read to its end.

    A complete run replaces the last one's tracks and video. A failed one writes nothing, and an
    interrupted one saves what it has under names that are not in use.
    """
    out.mkdir(parents=True, exist_ok=True)
    summary, complete = TrackSummary(), True
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as folder:
        scratch, began = Path(folder), time.perf_counter()
        try:
            _process(pipeline, footage, scratch, summary, bag, Painter(trail_time))
        except KeyboardInterrupt:
            complete = False
        rate = summary.frames / (time.perf_counter() - began)
        print(summary)
        print(f"{rate:.1f} frames/s, reading and drawing included")
        for name in (TRACKS, VIDEO, BAG):
            if (scratch / name).exists() and summary.frames:
                goal = out / name if complete and name != BAG else free_name(out / name)
                print(f"Wrote {(scratch / name).replace(goal)}")
    return complete


def _process(
    pipeline: Pipeline,
    footage: Footage,
    folder: Path,
    summary: TrackSummary,
    bag: bool,
    painter: Painter,
) -> None:
    with ExitStack() as stack:
        table = stack.enter_context((folder / TRACKS).open("w"))
        video = stack.enter_context(closing(VideoWriter(folder / VIDEO, footage.rate)))
        recorder = stack.enter_context(result_bag(folder / BAG)) if bag else None
        shots = stack.enter_context(closing(footage.shots()))
        for shot in tqdm(shots, total=footage.count, unit="frame", leave=False, disable=None):
            result = pipeline.process(shot.image, shot.seconds)
            table.write(mot_lines(shot.number, result.tracks))
            marks = [Mark(str(track.id), track.box, track.state) for track in result.tracks]
            video.add(painter.paint(shot.image, shot.seconds, marks), shot.seconds)
            if recorder:
                recorder.add(shot, result)
            summary.add(shot.seconds, {t.id: t.state for t in result.tracks + result.lost})
