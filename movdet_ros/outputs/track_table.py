"""`tracks.csv`: one row for each track in each frame, lost tracks too."""

from __future__ import annotations

import csv
from typing import TextIO

from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.reports import PipelineResult
from movdet_ros.outputs.movers import range_of

COLUMNS = (
    *("time", "frame", "id", "x", "y", "w", "h", "state", "flag", "update", "reason", "class"),
    *("score", "response", "pixel_velocity_x", "pixel_velocity_y", "frame_id"),
    *(f"{name}_{axis}" for name in ("position", "velocity") for axis in "xyz"),
    *("range", "time_to_contact", "zones"),
)


def as_text(*values: object) -> str:
    """A spreadsheet would run text that begins like a formula, and may begin a cell at a ';'."""
    texts = map(str, values)
    return ";".join(f"'{t}" if t.lstrip()[:1] in ("=", "+", "-", "@") else t for t in texts)


def as_number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


class TrackTable:
    def __init__(self, file: TextIO, world_frame: str) -> None:
        self._writer, self._world_frame = csv.writer(file, lineterminator="\n"), world_frame
        self._writer.writerow(COLUMNS)

    def add(self, shot: RecordedFrame, result: PipelineResult, seconds: float) -> None:
        frame_id = as_text(shot.frame_id if result.pose is None else self._world_frame)
        for track in result.reported:
            spatial = [""] * 7
            if track.position is not None and track.velocity is not None:
                spatial = [
                    frame_id,
                    *(f"{value:.3f}" for value in (*track.position, *track.velocity)),
                ]
            self._writer.writerow(
                [
                    f"{seconds:.6f}",
                    shot.number,
                    as_text(track.id),
                    *(f"{value:.2f}" for value in track.box),
                    track.state.value,
                    int(track.state.flag),
                    int(track.state.update),
                    track.reason.value,
                    as_text(track.class_id),
                    *(f"{value:.3f}" for value in (track.score, track.response)),
                    *(f"{value:.1f}" for value in track.pixel_velocity),
                    *spatial,
                    as_number(range_of(track, result.pose)),
                    as_number(track.time_to_contact),
                    as_text(*track.zones),
                ]
            )
