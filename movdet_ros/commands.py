"""What each `movdet` command does with its arguments. Each imports only what it needs."""

from __future__ import annotations

import importlib.util
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import cv2

from movdet_ros.detection.factory import build_detector
from movdet_ros.errors import InputError, MovdetError, SettingsError
from movdet_ros.frames import Frame
from movdet_ros.media.drawing import draw_maps
from movdet_ros.media.files import replacing
from movdet_ros.media.sources import open_source, silence_video_backends
from movdet_ros.parameter_file import Configuration, load_configuration
from movdet_ros.pipeline import Pipeline
from movdet_ros.settings import nearest_hint

silence_video_backends()


def run(options: Namespace) -> None:
    from movdet_ros.offline import TRACKS, VIDEO, run_offline

    settings = _configuration(options)
    footage = open_source(
        options.source, options.topic or settings.player.topic, settings.player.frame_rate
    )
    _refuse_to_replace(options.source, options.out / TRACKS, options.out / VIDEO)
    pipeline = Pipeline(settings.detector, settings.tracker)
    if not run_offline(
        pipeline, footage, options.out, bag=options.bag, trail_time=settings.overlay.trail_time
    ):
        raise KeyboardInterrupt


def nodes(options: Namespace) -> None:
    _require_ros()
    from movdet_ros.nodes.process import run_nodes

    run_nodes(list(dict.fromkeys(options.only)), options.ros_arguments)


def demo(options: Namespace) -> None:
    _require_ros()
    from movdet_ros.nodes.demo import run_demo

    run_demo(options.source or "scene", options.out, options.ros_arguments)


def maps(options: Namespace) -> None:
    settings = _configuration(options)
    _refuse_to_replace(options.source, options.out)
    if not cv2.haveImageWriter(str(options.out)):
        raise InputError(f"{options.out} must end in .png or .jpg")
    images = {}
    for shot in open_source(options.source, settings.player.topic).shots():
        if shot.number in options.frames:
            images[shot.number] = shot.image
        if shot.number >= max(options.frames):
            break
    if missing := set(options.frames) - set(images):
        raise InputError(f"{options.source} has no frame {min(missing)}; frames count from 1")
    previous, current = (images[number] for number in options.frames)
    analysis = build_detector(settings.detector).analyse_pair(previous, current)
    with replacing(options.out) as scratch:
        scratch.write_bytes(
            cv2.imencode(scratch.suffix, draw_maps(Frame(current), analysis))[1].tobytes()
        )
    print(f"{len(analysis.detections)} detections. Wrote {options.out}")


def weights(options: Namespace) -> None:
    from movdet_ros.networks.weights import SOURCES, ensure_weights

    for name in _chosen(options.names, SOURCES, "weights"):
        print(ensure_weights(name))


def pairs(options: Namespace) -> None:
    from movdet_ros.evaluation.pair_table import Sampling, write_pair_table

    sampling = Sampling(options.every, options.gap[0], options.gap[1], options.seed)
    count = write_pair_table(
        options.folders, sampling, options.exclude, options.corrections, options.out
    )
    print(f"Wrote {count} pairs to {options.out}")


def bench(options: Namespace) -> None:
    from movdet_ros.evaluation.bench import PARTS, run_benchmarks

    parts = _chosen(options.only, PARTS, "part")
    run_benchmarks(parts, _configuration(options), options.frames, options.sequence, options.out)
    print(f"Report: {options.out / 'report.html'}")


def eval_tracking(options: Namespace) -> None:
    from movdet_ros.evaluation.sequences import find_sequences, read_attributes
    from movdet_ros.evaluation.tracking import evaluate_tracking

    settings = _configuration(options).tracker
    found = {sequence.name: sequence for sequence in find_sequences(options.folder)}
    sequences = [found[name] for name in _chosen(options.sequences, found, "sequence")]
    attributes = read_attributes(options.folder, sequences)
    names = list(dict.fromkeys(name.strip().lower() for name in options.trackers))
    print(evaluate_tracking(sequences, attributes, names, settings, options.out))
    print(f"Report: {options.out / 'report.html'}")


def eval_detection(options: Namespace) -> None:
    from movdet_ros.evaluation.detection import evaluate_detection
    from movdet_ros.evaluation.detection_methods import build_methods
    from movdet_ros.evaluation.pair_table import read_pair_table

    settings = _configuration(options).detector
    table = read_pair_table(options.table)
    methods = build_methods(settings, options.presets, ablation=options.ablation, detr=options.detr)
    print(evaluate_detection(table, methods, options.out))
    print(f"Report: {options.out / 'report.html'}")


def eval_stream(options: Namespace) -> None:
    from movdet_ros.evaluation.mot_sequences import find_mot_sequences, find_still_clips
    from movdet_ros.evaluation.stream import evaluate_stream

    settings = _configuration(options)
    sequences = [sequence for folder in options.folders for sequence in find_mot_sequences(folder)]
    sequences += [clip for folder in options.still for clip in find_still_clips(folder)]
    print(evaluate_stream(sequences, settings, options.out, overlay=options.overlay))
    print(f"Report: {options.out / 'report.html'}")


def _configuration(options: Namespace) -> Configuration:
    return load_configuration(options.params, options.set)


def _chosen(wanted: Iterable[str] | None, known: Iterable[str], kind: str) -> list[str]:
    names = {name.lower(): name for name in known}
    for name in wanted or ():
        if name.lower() not in names:
            hint = (
                nearest_hint(name, list(names.values()))
                or f"; there are {', '.join(names.values())}"
            )
            raise SettingsError(f"unknown {kind} {name!r}{hint}")
    return list(dict.fromkeys(names[name.lower()] for name in wanted or names))


def _refuse_to_replace(source: str, *outputs: Path) -> None:
    if Path(source).expanduser().resolve() in [output.resolve() for output in outputs]:
        raise InputError(f"the output would replace the source {source}; choose another --out")


def _require_ros() -> None:
    for package in ("rclpy", "cv_bridge", "vision_msgs"):
        if importlib.util.find_spec(package) is None:
            raise MovdetError(
                f"this needs ROS 2, and {package} is missing: source ROS 2 or run `make setup`"
            )
