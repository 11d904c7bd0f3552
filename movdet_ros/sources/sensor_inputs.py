"""Pairs each image with its calibration, range and pose. Nodes and bags both do it here."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from movdet_ros.core.camera import Camera, calibration_key
from movdet_ros.core.errors import InputError
from movdet_ros.core.observation import LatePose, checked_depth, checked_pose
from movdet_ros.core.points import Points
from movdet_ros.core.settings import Settings, setting
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.sources.decoding import decode_depth
from movdet_ros.sources.range_messages import bytes_of, decode_points, name_of
from movdet_ros.sources.transform_tree import Transforms

KEPT_DEPTHS, KEPT_SWEEPS, KEPT_BYTES = 30, 128, 64 << 20
LONGEST_PERIOD = NANOSECONDS // 10  # Of depth or a scan, as far as an image waits for the next.
OLDEST_SWEEP, LATEST_POSE = 0.5, 1.0  # Seconds from the image.
ROBOT_FRAMES = "base_link", "base_footprint"


@dataclass(frozen=True)
class SensorSettings(Settings):
    depth_tolerance: float = setting(0.05, "Largest gap between image and depth stamps.", 0, 1, "s")
    rectified: bool = setting(False, "The images are rectified: use camera_info's P, not K and D.")
    world_frame: str = setting("odom", "The fixed tf frame for positions and velocities.")


@dataclass
class Readings:
    """What goes with one image. `problem` names the first input that could not be used."""

    depth: np.ndarray | None = None
    camera: Camera | None = None
    pose: np.ndarray | None = None
    problem: str = ""
    points: Points | None = None
    late_pose: LatePose | None = None


class SensorInputs:
    """Takes messages of rclpy or of a bag reader. Not thread-safe.

    `sweeps` are `LaserScan` or `PointCloud2` messages. They serve where there is no depth.
    """

    def __init__(self) -> None:
        self.info: Any = None
        self.depths: deque[Any] = deque(maxlen=KEPT_DEPTHS)
        self.sweeps: deque[Any] = deque(maxlen=KEPT_SWEEPS)
        self.transforms = Transforms()
        self._body_frames: dict[str, bool] = {}
        self._calibrated: tuple[object, Camera] | None = None
        self._decoded: tuple[Any, Points] | None = None

    def add_sweep(self, message: Any) -> None:
        kept = KEPT_BYTES // max(bytes_of(message), 1)
        while len(self.sweeps) > kept:
            self.sweeps.popleft()
        self.sweeps.append(message)

    def has_depth(self, header: Any) -> bool:
        """Whether waiting longer would bring this image no nearer depth."""
        if not self.depths or self.info is None:
            return False
        stamp, newest = stamp_of(header), stamp_of(self.depths[-1].header)
        period = newest - stamp_of(self.depths[-2].header) if len(self.depths) > 1 else 0
        return stamp - newest <= min(period, LONGEST_PERIOD) / 2

    def has_pose(self, header: Any, world_frame: str) -> bool:
        """Whether tf has come as far as this image."""
        try:
            return bool(self.transforms.newest(world_frame, header.frame_id) >= stamp_of(header))
        except InputError:
            return not self.transforms

    def is_complete(self, header: Any, world_frame: str) -> bool:
        """Whether waiting longer would bring this image no better range and no newer pose."""
        has_sweep = self.info is not None and bool(self.sweeps) and not self.depths
        if has_sweep:
            has_sweep = stamp_of(header) - stamp_of(self.sweeps[-1].header) <= LONGEST_PERIOD
        return (has_sweep or self.has_depth(header)) and self.has_pose(header, world_frame)

    def readings(
        self, header: Any, size: tuple[int, int], settings: SensorSettings, *, sweeps: bool = True
    ) -> Readings:
        """Range and pose need the calibration, but not each other."""
        found, has_sweeps = Readings(), sweeps and bool(self.sweeps)
        if self.info is None:
            name = "depth" if self.depths else name_of(self.sweeps[-1]) if has_sweeps else ""
            return Readings(problem=name and f"{name} comes without camera_info")
        with _noted(found):
            found.camera = self._camera(header, size, settings)
        if found.camera is None:
            return found
        if self.depths:
            with _noted(found):
                found.depth = checked_depth(self._depth(header, settings), size)
        if has_sweeps and found.depth is None:
            with _noted(found):
                found.points, found.problem = self._points(header, found.camera), ""
        if (self.depths or has_sweeps) and self.transforms:
            with _noted(found):
                pose, age = self._newest(settings.world_frame, header.frame_id, stamp_of(header))
                pose[:3, :3] = pose[:3, :3] @ found.camera.axes
                if age:
                    found.late_pose = LatePose(checked_pose(pose), age)
                else:
                    found.pose = checked_pose(pose)
        return found

    def _camera(self, header: Any, size: tuple[int, int], settings: SensorSettings) -> Camera:
        self._check_frame("camera_info", "another camera's", self.info.header, header)
        key = calibration_key(self.info), size, settings.rectified
        if not self._calibrated or self._calibrated[0] != key:
            self._calibrated = key, Camera.from_info(self.info, size, rectified=settings.rectified)
        camera = self._calibrated[1]
        if self._is_body_frame(header, settings.world_frame):
            return replace(camera, has_body_frame=True)
        return camera

    def _is_body_frame(self, header: Any, world_frame: str) -> bool:
        """Gazebo's images name a frame with x ahead. On a robot its y is level and its z points up,
        where an optical frame's y points down. The first answer stands, as the camera may tilt."""
        name = header.frame_id
        if "optical" in name.lower() or not self.transforms:
            return False
        if name not in self._body_frames:
            # A scanner's own frame is level too.
            scanners = [s.header.frame_id for s in self.sweeps if name_of(s) == "scan"][-1:]
            for upright in (*ROBOT_FRAMES, world_frame, *scanners):
                with suppress(InputError):
                    _, y_up, z_up = self._newest(upright, name, stamp_of(header))[0][2, :3]
                    self._body_frames = {name: bool(abs(y_up) < 0.3 and z_up > 0.3)}
                    break
        return self._body_frames.get(name, False)

    def _newest(self, goal: str, source: str, stamp: int) -> tuple[np.ndarray, float]:
        """The transform at this stamp, or else tf's newest and how many seconds older that is."""
        known = int(min(self.transforms.newest(goal, source), stamp))
        if stamp - known > LATEST_POSE * NANOSECONDS:
            raise InputError(
                f"tf from {goal!r} to {source!r} is stale: "
                f"{(stamp - known) / NANOSECONDS:.1f} s from the image"
            )
        return self.transforms.lookup(goal, source, known), (stamp - known) / NANOSECONDS

    def _points(self, header: Any, camera: Camera) -> Points:
        stamp = stamp_of(header)
        sweep = min(reversed(self.sweeps), key=lambda each: abs(stamp_of(each.header) - stamp))
        name, age = name_of(sweep), (stamp - stamp_of(sweep.header)) / NANOSECONDS
        if abs(age) > OLDEST_SWEEP:
            raise InputError(f"the nearest {name} is {abs(age):.2f} s from the image")
        if not self._decoded or self._decoded[0] is not sweep:
            try:
                frames = header.frame_id, sweep.header.frame_id
                mount = self._newest(*frames, stamp_of(sweep.header))[0]
            except InputError as error:
                raise InputError(f"{name} is in an unknown frame: {error}") from None
            mount[:3] = camera.axes.T @ mount[:3]
            self._decoded = sweep, decode_points(sweep, mount)
        points = self._decoded[1]
        return replace(points, age=age + points.age)

    def _depth(self, header: Any, settings: SensorSettings) -> np.ndarray:
        def gap(message: Any) -> float:
            return abs(stamp_of(message.header) - stamp_of(header)) / NANOSECONDS

        nearest = min(reversed(self.depths), key=gap)
        self._check_frame("depth", "not registered", nearest.header, header)
        if gap(nearest) > settings.depth_tolerance:
            raise InputError(
                f"the nearest depth is {gap(nearest):.2f} s from the image, above depth_tolerance"
            )
        return decode_depth(nearest)

    def _check_frame(self, name: str, verdict: str, own: Any, image: Any) -> None:
        """Drivers may have two names for one frame, and then tf says so."""
        frames = own.frame_id.lstrip("/"), image.frame_id.lstrip("/")
        if not all(frames) or frames[0] == frames[1]:
            return
        try:
            is_same = np.allclose(
                self.transforms.lookup(*frames, stamp_of(image)), np.eye(4), atol=1e-4
            )
        except InputError:
            is_same = False
        if not is_same:
            raise InputError(
                f"{name} is {verdict}: its frame_id is {frames[0]!r}, and the image's {frames[1]!r}"
            )


@contextmanager
def _noted(found: Readings) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        found.problem = found.problem or str(error)
