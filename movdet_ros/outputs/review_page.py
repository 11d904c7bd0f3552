"""`report.html`: a run's video, timeline and tracks, on a page that needs no server."""

from __future__ import annotations

import base64
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import jinja2

from movdet_ros.core.boxes import Box
from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.frame import Frame
from movdet_ros.core.reports import PipelineResult, TrackId, TrackReport

# A track that has more loses every second one, so a long life costs no more than a short one.
MOST_SAMPLES, MOST_SPANS = 160, 200
THUMBNAIL = 72
THUMBNAIL_SECONDS = 1.0  # By then a target has come fully into view.


class Life:
    """What the page shows of one track. Times are the video's."""

    def __init__(self, track: TrackReport, seconds: float) -> None:
        self.name, self.class_id, self.start = str(track.id), track.class_id, seconds
        self.end, self.thumbnail = seconds, ""
        self.spans: list[tuple[float, str, str]] = []
        self.samples: list[list[float | None]] = []
        self._frames, self._stride, self._pictured = 0, 1, 0

    def add(
        self, track: TrackReport, shot: RecordedFrame, seconds: float, result: PipelineResult
    ) -> None:
        self.end = seconds
        if not self.spans or self.spans[-1][1] != track.state.value:
            self.spans.append((round(seconds, 3), track.state.value, track.reason.value))
            if len(self.spans) > MOST_SPANS:
                lengths = [
                    b[0] - a[0] for a, b in zip(self.spans[1:], self.spans[2:], strict=False)
                ]
                del self.spans[1 + lengths.index(min(lengths))]
        if self._frames % self._stride == 0:
            # From above: x and y in the world, or right and ahead of the camera.
            ground = [0, 2] if result.pose is None else [0, 1]
            place = (None, None) if track.position is None else track.position[ground].tolist()
            values = seconds, track.response, *(track.thresholds or (None, None)), *place
            self.samples.append([None if value is None else round(value, 3) for value in values])
            if len(self.samples) > MOST_SAMPLES:
                self.samples, self._stride = self.samples[::2], 2 * self._stride
        self._frames += 1
        is_due = (
            self._pictured == 1 and seconds - self.start > THUMBNAIL_SECONDS and track.state.update
        )
        if not self._pictured or is_due:
            side = 1.15 * max(track.box.w, track.box.h, 8)
            patch = Frame(shot.image).patch(
                Box.around(*track.box.centre, side, side), (THUMBNAIL,) * 2
            )
            self.thumbnail = base64.b64encode(
                cv2.imencode(".jpg", patch, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
            ).decode()
            self._pictured += 1

    def as_json(self) -> str:
        return json.dumps(
            {name: value for name, value in vars(self).items() if name[0] != "_"},
            separators=(",", ":"),
        )


class ReviewPage:
    """Tracks that have ended wait in a scratch file, so that memory does not grow with the run."""

    def __init__(self, scratch: Path) -> None:
        self._ended = tempfile.TemporaryFile("w+", dir=scratch)  # noqa: SIM115
        self._lives: dict[TrackId, Life] = {}
        self._seconds = 0.0

    def add(self, shot: RecordedFrame, result: PipelineResult, seconds: float) -> None:
        """`seconds` is the time at which the video shows this frame."""
        self._seconds, lives = seconds, {}
        for track in result.reported:
            is_known = track.id in self._lives
            lives[track.id] = self._lives.pop(track.id) if is_known else Life(track, seconds)
            lives[track.id].add(track, shot, seconds, result)
        self._end_all()
        self._lives = lives

    def write(
        self,
        path: Path,
        *,
        source: str,
        video: str,
        note: str,
        settings: Mapping[str, Mapping[str, object]],
    ) -> None:
        self._end_all()
        self._ended.seek(0)
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("movdet_ros.outputs"), autoescape=True
        )
        page = environment.get_template("review.html").generate(
            source=source,
            video=video,
            note=note,
            settings=settings,
            seconds=self._seconds,
            tracks=self._tracks(),
        )
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(page)

    def close(self) -> None:
        self._ended.close()

    def _end_all(self) -> None:
        self._ended.writelines(f"{life.as_json()}\n" for life in self._lives.values())
        self._lives = {}

    def _tracks(self) -> Iterator[object]:
        return map(json.loads, self._ended)
