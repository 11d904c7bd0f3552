"""The `movdet` command's arguments, and the executables that `ros2 run` starts."""

from __future__ import annotations

import argparse
import atexit
import gc
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from movdet_ros import __version__
from movdet_ros.core.errors import MovdetError
from movdet_ros.networks.compute import ComputeSettings

USER_ERROR, INTERRUPTED = 2, 130
SOURCE_HELP = "a video, an RTSP or HTTP URL, a folder, a bag, a camera's number, scene, scene-scan"
EVAL_EXTRA = ("matplotlib", "motmetrics")
PIPELINE_NODES = ("detector", "tracker", "overlay")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USER_ERROR, f"{self.prog}: error: {message} (see --help)\n")


def seconds(text: str) -> float:
    """A time as 90, 90.5s, 1:30 or 1:01:30.5."""
    if not re.fullmatch(
        r"(\d{1,6}:([0-5]?\d:)?[0-5]?\d(\.\d*)?)|(\d{1,9}\.?\d*|\.\d+) ?s?", text.strip()
    ):
        raise argparse.ArgumentTypeError(f"{text!r} is no time; write 90, 90.5, 1:30 or 1:01:30")
    parts = reversed(text.rstrip("s ").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def build_parser() -> Parser:
    parser = Parser(prog="movdet", description="Finds whatever moves, and keeps hold of it.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        group: argparse._SubParsersAction,
        name: str,
        text: str,
        *,
        out: str = "",
        tunable: bool = True,
    ) -> Parser:
        command = group.add_parser(name, help=text, description=text)
        command.set_defaults(command=name if group is commands else f"eval_{name}")
        if out:
            command.add_argument("--out", type=Path, default=Path(out), help=f"default: {out}")
        if tunable:
            command.add_argument("--params", type=Path, metavar="FILE", help="a ROS parameter file")
            command.add_argument(
                "-p",
                "--set",
                action="append",
                default=[],
                metavar="NAME=VALUE",
                help="one parameter; wins over the file",
            )
        return command

    run = add(
        commands, "run", "Track sources without ROS: tables, a video and a page.", out="out/run"
    )
    run.add_argument(
        "sources", nargs="+", metavar="SOURCE", help=f"{SOURCE_HELP}; or a folder of recordings"
    )
    run.add_argument(
        "--start", type=seconds, default=0.0, metavar="TIME", help="as 90 or 1:30, into each source"
    )
    run.add_argument("--end", type=seconds, metavar="TIME", help="default: the source's end")
    run.add_argument(
        "--overlay",
        choices=("all", "movers", "none"),
        default="all",
        help="the moments that the annotated video shows; default: all",
    )
    run.add_argument(
        "--overlay-crf",
        type=int,
        choices=range(1, 52),
        metavar="1..51",
        help="x264's quality, where 18 is fine and 35 coarse; default: no larger than the source",
    )
    run.add_argument(
        "--force", action="store_true", help="of several sources, also run those that are complete"
    )
    run.add_argument("--bag", action="store_true", help="also write the nodes' topics to a bag")
    run.add_argument("--masks", action="store_true", help="also write each frame's mask as a PNG")

    demo = add(
        commands,
        "demo",
        "Run the real nodes on a source, on loopback.",
        out="out/demo.mp4",
        tunable=False,
    )
    demo.add_argument("source", nargs="?", default="scene", help=SOURCE_HELP)

    nodes = add(
        commands, "nodes", "Run nodes in one process; --ros-args may follow.", tunable=False
    )
    nodes.add_argument(
        "--only", nargs="+", choices=(*PIPELINE_NODES, "player"), default=PIPELINE_NODES
    )

    maps = add(
        commands, "maps", "Play frames FIRST to LAST, and draw the maps.", out="out/maps.png"
    )
    maps.add_argument("source", help=SOURCE_HELP)
    maps.add_argument(
        "--frames", nargs=2, type=int, default=(1, 6), metavar=("FIRST", "LAST"), help="from 1"
    )
    for command in (run, maps):
        command.add_argument(
            "--topic", default="", help="the image topic of a bag that has several"
        )

    compare = add(
        commands, "compare", "Compare two runs' tracks; exits 1 if they differ.", tunable=False
    )
    for name in ("expected", "got"):
        compare.add_argument(name, type=Path, help="a run's folder, tracks.txt or tracks.csv")
    compare.add_argument(
        "--tolerance", type=float, default=0.3, help="1 - IoU up to which boxes agree; default: 0.3"
    )
    compare.add_argument(
        "--frames", type=int, default=5, help="frames in which a track may disagree; default: 5"
    )

    weights = add(
        commands, "weights", "Fetch weights, for a robot without a network.", tunable=False
    )
    weights.add_argument(
        "names", nargs="*", metavar="NAME", help="mobilenet, dinov2, resnet18, vgg16; default: all"
    )

    pairs = add(
        commands,
        "pairs",
        "Make a table of frame pairs from OTB or VOT folders.",
        out="pairs.csv",
        tunable=False,
    )
    pairs.add_argument("folders", nargs="+", type=Path)
    pairs.add_argument("--every", type=int, default=50, help="frames between pairs")
    pairs.add_argument("--gap", nargs=2, type=int, default=(1, 10), metavar=("MIN", "MAX"))
    pairs.add_argument("--seed", type=int, default=0)
    pairs.add_argument(
        "--exclude", nargs="+", default=[], metavar="NAME", help="sequences to leave out"
    )
    pairs.add_argument("--corrections", type=Path, metavar="CSV", help="sequence,frame,x,y,w,h")

    bench = add(
        commands, "bench", "Measure speed, latency and memory beside peers.", out="out/bench"
    )
    bench.add_argument("--sequence", type=Path, help="a MOTChallenge sequence, for the peer")
    bench.add_argument(
        "--yolox", type=Path, metavar="FILE", help="an ONNX model: the peer in place of CSRT"
    )
    bench.add_argument(
        "--only",
        nargs="+",
        metavar="PART",
        help="sizes, targets, networks, depth, kcf, peer, idle, nodes, memory, start",
    )
    bench.add_argument("--frames", type=int, default=150, help="per measurement")

    kinds = commands.add_parser("eval", help="Measure accuracy beside peers.").add_subparsers(
        required=True, metavar="KIND"
    )
    tracking = add(
        kinds, "tracking", "One-pass evaluation on OTB or VOT folders.", out="out/tracking"
    )
    tracking.add_argument("folder", type=Path)
    tracking.add_argument(
        "--trackers", nargs="+", default=["default", "kcf", "opencv-csrt", "opencv-kcf"]
    )
    tracking.add_argument(
        "--nanotrack",
        nargs=2,
        type=Path,
        metavar=("BACKBONE", "HEAD"),
        help="add this peer, from its ONNX files",
    )
    tracking.add_argument("--sequences", nargs="+", metavar="NAME", help="default: all")
    detection = add(kinds, "detection", "Best box on a table of frame pairs.", out="out/detection")
    detection.add_argument("table", type=Path, help="as `movdet pairs` writes it")
    detection.add_argument("--presets", nargs="+", default=["default", "accurate", "paper"])
    detection.add_argument("--ablation", action="store_true", help="add the paper's Table 1")
    detection.add_argument("--detr", action="store_true", help="add the class-bound peer")
    stream = add(kinds, "stream", "Many targets on MOTChallenge folders.", out="out/stream")
    stream.add_argument("folders", nargs="+", type=Path)
    stream.add_argument(
        "--still", nargs="+", type=Path, default=[], help="clips in which nothing moves"
    )
    stream.add_argument(
        "--without", choices=("depth", "poses"), help="leave these of a sequence unused"
    )
    stream.add_argument(
        "--chosen", action="store_true", help="also follow each target as a user's box"
    )
    stream.add_argument("--trials", action="store_true", help="also stop and hide the targets")
    stream.add_argument(
        "--yolox", type=Path, metavar="FILE", help="an ONNX model, whose boxes are the objects"
    )
    stream.add_argument("--overlay", action="store_true", help="also write annotated videos")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    own = list(sys.argv[1:] if arguments is None else arguments)
    split = (
        own.index("--ros-args") if "--ros-args" in own and own[0] in ("nodes", "demo") else len(own)
    )
    options = build_parser().parse_args(own[:split])
    options.ros_arguments = own[split:]
    logging.basicConfig(format="movdet: %(message)s")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # By default torch's idle threads spin for milliseconds, on cores that other nodes need.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # BLAS gets only small arrays here, and its threads would spin too.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Python's last collections would walk all of torch's objects, and delay Ctrl-C by a second.
    atexit.register(gc.freeze)
    try:
        if options.command in ("nodes", "demo", "run"):
            # OpenCV starts a thread for each core, and all spin after each of its small jobs. Other
            # commands leave that alone, since their peers run on OpenCV too.
            import_module("cv2").setNumThreads(ComputeSettings().thread_count)
        return import_module(f"movdet_ros.cli.{options.command}").execute(options) or 0
    except (MovdetError, OSError) as error:
        print(f"movdet: error: {error}", file=sys.stderr)
        return USER_ERROR
    except ModuleNotFoundError as error:
        if error.name not in EVAL_EXTRA:
            raise
        print(f'movdet: error: this needs {error.name}: pip install ".[eval]"', file=sys.stderr)
        return USER_ERROR
    except KeyboardInterrupt:
        return 0 if options.command == "nodes" else INTERRUPTED


def _node(*names: str) -> int:
    return main(["nodes", "--only", *names, *sys.argv[1:]])


def detector() -> int:
    return _node("detector")


def tracker() -> int:
    return _node("tracker")


def overlay() -> int:
    return _node("overlay")


def player() -> int:
    return _node("player")


def nodes() -> int:
    return _node(*PIPELINE_NODES)
