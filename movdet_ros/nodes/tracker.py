"""The tracker node: `image` and `detections` in; `tracks`, `track_status` and `markers` out."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D, Detection2DArray
from visualization_msgs.msg import MarkerArray

from movdet_ros.core.clock import StreamClock
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import TrackReport
from movdet_ros.node_settings import TrackerNodeSettings
from movdet_ros.nodes.conversions import MESSAGES, box_of, detections_of, stamp_of
from movdet_ros.nodes.detection_inbox import KEPT, DetectionInbox, Unanswered
from movdet_ros.nodes.image_node import OUTPUT_DEPTH, ImageNode
from movdet_ros.nodes.images import Picture
from movdet_ros.nodes.markers import Markers
from movdet_ros.nodes.spatial import SpatialInputs
from movdet_ros.nodes.subscriptions import MatchedSubscription
from movdet_ros.tracking.factory import build_tracker
from movdet_ros.tracking.manager import TrackManager


class TrackerNode(ImageNode[TrackerNodeSettings]):
    QUEUE = 4

    def __init__(self, **options: Any) -> None:
        super().__init__("tracker", TrackerNodeSettings(), **options)
        self._manager = TrackManager(self.settings)
        self._manager_lock = threading.Lock()
        self._inbox = DetectionInbox()
        self._markers = Markers()
        self._device = "cpu"
        self._statuses: list[DiagnosticStatus] = []
        self._user_boxes: deque[Detection2D] = deque(maxlen=KEPT)
        self._detections = MatchedSubscription(self, self._on_detections)
        self._boxes = MatchedSubscription(self, lambda box: self._user_boxes.append(box))
        self._spatial = SpatialInputs(self)
        self._tracks_output = self.create_publisher(Detection2DArray, "tracks", OUTPUT_DEPTH)
        self._status_output = self.create_publisher(DiagnosticArray, "track_status", OUTPUT_DEPTH)
        self._marker_output = self.create_publisher(MarkerArray, "markers", OUTPUT_DEPTH)
        self.create_service(Trigger, "~/reset", self._on_reset)

    def prepare(self, settings: TrackerNodeSettings) -> None:
        build_tracker(settings).warm_up()
        self._device = settings.placement()
        with self._manager_lock:
            self._manager.settings = settings

    def start(self) -> None:
        self._manager.reset()
        self._inbox, self._stream = DetectionInbox(), StreamClock()
        self._times: deque[tuple[int, float]] = deque(maxlen=KEPT)
        self._statuses = []
        super().start()

    def stop(self) -> None:
        for source in (self._detections, self._boxes, self._spatial):
            source.close()
        super().stop()

    def poll(self) -> None:
        self._detections.follow(Detection2DArray, "detections")
        self._boxes.follow(Detection2D, "start_track")
        self._spatial.poll()
        super().poll()

    def is_connected(self) -> bool:
        return super().is_connected() and (
            self._detections.has_publisher or not self.settings.start_from_detections
        )

    def details(self) -> dict[str, object]:
        return {
            "device": self._device,
            "detector_connected": int(self._detections.has_publisher),
            "unmatched_detections": self._inbox.unmatched,
        }

    def concern(self) -> str:
        if self.settings.start_from_detections and not self._detections.has_publisher:
            return f"no publisher on {self.resolve_topic_name('detections')}"
        if (
            time.monotonic() - self._inbox.used_at > self.settings.input_timeout
            and self._inbox.is_failing
        ):
            return "detections match no buffered frame: check their stamps, or raise buffer_time"
        return ""

    def further_statuses(self) -> list[DiagnosticStatus]:
        return (
            self._statuses
            if self.is_active and self.health.silence() < self.settings.input_timeout
            else []
        )

    def on_picture(self, picture: Picture) -> None:
        self.submit(picture, self._track)

    def _on_detections(self, message: Detection2DArray) -> None:
        with self.worker.changed:
            self._inbox.deliver(stamp_of(message.header), detections_of(message))
            self.worker.changed.notify_all()

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._manager_lock:
            self._manager.reset()
        response.success, response.message = True, "all tracks ended"
        return response

    def _track(self, picture: Picture) -> None:
        frame = picture.frame()
        tick = self._stream.tick(picture.seconds, frame.size)
        patience = self.settings.buffer_time + self.settings.detection_wait
        with self.worker.changed:
            if tick.restarted:
                self._inbox.restart()
                self._times.clear()
            late = self._inbox.take_late(picture.stamp)
        with self._manager_lock:
            if tick.restarted:
                self._manager.reset()
            self._start_user_tracks(picture.stamp)
            for seconds, detections in late:
                self._inbox.count(used=self._manager.observe(detections, seconds))
            self._manager.advance(frame, tick.seconds)
        with self.worker.changed:
            self._await_detections(picture)
            own = self._inbox.take_own(
                Unanswered(picture.stamp, picture.arrived, tick.seconds), patience
            )
        with self._manager_lock:
            tracks = self._manager.conclude(own)
        self._times.append((picture.stamp, tick.seconds))
        self._publish(picture, tracks)
        with self._manager_lock:
            self._manager.learn()

    def _await_detections(self, picture: Picture) -> None:
        """Only for a detector that has been answering in time; a slow one must not delay tracks."""
        wait = self.settings.detection_wait
        if self._detections.has_publisher and self._inbox.delay <= wait:
            self.worker.changed.wait_for(
                lambda: (
                    self._inbox.settles(picture.stamp, picture.arrived)
                    or self.worker.is_full
                    or not self.worker.running
                ),
                picture.arrived + wait - time.monotonic(),
            )

    def _start_user_tracks(self, next_stamp: int) -> None:
        """A box waits until its frame has been tracked. Without a stamp, that is the last frame."""
        for _ in range(len(self._user_boxes) if self._times else 0):
            message = self._user_boxes.popleft()
            stamp = stamp_of(message.header)
            if stamp == next_stamp != self._times[-1][0]:
                self._user_boxes.append(message)
                continue
            seconds = (
                min(reversed(self._times), key=lambda entry: abs(entry[0] - stamp))[1]
                if stamp
                else None
            )
            try:
                self.get_logger().info(
                    f"started track {self._manager.start(box_of(message), seconds)}"
                )
            except InputError as error:
                self.get_logger().error(f"start_track: {error}")

    def _publish(self, picture: Picture, tracks: list[TrackReport]) -> None:
        header = picture.header
        places = self._spatial.locate(picture, tracks, self.settings)
        before, self._statuses = (
            self._statuses,
            MESSAGES.track_statuses(self.label, header, tracks, places),
        )
        self._tracks_output.publish(MESSAGES.tracks(header, tracks, places))
        self._status_output.publish(MESSAGES.diagnostics(header, self._statuses))
        if self._marker_output.get_subscription_count():
            markers = self._markers.update(header, tracks, places)
            if markers.markers:
                self._marker_output.publish(markers)
        if [(s.name, s.message) for s in before] != [(s.name, s.message) for s in self._statuses]:
            self.report()
