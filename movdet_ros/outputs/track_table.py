"""`tracks.csv`: one row for each track in each frame, lost tracks too."""

from __future__ import annotations

import csv
from typing import TextIO

from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.reports import PipelineResult

COLUMNS = (
    *("time", "frame", "id", "x", "y", "w", "h", "state", "flag", "update", "reason", "class"),
    *("score", "response", "pixel_velocity_x", "pixel_velocity_y", "frame_id"),
    *(f"{name}_{axis}" for name in ("position", "velocity") for axis in "xyz"),
)


def as_text(value: object) -> str:
    """A spreadsheet would run text that begins like a formula."""
    text = str(value)
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") else text


class TrackTable:
    def __init__(self, file: TextIO, world_frame: str) -> None:
        self._writer, self._world_frame = csv.writer(file, lineterminator="\n"), world_frame
        self._writer.writerow(COLUMNS)

    def add(self, shot: RecordedFrame, result: PipelineResult) -> None:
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
                    f"{shot.seconds:.6f}",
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
                ]
            )
