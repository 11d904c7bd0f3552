"""`report.html`: a run's video, movers and settings, on a page that needs no server."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from movdet_ros.core.settings import Settings
from movdet_ros.core.state import Reason
from movdet_ros.outputs.movers import Mover
from movdet_ros.outputs.overlay_file import OverlayFacts
from movdet_ros.outputs.pages import write_page
from movdet_ros.outputs.run_record import RunRecord
from movdet_ros.outputs.series import Way

REASONS = {
    Reason.CONFIRMED: "it moved for long enough to count as a mover",
    Reason.STARTED: "a user started it",
    Reason.DETECTED: "the detector sees it move",
    Reason.STRONG_RESPONSE: "it looks like itself again",
    Reason.WEAK_RESPONSE: "it looks less like itself, and may be partly hidden",
    Reason.DEFORMED: "its shape changed suddenly",
    Reason.OVERLAP: "another mover overlaps it",
    Reason.NOT_SEEN: "neither its motion nor its look was found",
    Reason.LEFT_FRAME: "it left the picture",
}


def listed_settings(settings: Settings) -> dict[str, Any]:
    """The player's `source` is not the run's, and may hold a password."""
    return {name: value for name, _, value in settings.entries() if name != "source"}


def write_review_page(
    path: Path,
    record: RunRecord,
    movers: Iterable[Mover],
    settings: Mapping[str, Settings],
    video: OverlayFacts | None,
    robot: Way,
    world_frame: str,
) -> None:
    changed: dict[tuple[str, Any, Any], list[str]] = {}
    for node, own in settings.items():
        for name, spec, value in own.entries():
            if value != spec.default and name in listed_settings(own):
                changed.setdefault((name, value, spec.default), []).append(node)
    way = robot.samples()
    run = {
        "start": record.start,
        "end": record.end,
        "rate": record.rate,
        "video": video and video._asdict(),
        "robot": way,
        "world_frame": world_frame,
        "reasons": {reason.value: words for reason, words in REASONS.items()},
    }
    tracks = (_track(mover, in_world=bool(way)) for mover in movers)
    write_page(path, "review.html", record=record, changed=changed, run=run, tracks=tracks)


def _track(mover: Mover, *, in_world: bool) -> dict[str, Any]:
    life, unused = mover.life, "pixel_speed" * ("speed" in mover.series)
    return {
        "name": str(life.id),
        "class_id": mover.class_id,
        "start": life.start,
        "end": life.end,
        "duration": life.duration,
        "reported_until": mover.reported_until,
        "is_at_edge": bool(mover.is_at_edge),
        "is_moving": bool(mover.is_moving),
        "changes": mover.changes,
        "visits": mover.visits,
        "crossings": sorted(mover.crossings),
        "series": {name: own.samples() for name, own in mover.series.items() if name != unused},
        "way": (mover.in_world if in_world else mover.from_camera).samples(),
        "thumbnail": base64.b64encode(mover.thumbnail).decode(),
    }
