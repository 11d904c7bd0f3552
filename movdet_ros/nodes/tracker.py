"""The tracker node: `image` and `detections` in; `tracks`, `track_status` and `markers` out."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.reports import PipelineResult, TrackReport
from movdet_ros.core.sight import NO_RANGE, STARTING
from movdet_ros.core.stamps import stamp_of
from movdet_ros.core.zones import Counts
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.nodes.candidates import candidates_of, candidates_topic
from movdet_ros.nodes.conversions import MESSAGES, detections_of, ignored_of
from movdet_ros.nodes.detection_inbox import KEPT, Delivery, DetectionInbox, Unanswered
from movdet_ros.nodes.image_node import OUTPUT_DEPTH
from movdet_ros.nodes.images import ImageMessage
from movdet_ros.nodes.markers import Markers
from movdet_ros.nodes.objects import ObjectFeed
from movdet_ros.nodes.observing_node import ObservingNode
from movdet_ros.nodes.requests import Requests
from movdet_ros.nodes.subscriptions import MatchedSubscription, publishers_of
from movdet_ros.parameters.node_settings import TrackerNodeSettings
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.measurement import Source
from movdet_ros.tracking.spatial.sight_check import Answer, SightCheck
from movdet_ros.tracking.warm_up import warm_up_tracking

UNALARMING = NO_RANGE.cause, STARTING.cause
HEAD_START_SECONDS = 0.03  # The most that a detector in this process gets on a frame.


class TrackerNode(ObservingNode[TrackerNodeSettings]):
    wants_sweeps = True

    def __init__(self, **options: Any) -> None:
        super().__init__("tracker", TrackerNodeSettings(), **options)
        self._manager = TrackManager(self.settings)
        self._manager_lock = threading.Lock()
        self._inbox = DetectionInbox()
        self._markers = Markers()
        self._device = "cpu"
        self._reported: list[TrackReport] = []
        self._counts: Counts = {}
        self._positions, self._sight = "none", NO_RANGE
        self._ignored: list[Box] = []
        self._detections = MatchedSubscription(self, self._on_detections)
        self._candidates = MatchedSubscription(self, self._on_candidates)
        self._requests, self._objects = Requests(self), ObjectFeed(self)
        self._rivals = ""
        self._tracks_output = self.create_publisher(Detection2DArray, "tracks", OUTPUT_DEPTH)
        self._status_output = self.create_publisher(DiagnosticArray, "track_status", OUTPUT_DEPTH)
        self._3d_output = self.create_publisher(Detection3DArray, "tracks_3d", OUTPUT_DEPTH)
        self._obstacle_output = self.create_publisher(PointCloud2, "obstacles", OUTPUT_DEPTH)
        self._pose_output = self.create_publisher(PoseStamped, "target_pose", OUTPUT_DEPTH)
        self._marker_output = self.create_publisher(MarkerArray, "markers", OUTPUT_DEPTH)

    def prepare(self, settings: TrackerNodeSettings) -> None:
        warm_up_tracking(settings)
        self._device = settings.placement()

    def start(self) -> None:
        self._manager.reset()
        self._inbox = DetectionInbox()
        self._times: deque[tuple[int, float]] = deque(maxlen=KEPT)
        self._ego_motion = EgoMotionEstimator(self.settings)
        self._reported, self._counts = [], {}
        self._sight, self._sight_check = NO_RANGE, SightCheck()
        super().start()

    def stop(self) -> None:
        super().stop()
        for source in (self._detections, self._candidates, self._requests, self._objects):
            source.close()

    def poll(self) -> None:
        """Where only our own detector publishes, its candidates stand in for `detections`."""
        own, everyone = (
            len(publishers_of(self, Detection2DArray, topic))
            for topic in (candidates_topic(self), self.resolve_topic_name("detections"))
        )
        if own >= max(everyone, 1):
            self._detections.close()
            self._candidates.follow(Detection2DArray, candidates_topic(self))
        else:
            self._candidates.close()
            self._detections.follow(Detection2DArray, "detections")
        rivals = f"detections has {everyone} publishers: give a class detector's boxes to objects"
        self._rivals = rivals * (everyone > 1)
        self._requests.poll()
        self._objects.poll()
        if self._manager_lock.acquire(blocking=False):
            try:
                self._requests.apply(self._manager, self._times, None)
            finally:
                self._manager_lock.release()
        super().poll()

    @property
    def _has_detector(self) -> bool:
        return self._detections.has_publisher or self._candidates.has_publisher

    @property
    def _is_detector_prompt(self) -> bool:
        """Whether it has been answering in time. A slow one must not delay the tracks."""
        return self._has_detector and self._inbox.delay <= self.settings.detection_wait

    def wants_tf(self) -> bool:
        return bool(self.settings.marker_frame)

    def is_connected(self) -> bool:
        return super().is_connected() and (
            self._has_detector or not self.settings.start_from_detections
        )

    def details(self) -> dict[str, object]:
        return {
            "device": self._device,
            "detector_connected": int(self._has_detector),
            "positions": self._positions,
            "sight": self._sight.cause or "clear",
            "unmatched_detections": self._inbox.unmatched,
            "zones": self.settings.zones,
            "lines": self.settings.lines,
        }

    def concern(self) -> str:
        inputs = (
            self._detector_concern(),
            self._rivals,
            self._objects.concern(self.settings.input_timeout),
        )
        return "; ".join(filter(None, (*inputs, super().concern(), self._blind())))

    def _blind(self) -> str:
        """The warning for a stopped cloud. There is none without detections and subscribers."""
        is_wanted = self.settings.start_from_detections or (
            self._obstacle_output.get_subscription_count()
        )
        is_fault = not self._sight.is_clear and self._sight.cause not in UNALARMING
        return f"no obstacles: {self._sight.cause}" if is_fault and is_wanted else ""

    def _detector_concern(self) -> str:
        if self.settings.start_from_detections and not self._has_detector:
            return f"no publisher on {self.resolve_topic_name('detections')}"
        expects = self.settings.start_from_detections or self._has_detector
        if expects and (silence := self._inbox.silence()) > self.settings.input_timeout:
            return f"no detections for {silence:.0f} s: is the detector alive?"
        if (
            time.monotonic() - self._inbox.used_at > self.settings.input_timeout
            and self._inbox.is_failing
        ):
            return "detections match no buffered frame: check their stamps, or raise buffer_time"
        return ""

    def further_statuses(self) -> list[DiagnosticStatus]:
        is_current = self.is_active and self.health.silence() < self.settings.input_timeout
        tracks = self._reported * is_current
        return [MESSAGES.tracks_summary(self.label, self.frame_id, tracks, self._counts)]

    def on_picture(self, picture: ImageMessage) -> None:
        self.submit(picture, self._track)

    def _on_detections(self, message: Detection2DArray) -> None:
        self._ignored = []
        self._deliver(message.header, detections_of(message), Source.EXTERNAL)

    def _on_candidates(self, message: Detection2DArray) -> None:
        self._ignored = ignored_of(message)
        self._deliver(message.header, candidates_of(message), Source.CANDIDATE)

    def _deliver(self, header: Header, found: list[Detection] | None, source: Source) -> None:
        with self.worker.changed:
            self._inbox.deliver(stamp_of(header), found, source)
            self.worker.changed.notify_all()

    def _track(self, picture: ImageMessage) -> None:
        if self._is_detector_prompt:
            # The tracks wait for its answer anyway, and two threads would fight over the GIL.
            wait = min(HEAD_START_SECONDS, self.settings.detection_wait)
            picture.is_free.wait(picture.arrived + wait - time.monotonic())
        with self._manager_lock:
            self._track_frame(picture)

    def _track_frame(self, picture: ImageMessage) -> None:
        observation, restarted = self.observe(picture)
        patience = self.settings.buffer_time + self.settings.detection_wait
        with self.worker.changed:
            if restarted:
                self._inbox.restart()
                self._times.clear()
                self._ego_motion.reset()
                self._sight_check = SightCheck()
            late = self._inbox.take_late(picture.stamp)
        self._ego_motion.settings = self.settings
        motion = self._ego_motion.estimate(observation)
        manager = self._manager
        manager.settings = self.settings
        if restarted:
            manager.restart()
        answers = []
        for seconds, delivery in late:
            used = self._observe(delivery, seconds)
            self._inbox.count(used=used)
            answers += [Answer(seconds, delivery.detections is not None)] * used
        self._requests.apply(manager, self._times, picture.stamp)
        manager.advance(motion)
        self._times.append((picture.stamp, observation.seconds))
        self._objects.apply(manager, self._times, observation.frame.size, self.settings)
        with self.worker.changed:
            self._await_detections(picture)
            own = self._inbox.take_own(
                Unanswered(picture.stamp, picture.arrived, observation.seconds), patience
            )
        if own:
            self._observe(own, observation.seconds)
            answers.append(Answer(observation.seconds, own.detections is not None))
        result = self._sight_check.judged(manager.conclude(), motion, answers, self._ignored.copy)
        self._publish(picture.header, result)
        manager.train()

    def _observe(self, delivery: Delivery, seconds: float) -> bool:
        if delivery.source is Source.CANDIDATE:
            # As the detector does, so that both take the same key frames.
            self._ego_motion.note_movers(delivery.detections or [])
        return self._manager.observe(delivery.detections, seconds, delivery.source)

    def _await_detections(self, picture: ImageMessage) -> None:
        if self._is_detector_prompt:
            self.worker.changed.wait_for(
                lambda: (
                    self._inbox.settles(picture.stamp, picture.arrived)
                    or self.worker.is_full
                    or not self.worker.running
                ),
                picture.arrived + self.settings.detection_wait - time.monotonic(),
            )

    def _publish(self, header: Header, result: PipelineResult) -> None:
        settings, tracks = self.settings, result.reported
        spatial = MESSAGES.spatial_header(header, result, settings.world_frame)
        sight = result.sight
        if sight.is_ranged:
            self._3d_output.publish(MESSAGES.tracks_3d(spatial, result))
        # Otherwise an empty cloud would tell a planner that the way is clear.
        if sight.is_clear:
            self._obstacle_output.publish(
                MESSAGES.obstacles(spatial, result, settings.prediction_time)
            )
        if (target := result.target) and target.position is not None:
            self._pose_output.publish(MESSAGES.target_pose(spatial, result, target.position))
        self._tracks_output.publish(MESSAGES.tracks(header, tracks))
        self._status_output.publish(MESSAGES.track_statuses(self.label, header, tracks))
        if self._marker_output.get_subscription_count():
            self._publish_markers(spatial, result)
        self._positions = spatial.frame_id if sight.is_ranged else "none"
        if sight.is_ranged and result.pose is None:
            self._positions += f" (no tf to {settings.world_frame})"
        known, self._sight = self._sight, sight
        if sight.cause != known.cause:
            if blind := self._blind():
                self.get_logger().warning(blind, throttle_duration_sec=5)
            self.report()
        before, self._reported = self._reported, tracks
        has_counted, self._counts = result.counts != self._counts, result.counts
        if has_counted or [(t.id, t.state) for t in before] != [(t.id, t.state) for t in tracks]:
            self.report()

    def _publish_markers(self, header: Header, result: PipelineResult) -> None:
        frame = self.settings.marker_frame
        upright = bool(frame) and not self.spatial.links(frame, header.frame_id)
        header = Header(stamp=header.stamp, frame_id=frame) if upright else header
        markers = self._markers.update(header, result, upright=upright)
        if markers.markers:
            self._marker_output.publish(markers)
