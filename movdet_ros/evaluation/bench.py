"""`movdet bench`: speed, latency and memory, each beside its peer in the same run."""

from __future__ import annotations

import importlib.util
import math
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, product
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import torch

from movdet_ros.core.boxes import Detection
from movdet_ros.core.errors import SettingsError, WeightsError
from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.factory import build_detector
from movdet_ros.evaluation.bench_job import SIZES, Job, peak_megabytes
from movdet_ros.evaluation.hardware import describe_hardware
from movdet_ros.evaluation.mot_sequences import find_mot_sequences
from movdet_ros.evaluation.report import Section, Table, write_report, write_results
from movdet_ros.evaluation.stream_peers import CsrtPerTarget, Mog2Chain
from movdet_ros.evaluation.timing import Stopwatch
from movdet_ros.evaluation.tracking_runs import Entrant
from movdet_ros.evaluation.yolox import Yolox
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.networks.device import choose_placement
from movdet_ros.networks.imagenet_models import vgg16_stages
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.simulation.flat_scene import RATE, Crowd, FlatScene
from movdet_ros.simulation.scene import Scene
from movdet_ros.sources.factory import open_source
from movdet_ros.tracking.manager import TrackManager

T = TypeVar("T")
TARGET_COUNTS = (1, 5, 10, 50)
WARM_FRAMES = 20
CLOUD_SHAPE = 250, 400
TURN_FRAMES, SPIN_SECONDS = 30, 0.2
SPREAD = ("mean ms", "p99 ms", "processor ms")


def sizes(job: Job) -> Section:
    watches = {size: Stopwatch(WARM_FRAMES) for size in SIZES}
    stages = {
        size: (
            build_detector(job.settings.detector),
            TrackManager(job.settings.tracker),
            job.pipeline(),
            Mog2Chain(),
        )
        for size in SIZES
    }
    for small, seconds in job.scene():
        for size, (detector, manager, pipeline, peer) in stages.items():
            image, watch = cv2.resize(small, size), watches[size]
            observation = Observation(Frame(image), seconds)
            with watch("detector"):
                found = detector.analyse(observation).candidates
            with watch("tracking"):
                manager.step(detector.ego_motion.estimate(observation), found)
            with watch("pipeline"):
                pipeline.process(image, seconds)
            with watch("MOG2 chain"):
                peer.process(image)
    rows = [
        (
            f"{w}x{h}",
            stage,
            *watch.spread(stage),
            watch.mean(stage) / watches[SIZES[0]].mean(stage),
        )
        for (w, h), watch in watches.items()
        for stage in ("detector", "tracking", "pipeline", "MOG2 chain")
    ]
    return Section(
        "Frame sizes",
        "A flat scene under a panning camera. The pipeline overlaps detector and tracking.",
        Table(("Size", "Stage", *SPREAD, "Times 640x480"), rows),
    )


def targets(job: Job) -> Section:
    rows = []
    for count in TARGET_COUNTS:
        crowd, watch, peer = Crowd(count), Stopwatch(WARM_FRAMES), CsrtPerTarget()
        manager = TrackManager(
            job.settings.tracker.changed({"max_tracks": count, "confirm_travel": 0})
        )
        ego_motion = EgoMotionEstimator(job.settings.tracker)
        for index in range(min(job.frames, 80)):
            image, boxes = crowd.render(index)
            with watch("tracking"):
                motion = ego_motion.estimate(Observation(Frame(image), index / RATE))
                found = [Detection(box, 1.0) for box in boxes] if motion.is_key else None
                tracks = manager.step(motion, found).tracks
            if index < 6:
                with watch("peer"):
                    peer.process(image, list(enumerate(boxes)))
        rows.append((str(count), len(tracks), *watch.spread("tracking"), watch.mean("peer")))
    table = Table(("Targets", "Tracks", *SPREAD, "MOG2 + CSRT ms"), rows)
    return Section(
        "Targets", "Tracking alone at 640x480, given the true boxes on key frames.", table
    )


def networks(job: Job) -> Section:
    watch, own = Stopwatch(WARM_FRAMES), job.settings.detector
    cases = {
        "detector, 640x480": (own, SIZES[0]),
        "detector, 1280x720": (own, SIZES[1]),
        "detector on every frame, 640x480": (own.changed({"key_interval": 0}), SIZES[0]),
        "float32, 640x480": (own.changed({"precision": "float32"}), SIZES[0]),
        "accurate, 640x480": (own.changed({"preset": "accurate"}), SIZES[0]),
        "paper, 640x480": (own.changed({"preset": "paper"}), SIZES[0]),
    }
    try:
        vgg = torch.nn.Sequential(*list(vgg16_stages().values())[:-1]).eval()
    except WeightsError as error:
        return Section("Detector", f"Not run: {error}.")
    yardstick = "eager float32 VGG16 to pool4, 640x480, CPU"
    for name, (settings, size) in cases.items():
        detector = build_detector(settings)
        for image, seconds in job.scene(size, min(job.frames, 60)):
            with watch(name):
                detector.analyse(Observation(Frame(image), seconds))
        batch = (
            torch.from_numpy(cv2.resize(image, SIZES[0]))
            .permute(2, 0, 1)[None]
            .float()
            .contiguous()
        )
        for _ in range(3):
            with torch.inference_mode(), watch(yardstick):
                vgg(batch)
    rows = [
        (n, *watch.spread(n), watch.mean(yardstick) / watch.mean(n)) for n in (*cases, yardstick)
    ]
    return Section(
        "Detector", "The flat scene.", Table(("Work", *SPREAD, "Times VGG16's speed"), rows)
    )


