"""Each track's record over a whole run, for the terminal, `movers.csv` and the page."""

from __future__ import annotations

import io
import math
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from movdet_ros.core.boxes import MOVING, Box
from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.frame import Frame
from movdet_ros.core.reports import PipelineResult, TrackId, TrackReport
from movdet_ros.outputs.series import Series, Way
from movdet_ros.outputs.summary import Life

THUMBNAIL = 88
# A view replaces the thumbnail if it is this much larger. A hidden or cut one counts for less.
BETTER_VIEW, POOR_VIEW = 1.3, 0.1


def range_of(track: TrackReport, pose: np.ndarray | None) -> float | None:
    """Metres from the camera to its surface, or to its centre where this frame has no depth."""
    if track.place and track.place.surface is not None:
        return math.hypot(*track.place.surface)
    if track.position is None:
        return None
    return math.dist(track.position, (0, 0, 0) if pose is None else pose[:3, 3])


class Mover:
    """Times are the recording's. A lost track's numbers are guesses, and are left out."""

    def __init__(self, track: TrackReport, shot: RecordedFrame, seconds: float) -> None:
        self.life, self.class_id = Life(track.id, seconds, seconds), track.class_id
        self.first_frame = self.last_frame = shot.number
        self.first_stamp = shot.seconds
        self.reported_until = seconds
        self.is_at_edge, self.is_moving = False, True
        self.changes: list[tuple[float, str, str]] = []  # Time, state, reason.
        self.visits: list[tuple[float, str, bool]] = []  # Time, zone, whether it went in.
        self.crossings: list[tuple[float, str, str]] = []  # Time, line, direction.
        self.series: dict[str, Series] = defaultdict(Series)
        self.in_world, self.from_camera = Way(), Way()
        self.thumbnail = b""
        self._zones: tuple[str, ...] = ()
        self._best_view = -1.0

    @property
    def zones(self) -> list[str]:
        return list(dict.fromkeys(zone for _, zone, _ in self.visits))

    def highest(self, name: str) -> tuple[float, float] | None:
        """The value and its time."""
        return self.series[name].highest if name in self.series else None

    @property
    def nearest(self) -> tuple[float, float] | None:
        return self.series["range"].lowest if "range" in self.series else None

    def add(
        self, track: TrackReport, shot: RecordedFrame, seconds: float, result: PipelineResult
    ) -> None:
        self.reported_until = seconds
        self.life.add(seconds, track.state)
        if not self.changes or self.changes[-1][1] != track.state.value:
            self.changes.append((seconds, track.state.value, track.reason.value))
        if not track.state.flag:
            return
        self.last_frame, self.is_moving = shot.number, track.moving
        self.class_id = self.class_id if track.class_id == MOVING else track.class_id
        self.visits += [(seconds, zone, False) for zone in self._zones if zone not in track.zones]
        self.visits += [(seconds, zone, True) for zone in track.zones if zone not in self._zones]
        self._zones = track.zones
        values = {
            "speed": None if track.velocity is None else math.hypot(*track.velocity),
            "pixel_speed": math.hypot(*track.pixel_velocity),
            "range": range_of(track, result.pose),
            "confidence": track.confidence,
            "response": track.response,
        }
        for name, value in values.items():
            if value is not None and math.isfinite(value):
                self.series[name].add(seconds, float(value))
        if track.position is not None and np.isfinite(track.position).all():
            if result.pose is None:
                self.from_camera.add(seconds, *(track.position @ result.axes)[::2])
            else:
                self.in_world.add(seconds, *track.position[:2])
        self._take_picture(track, shot.image)

    def _take_picture(self, track: TrackReport, image: np.ndarray) -> None:
        box, (height, width) = track.box, image.shape[:2]
        self.is_at_edge = min(box.x, box.y, width - box.x - box.w, height - box.y - box.h) < 1
        view = box.area * (1 if track.state.update and not self.is_at_edge else POOR_VIEW)
        if view > BETTER_VIEW * self._best_view:
            side = 1.15 * max(box.w, box.h, 8)
            patch = Frame(image).patch(Box.around(*box.centre, side, side), (THUMBNAIL,) * 2)
            self.thumbnail = cv2.imencode(".jpg", patch, [cv2.IMWRITE_JPEG_QUALITY, 70])[
                1
            ].tobytes()
            self._best_view = view


class Movers:
    """Those that are not reported now wait in a scratch file, so that memory stays flat."""

    def __init__(self, scratch: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self._offsets: dict[TrackId, int] = {}  # In the order in which they began.
        self._present: dict[TrackId, Mover] = {}

    def add(self, shot: RecordedFrame, result: PipelineResult, seconds: float) -> None:
        """All times are rounded here and only here, so that they agree wherever they are shown."""
        now, gone, self._present = round(seconds, 3), self._present, {}
        for track in result.reported:
            # A track that had to give up its place may be reported again under its id.
            if track.id in self._offsets:
                mover = gone.pop(track.id, None) or self._load(track.id)
            elif track.state.flag:
                mover, self._offsets[track.id] = Mover(track, shot, now), -1
            else:
                continue
            mover.add(track, shot, now, result)
            self._present[track.id] = mover
        for name, line, direction, seconds_ago in result.crossings:
            mover = self._present.get(name) or gone[name]
            when = min(max(round(seconds - seconds_ago, 3), mover.life.start), mover.life.end)
            mover.crossings.append((when, line, direction))
        for name, mover in gone.items():
            self._offsets[name] = self._file.seek(0, io.SEEK_END)
            pickle.dump(mover, self._file)

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Mover]:
        return (self._present.get(name) or self._load(name) for name in self._offsets)

    def close(self) -> None:
        self._file.close()

    def _load(self, name: TrackId) -> Mover:
        self._file.seek(self._offsets[name])
        return pickle.load(self._file)
