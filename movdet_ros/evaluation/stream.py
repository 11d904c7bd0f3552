"""`movdet eval stream`: the whole pipeline on many-target sequences, beside the MOG2 chain."""

from __future__ import annotations

import statistics
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from movdet_ros.core.errors import InputError
from movdet_ros.evaluation.hardware import describe_hardware
from movdet_ros.evaluation.mot_metrics import score_stream
from movdet_ros.evaluation.mot_sequences import Labelled, MotSequence
from movdet_ros.evaluation.report import Section, Table, write_report, write_results
from movdet_ros.evaluation.stream_peers import Mog2Chain
from movdet_ros.media.drawing import Mark, Painter
from movdet_ros.media.files import replacing, write_text
from movdet_ros.media.mot_format import mot_lines
from movdet_ros.media.video_writer import VideoWriter
from movdet_ros.parameter_file import Configuration
from movdet_ros.pipeline import Pipeline

OURS, PEER = "movdet", "MOG2 chain"
COLUMNS = {
    "f1": "F1",
    "idf1": "IDF1",
    "switches": "Id switches",
    "false_alarms_per_minute": "False alarms/min",
    "frames_with_a_track": "Frames with a track",
    "median_delay": "Delay (s)",
}


def evaluate_stream(
    sequences: list[MotSequence], settings: Configuration, out: Path, *, overlay: bool
) -> Table:
    names = [sequence.name for sequence in sequences]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two sequences are named {twice!r}; evaluate them separately")
    results = {}
    for sequence in sequences:
        tracks = _run(sequence, Pipeline(settings.detector, settings.tracker), out, overlay)
        results[sequence.name] = {
            name: score_stream(sequence, frames) for name, frames in tracks.items()
        }
    annotated = [results[sequence.name] for sequence in sequences if sequence.truth]
    means = {
        m: statistics.mean(r[m]["f1"] or 0.0 for r in annotated) for m in (OURS, PEER) if annotated
    }
    write_results(out, mean_f1=means, sequences=results)
    table = Table(
        ("Sequence", "Method", *COLUMNS.values()),
        [
            (name, method, *map(scores.get, COLUMNS))
            for name, both in results.items()
            for method, scores in both.items()
        ]
        + [("Mean", method, mean, *[None] * (len(COLUMNS) - 1)) for method, mean in means.items()],
    )
    text = (
        f"On {describe_hardware()}. A match is an IoU of 0.5. A false alarm is a track that never "
        "matches. Delay is the median time from a target's first annotation to its first match."
    )
    write_report(out / "report.html", "Many targets", [Section("By sequence", text, table)])
    return table


def _run(
    sequence: MotSequence, pipeline: Pipeline, out: Path, overlay: bool
) -> dict[str, list[Labelled]]:
    tracks: dict[str, list[Labelled]] = {OURS: [], PEER: []}
    peer, painter, lines, footage = Mog2Chain(), Painter(), [], sequence.footage
    with ExitStack() as stack:
        if overlay:
            path = stack.enter_context(replacing(out / "overlays" / f"{sequence.name}.mp4"))
            video = stack.enter_context(closing(VideoWriter(path, footage.rate)))
        for shot in tqdm(footage.shots(), sequence.name, footage.count, unit="frame"):
            found = pipeline.process(shot.image, shot.seconds).tracks
            tracks[OURS].append([(track.id, track.box) for track in found])
            tracks[PEER].append(peer.process(shot.image))
            lines.append(mot_lines(shot.number, found))
            if overlay:
                marks = [Mark(str(track.id), track.box, track.state) for track in found]
                video.add(painter.paint(shot.image, shot.seconds, marks), shot.seconds)
    sequence.check_length(len(lines))
    write_text(out / "tracks" / f"{sequence.name}.txt", "".join(lines))
    return tracks