def depth(job: Job) -> Section:
    watch, scene, scanned = Stopwatch(WARM_FRAMES), Scene(), Scene(has_scanner=True)
    pipelines = {name: job.pipeline() for name in ("without", "depth", "scan", "cloud")}
    for shot in islice(scene.footage().shots(), job.frames):
        known = {"camera": shot.camera, "pose": shot.pose}
        inputs: dict[str, dict[str, Any]] = {
            "without": {},
            "depth": known | {"depth": shot.depth},
            "scan": known | {"points": scanned.points((shot.number - 1) / scene.footage().rate)},
            "cloud": known | {"points": _cloud_of(shot)},
        }
        for name, pipeline in pipelines.items():
            with watch(name):
                pipeline.process(shot.image, shot.seconds, **inputs[name])
    rows = [(n, *watch.spread(n), watch.mean(n) / watch.mean("without")) for n in pipelines]
    table = Table(("Range and pose", *SPREAD, "Times without"), rows)
    text = f"The pipeline on the built-in scene. The cloud has {math.prod(CLOUD_SHAPE):,} points."
    return Section("Depth", text, table)


def _cloud_of(shot: RecordedFrame) -> np.ndarray:
    assert shot.depth is not None and shot.camera
    metres = cv2.resize(shot.depth, CLOUD_SHAPE[::-1], interpolation=cv2.INTER_NEAREST)
    (fx, _, cx), (_, fy, cy), _ = shot.camera.matrix
    rows, cols = np.indices(CLOUD_SHAPE) + 0.5
    y, x = rows * len(shot.image) / CLOUD_SHAPE[0], cols * shot.image.shape[1] / CLOUD_SHAPE[1]
    points = np.dstack([(x - cx) / fx * metres, (y - cy) / fy * metres, metres])
    return np.where(metres[..., None] > 0, points, np.nan).reshape(-1, 3).astype(np.float32)


def kcf(job: Job) -> Section:
    """On the sequence's first target if there is one, and on the scene's otherwise."""
    watch = Stopwatch(5)
    if job.sequence and job.sequence.truth.get(1):
        images = (shot.image for shot in islice(job.sequence.footage.shots(), min(job.frames, 60)))
        box, footage = job.sequence.truth[1][0][1], job.sequence.name
    else:
        images = (image for image, _ in job.scene(frames=min(job.frames, 60)))
        box, footage = FlatScene().truth(1)[0].box, "the flat scene"
    frames = list(images)
    pairs = {"kcf": "opencv-kcf", "default": "opencv-csrt"}
    for pair in pairs.items():
        trackers = {name: Entrant(name, job.settings).make() for name in pair}
        for tracker in trackers.values():
            tracker.init(frames[0], box)
        # In turns, so that a drift in the machine's speed meets both alike.
        for image, (name, tracker) in product(frames[1:], trackers.items()):
            with watch(name):
                tracker.update(image)
    rows = [
        (n, *watch.spread(n), p, watch.mean(p), watch.mean(p) / watch.mean(n))
        for n, p in pairs.items()
    ]
    table = Table(("Tracker", *SPREAD, "Peer", "Peer's ms", "Times as fast"), rows)
    return Section("One target", f"The first target of {footage}.", table)


def peer(job: Job) -> Section:
    """YOLOX if its model is named, and otherwise MOG2 with one CSRT per annotated target."""
    sequence, name = job.sequence, "YOLOX" if job.yolox else "MOG2 + CSRT"
    if job.yolox:
        yolox, title = Yolox(job.yolox), "Against YOLOX alone"
    elif sequence:
        csrt, title = CsrtPerTarget(), "Against MOG2 and one CSRT per annotated target"
    else:
        return Section("Against a peer", "Not run: it needs --yolox or --sequence.")
    watch, pipeline = Stopwatch(WARM_FRAMES), job.pipeline()
    shots = islice((sequence.footage if sequence else open_source("scene")).shots(), job.frames)
    # Not frame by frame: the peer's idle threads spin, and that would count against the pipeline.
    while turn := list(islice(shots, TURN_FRAMES)):
        time.sleep(SPIN_SECONDS)
        for shot in turn:
            with watch("pipeline"):
                pipeline.process(shot.image, shot.seconds)
        for shot in turn:
            with watch(name):
                if job.yolox:
                    yolox(shot.image)
                elif sequence:
                    csrt.process(shot.image, sequence.truth.get(shot.number, []))
    wall, _, processor = watch.spread(name)
    rows = [
        (n, *watch.spread(n), wall / watch.mean(n), watch.spread(n)[2] / processor)
        for n in ("pipeline", name)
    ]
    table = Table(("Work", *SPREAD, "Times as fast", "Times the peer's processor time"), rows)
    return Section(title, f"On {sequence.name if sequence else 'the built-in scene'}.", table)


