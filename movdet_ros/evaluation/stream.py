"""`movdet eval stream`: the whole pipeline on many-target sequences, beside the MOG2 chain."""

from __future__ import annotations

import math
import statistics
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from movdet_ros.core.boxes import overlaps
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import TrackReport
from movdet_ros.evaluation.chosen_targets import ChosenTargets
from movdet_ros.evaluation.contacts import ContactScore
from movdet_ros.evaluation.hardware import describe_hardware
from movdet_ros.evaluation.masks import MaskScore
from movdet_ros.evaluation.metrics import STATE_COLUMNS
from movdet_ros.evaluation.mot_metrics import MATCH, f1_score, score_stream
from movdet_ros.evaluation.mot_sequences import Labelled, MotSequence
from movdet_ros.evaluation.report import Section, Table, write_report, write_results
from movdet_ros.evaluation.spatial_truth import World, read_poses, read_world, with_depth
from movdet_ros.evaluation.stream_peers import Mog2Chain
from movdet_ros.evaluation.trials import trial_scores
from movdet_ros.evaluation.yolox import Yolox
from movdet_ros.outputs.drawing import Mark, Painter
from movdet_ros.outputs.files import replacing, write_text
from movdet_ros.outputs.mot_format import mot_lines
from movdet_ros.outputs.video_writer import VideoWriter
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.pipeline import Pipeline
from movdet_ros.tracking.association import assign

OURS, PEER = "movdet", "MOG2 chain"
COLUMNS = {
    "f1": "F1",
    "detections_f1": "F1 of detections",
    "idf1": "IDF1",
    "hota": "HOTA",
    "mask_j": "Mask J",
    "switches": "Id switches",
    "false_alarms_per_minute": "False alarms/min",
    "frames_with_a_track": "Frames with a track",
    "median_delay": "Delay (s)",
    "velocity_error": "Velocity error (m/s)",
    "contact_f1": "Contact F1",
    "chosen_held": "Chosen: held",
    "stops": "Stops",
    "stops_held": "Held",
    "hidings": "Hidings",
    "hidings_regained": "Regained",
    "hidings_strayed": "Strayed",
} | STATE_COLUMNS


class Options(NamedTuple):
    """`without` is `depth`, `poses` or None. With a class detector, only moving tracks count."""

    overlay: bool = False
    chosen: bool = False
    without: str | None = None
    trials: bool = False
    class_detector: Yolox | None = None


def evaluate_stream(
    sequences: list[MotSequence], settings: Configuration, out: Path, options: Options
) -> Table:
    names = [sequence.name for sequence in sequences]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two sequences are named {twice!r}; evaluate them separately")
    results = {sequence.name: _run(sequence, settings, out, options) for sequence in sequences}
    annotated = [results[sequence.name] for sequence in sequences if sequence.truth]
    means = {
        m: statistics.mean(r[m]["f1"] or 0.0 for r in annotated) for m in (OURS, PEER) if annotated
    }
    overlaps_of_masks = [j for r in results.values() if (j := r[OURS].get("mask_j")) is not None]
    mean_j = statistics.mean(overlaps_of_masks) if overlaps_of_masks else None
    write_results(out, mean_f1=means, mean_mask_j=mean_j, sequences=results)
    rows = [
        (name, method, scores) for name, both in results.items() for method, scores in both.items()
    ]
    rows += [
        ("Mean", method, {"f1": mean, "mask_j": mean_j if method == OURS else None})
        for method, mean in means.items()
    ]
    keys = [key for key in COLUMNS if any(scores.get(key) is not None for _, _, scores in rows)]
    table = Table(
        ("Sequence", "Method", *(COLUMNS[key] for key in keys)),
        [(name, method, *map(scores.get, keys)) for name, method, scores in rows],
    )
    text = (
        f"On {describe_hardware()}. A match is an IoU of 0.5. A false alarm is a track that never "
        "matches. Delay is the median time from a target's first annotation to its first match."
    )
    write_report(out / "report.html", "Many targets", [Section("By sequence", text, table)])
    return table


def _run(
    sequence: MotSequence, settings: Configuration, out: Path, options: Options
) -> dict[str, dict[str, float | None]]:
    pipeline, peer, painter = Pipeline(settings.detector, settings.tracker), Mog2Chain(), Painter()
    chosen = ChosenTargets(settings.tracker) if options.chosen and sequence.has_identities else None
    footage, poses, world = sequence.footage, [], {}
    if sequence.folder and options.without != "depth":
        poses, world = read_poses(sequence.folder), read_world(sequence.folder)
        footage = with_depth(footage, sequence.folder, [] if options.without else poses)
    tracks: dict[str, list[Labelled]] = {OURS: [], PEER: []}
    lines, errors, masks = [], [], MaskScore(sequence.folder)
    detections: list[Labelled] = []
    contacts = ContactScore(sequence)
    with ExitStack() as stack:
        if options.overlay:
            path = stack.enter_context(replacing(out / "overlays" / f"{sequence.name}.mp4"))
            video = stack.enter_context(closing(VideoWriter(path, footage.rate)))
        for shot in tqdm(footage.shots(), sequence.name, footage.count, unit="frame"):
            objects = options.class_detector(shot.image) if options.class_detector else None
            sensors = shot.depth, shot.camera, shot.pose
            result = pipeline.process(shot.image, shot.seconds, *sensors, objects=objects)
            truth = sequence.truth.get(shot.number, [])
            tracks[OURS].append(
                [
                    (track.id, track.box)
                    for track in result.tracks
                    if track.moving or objects is None
                ]
            )
            detections.append([(n, found.box) for n, found in enumerate(result.detections)])
            tracks[PEER].append(peer.process(shot.image))
            lines.append(mot_lines(shot.number, result.tracks))
            masks.add(shot.number, result)
            contacts.add(shot.number, result.tracks)
            if world and len(poses) >= shot.number:
                # Without a pose, velocities lie along the camera's axes.
                turn = poses[shot.number - 1][:3, :3] if shot.pose is None else np.eye(3)
                errors += _velocity_errors(result.tracks, truth, shot.number, world, turn)
            if chosen:
                chosen.step(pipeline.detector.ego_motion.latest, pipeline.candidates, truth)
            if options.overlay:
                marks = list(map(Mark.of, result.tracks))
                video.add(painter.paint(shot.image, shot.seconds, marks), shot.seconds)
    sequence.check_length(len(lines))
    write_text(out / "tracks" / f"{sequence.name}.txt", "".join(lines))
    scores = {name: score_stream(sequence, frames) for name, frames in tracks.items()}
    scores[OURS] |= {"velocity_error": statistics.median(errors)} if errors else {}
    scores[OURS] |= masks.scores() | contacts.scores()
    scores[OURS] |= chosen.scores() if chosen else {}
    scores[OURS] |= {"detections_f1": f1_score(sequence, detections)} if sequence.truth else {}
    scores[OURS] |= (
        trial_scores(sequence, settings) if options.trials and sequence.has_identities else {}
    )
    return scores


def _velocity_errors(
    tracks: list[TrackReport], truth: Labelled, frame: int, world: World, turn: np.ndarray
) -> list[float]:
    pairs = assign(overlaps([box for _, box in truth], [track.box for track in tracks]), MATCH)
    found = [
        (world.get((frame, int(truth[row][0]))), tracks[col].velocity) for row, col in pairs.items()
    ]
    return [
        math.dist(true[3:], turn @ own)
        for true, own in found
        if true is not None and own is not None
    ]
