"""Pairs each image with its depth, calibration and pose. Nodes and bags both do it here."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.camera import Camera
from movdet_ros.core.errors import InputError
from movdet_ros.core.observation import checked_depth
from movdet_ros.core.settings import Settings, setting
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.sources.decoding import decode_depth
from movdet_ros.sources.transform_tree import Transforms

KEPT_DEPTHS = 30


@dataclass(frozen=True)
class SensorSettings(Settings):
    depth_tolerance: float = setting(0.05, "Largest gap between image and depth stamps.", 0, 1, "s")
    rectified: bool = setting(False, "The images are rectified: use camera_info's P, not K and D.")
    world_frame: str = setting("odom", "The fixed tf frame for positions and velocities.")


class Readings(NamedTuple):
    """What goes with one image. `problem` names the first input that could not be used."""

    depth: np.ndarray | None = None
    camera: Camera | None = None
    pose: np.ndarray | None = None
    problem: str = ""


class SensorInputs:
    """Takes messages of rclpy or of a bag reader. Not thread-safe."""

    def __init__(self) -> None:
        self.info: Any = None
        self.depths: deque[Any] = deque(maxlen=KEPT_DEPTHS)
        self.transforms = Transforms()

    def is_complete(self, header: Any, world_frame: str) -> bool:
        """Whether waiting longer would bring this image no nearer depth and no newer pose."""
        if not self.depths:
            return False
        stamp, newest = stamp_of(header), stamp_of(self.depths[-1].header)
        period = newest - stamp_of(self.depths[-2].header) if len(self.depths) > 1 else 0
        try:
            has_pose = self.transforms.newest(world_frame, header.frame_id) >= stamp
        except InputError:
            has_pose = not self.transforms
        return self.info is not None and has_pose and stamp - newest <= period / 2

    def readings(self, header: Any, size: tuple[int, int], settings: SensorSettings) -> Readings:
        """Each input needs those before it: calibration, depth, pose."""
        found = Readings()
        try:
            if self.info is None:
                return found._replace(problem="depth comes without camera_info" * bool(self.depths))
            self._check_frame("camera_info", "another camera's", self.info.header, header)
            camera = Camera.from_info(self.info, size)
            found = Readings(camera=camera.rectified() if settings.rectified else camera)
            if self.depths:
                found = found._replace(depth=checked_depth(self._depth(header, settings), size))
            if self.depths and self.transforms:
                pose = self.transforms.lookup(
                    settings.world_frame, header.frame_id, stamp_of(header)
                )
                found = found._replace(pose=pose)
        except InputError as error:
            return found._replace(problem=str(error))
        return found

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