def idle(job: Job) -> Section:
    watch, rng = Stopwatch(WARM_FRAMES), np.random.default_rng(0)
    cases = {"none": (Crowd(0), job.pipeline()), "one": (Crowd(1), job.pipeline())}
    for index, (name, (crowd, pipeline)) in product(range(job.frames), cases.items()):
        image = crowd.render(index)[0]
        image = cv2.add(image, rng.integers(0, 5, image.shape, np.uint8))
        with watch(name):
            pipeline.process(image, index / RATE)
    rows = [(n, *watch.spread(n), watch.spread(n)[2] / watch.spread("one")[2]) for n in cases]
    table = Table(("Movers", *SPREAD, "Times the processor time with one"), rows)
    return Section("Idle", "A standing camera at 640x480, with a little noise.", table)


def nodes(job: Job) -> Section:
    title = "Latency over DDS"
    if importlib.util.find_spec("rclpy") is None:
        return Section(title, "Not run: it needs ROS 2.")
    from movdet_ros.nodes.latency import measure_latency

    images, rows = [image for image, _ in job.scene()], []
    for together in (True, False):
        # Measured anew for each row, since a shared machine's speed drifts.
        watch, pipeline = Stopwatch(WARM_FRAMES), job.pipeline()
        for index, image in enumerate(images):
            with watch("offline"):
                pipeline.process(image, index / RATE)
        latencies, dropped = _in_fresh_process(
            measure_latency, images, RATE, job.settings, together
        )
        median, worst = map(
            float, np.percentile(latencies[min(WARM_FRAMES, len(latencies) // 2) :], (50, 99))
        )
        offline = watch.mean("offline")
        setup = "one process" if together else "several processes"
        rows.append((setup, median, worst, offline, median / offline, dropped))
    header = ("Nodes", "median ms", "p99 ms", "Offline ms", "Times offline", "Dropped frames")
    return Section(
        title, "From a published 640x480 image at 30 Hz to its tracks message.", Table(header, rows)
    )


def _in_fresh_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def memory(job: Job) -> Section:
    rows = []
    for size, rounds in zip(SIZES, (10, 1, 1), strict=True):
        peaks = _in_fresh_process(peak_megabytes, Job(job.settings, job.frames, None), size, rounds)
        rows.append((f"{size[0]}x{size[1]}", peaks[0], peaks[-1] if rounds > 1 else None))
    table = Table(("Size", f"MB after {job.frames} frames", f"MB after {10 * job.frames}"), rows)
    return Section(
        "Memory", "Peak resident memory of a fresh process that runs the pipeline.", table
    )


def start(job: Job) -> Section:
    programs = {
        "first result": "import numpy, movdet_ros; "
        "movdet_ros.Pipeline().process(numpy.zeros((480, 640, 3), 'uint8'), 0)",
        "import torch": "import torch",
    }
    watch = Stopwatch(1)
    for _, (name, program) in product(range(4), programs.items()):
        with watch(name):
            subprocess.run([sys.executable, "-c", f"{program}; import os; os._exit(0)"], check=True)
    rows = [(n, watch.mean(n), watch.mean(n) / watch.mean("import torch")) for n in programs]
    table = Table(("Until", "mean ms", "Times torch's"), rows)
    return Section("Start", "A fresh process with default settings and warm caches.", table)


PARTS: dict[str, Callable[[Job], Section]] = {
    part.__name__: part
    for part in (sizes, targets, networks, depth, kcf, peer, idle, nodes, memory, start)
}


def run_benchmarks(
    parts: list[str],
    settings: Configuration,
    frames: int,
    sequence: Path | None,
    out: Path,
    yolox: Path | None = None,
) -> None:
    if not 10 <= frames <= 2000:
        raise SettingsError(f"--frames must be 10 to 2000, not {frames}")
    job = Job(settings, frames, find_mot_sequences(sequence)[0] if sequence else None, yolox)
    # A wrong model or folder is refused now, and not after minutes of other parts.
    if yolox:
        Yolox(yolox)
    out.mkdir(parents=True, exist_ok=True)
    placement = choose_placement(settings.detector)
    gpu = (
        f", {torch.cuda.get_device_name(placement.device)}"
        if placement.device.type == "cuda"
        else ""
    )
    sections = [
        Section(
            "Hardware",
            f"{describe_hardware()}{gpu}; torch {torch.__version__}; "
            f"the detector's network on {build_detector(settings.detector).placement}.",
        )
    ]
    print(sections[0].text)
    for part in parts:
        sections.append(section := PARTS[part](job))
        print(f"\n{section.title}. {section.text}\n{section.table or ''}", flush=True)
    tables = {
        s.title: [dict(zip(s.table.header, row, strict=True)) for row in s.table.rows]
        for s in sections
        if s.table
    }
    write_results(out, setup=sections[0].text, tables=tables)
    write_report(out / "report.html", "Speed", sections)
