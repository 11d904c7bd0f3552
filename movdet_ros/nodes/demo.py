"""`movdet demo`: the real nodes on a source, then a summary of what they published."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from tqdm import tqdm

from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import status_rows
from movdet_ros.nodes.isolation import private_ros_environment
from movdet_ros.nodes.process import NODES, OVERRIDES, running_nodes, spin
from movdet_ros.outputs.summary import TrackSummary

DRAIN_SECONDS = 2.0


def run_demo(source: str, video: Path, ros_arguments: Sequence[str]) -> None:
    os.environ.update(private_ros_environment())
    values = {
        "video": str(video),
        "wait_for": "detector tracker overlay",
        "speed": 0,
        "detection_wait": 5,
        "input_timeout": 30,
    }
    os.environ[OVERRIDES] = json.dumps({"source": source})
    arguments = ["--ros-args", "--log-level", "warn"]
    for name, value in values.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    summary = TrackSummary()
    with running_nodes(list(NODES), [*arguments, *ros_arguments]) as nodes:
        player, overlay = nodes["player"], nodes["overlay"]
        progress = tqdm(total=player.footage.count, unit="frame", leave=False, disable=None)

        def note(message: DiagnosticArray) -> None:
            rows = status_rows(message)
            summary.add(stamp_of(message.header) / 1e9, {row["id"]: row["state"] for row in rows})
            progress.update()

        player.create_subscription(DiagnosticArray, "track_status", note, 100)
        spin(list(nodes.values()), lambda: player.is_finished)
        deadline = time.monotonic() + DRAIN_SECONDS * player.is_finished
        spin(
            list(nodes.values()),
            lambda: (
                min(overlay.health.processed, summary.frames) >= player.published
                or time.monotonic() > deadline
            ),
        )
        progress.close()
    print(summary)
    if player.playing_seconds:
        rate = summary.frames / player.playing_seconds
        print(
            f"{rate:.1f} frames/s through the nodes; the source runs at {player.footage.rate:.1f}"
        )
    if overlay.video.path.exists():
        print(f"Annotated video: {overlay.video.path}")
