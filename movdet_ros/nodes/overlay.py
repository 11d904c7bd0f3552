"""The overlay node: draws tracks on their own frames, while someone watches or records."""

from __future__ import annotations

import contextlib
import math
from collections import deque
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from movdet_ros.core.boxes import MOVING
from movdet_ros.core.errors import SettingsError
from movdet_ros.core.stamps import stamp_of
from movdet_ros.core.state import TrackState
from movdet_ros.core.zones import LINES, ZONES, Counts, ZoneSettings, counts_in
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.nodes.conversions import box_of, image_message, status_rows
from movdet_ros.nodes.image_node import ImageNode
from movdet_ros.nodes.images import ImageMessage
from movdet_ros.nodes.subscriptions import MatchedSubscription
from movdet_ros.outputs.drawing import Mark, Painter
from movdet_ros.outputs.files import free_name
from movdet_ros.outputs.video_writer import VideoWriter
from movdet_ros.parameters.node_settings import OverlaySettings

KEPT_PICTURES = 15


class OverlayNode(ImageNode[OverlaySettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("overlay", OverlaySettings(), **options)
        self.video: VideoWriter | None = None
        self._painter = Painter()
        self._counts: Counts = {}
        self._pictures: deque[ImageMessage] = deque()
        self._tracks: deque[Detection2DArray] = deque(maxlen=KEPT_PICTURES)
        self._statuses: deque[DiagnosticArray] = deque(maxlen=KEPT_PICTURES)
        self._tracks_input = MatchedSubscription(self, lambda m: self._join(self._tracks, m))
        self._status_input = MatchedSubscription(self, lambda m: self._join(self._statuses, m))
        self._output = self.create_publisher(Image, "overlay", 2)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def prepare(self, settings: OverlaySettings) -> None:
        if self.is_active and settings.video != self.settings.video:
            raise SettingsError("video can change only while the overlay is inactive")
        if settings.video and not settings.video.lower().endswith(".mp4"):
            raise SettingsError(f"video must end in .mp4, not {settings.video!r}")
        self._painter.trail_time = settings.trail_time

    def start(self) -> None:
        self.video = None
        if self.settings.video:
            self.video = VideoWriter(free_name(Path(self.settings.video).expanduser()))
            self.video.path.parent.mkdir(parents=True, exist_ok=True)
            self.get_logger().info(f"recording to {self.video.path}")
        super().start()

    def stop(self) -> None:
        self._rest()
        super().stop()
        if self.video:
            self.video.close()

    def wants_images(self) -> bool:
        return bool(self.video or self._output.get_subscription_count())

    def is_connected(self) -> bool:
        return super().is_connected() and (
            self._tracks_input.has_publisher or not self.wants_images()
        )

    def poll(self) -> None:
        if self.wants_images():
            self._tracks_input.follow(Detection2DArray, "tracks")
            self._status_input.follow(DiagnosticArray, "track_status")
        else:
            self._rest()
        super().poll()

    def on_picture(self, picture: ImageMessage) -> None:
        if len(self._pictures) == KEPT_PICTURES:
            self._pictures.popleft()
            self.health.count_dropped()
        self._join(self._pictures, picture)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """The nodes of this namespace say there which regions they ignore, and what they count."""
        for status, row in zip(message.status, status_rows(message), strict=True):
            if status.name.rpartition("/")[0] != self.label.rpartition("/")[0]:
                continue
            with contextlib.suppress(SettingsError):
                if "ignore_regions" in row:
                    self._painter.ignored = MotionSettings(row["ignore_regions"]).ignored()
                if ZONES in row and LINES in row:
                    self._painter.zones = ZoneSettings(row[ZONES], row[LINES])
            if status.name.endswith(": tracks"):
                self._counts = counts_in(row)

    def _rest(self) -> None:
        self._tracks_input.close()
        self._status_input.close()
        for waiting in (self._pictures, self._tracks, self._statuses):
            waiting.clear()

    def _join(self, queue: deque[Any], item: Any) -> None:
        """Draws once the picture, the tracks and the statuses of one stamp are all here."""
        queue.append(item)
        stamp = stamp_of(item.header)
        queues: tuple[deque[Any], ...] = self._pictures, self._tracks, self._statuses
        places = [
            next((i for i, m in enumerate(q) if stamp_of(m.header) == stamp), -1) for q in queues
        ]
        if min(places) < 0:
            return
        for _ in range(places[0]):
            self.health.count_dropped()
        picture, tracks, statuses = (
            [waiting.popleft() for _ in range(place + 1)][-1]
            for waiting, place in zip(queues, places, strict=True)
        )
        self.submit(picture, lambda p: self._draw(p, _marks(tracks, statuses)))

    def _draw(self, picture: ImageMessage, marks: list[Mark]) -> None:
        drawn = self._painter.paint(picture.frame().image, picture.seconds, marks, self._counts)
        if self._output.get_subscription_count():
            self._output.publish(image_message(drawn, picture.header))
        if self.video:
            self.video.add(drawn, picture.seconds)


def _marks(tracks: Detection2DArray, statuses: DiagnosticArray) -> list[Mark]:
    rows, marks = {row.get("id"): row for row in status_rows(statuses)}, []
    for item in tracks.detections:
        row = rows.get(item.id, {})
        state = (
            TrackState.OCCLUDED if row.get("state") == TrackState.OCCLUDED else TrackState.TRACKING
        )
        velocity = [float(row[key]) for axis in "xyz" if (key := f"velocity_{axis}") in row]
        speed = math.hypot(*velocity) if velocity else None
        class_id = item.results[0].hypothesis.class_id if item.results else MOVING
        marks.append(Mark(item.id, box_of(item), state, speed, class_id))
    return marks
