"""Whether depth or points are there, cover the view, and are of the present."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.plane import is_still
from movdet_ros.tracking.spatial.lasting import GRACE_SECONDS, Lasting
from movdet_ros.tracking.spatial.ranging import LEAST_COVERAGE, Range, Ranger
from movdet_ros.tracking.spatial.target import Target

LONGEST_SILENCE, SAME_SCAN = 0.4, 0.002  # Seconds.
SHIFTED = 0.8  # A box has moved once its IoU with its earlier self is under this.
# A mover over unchanged readings may be a shadow in a simulator, so that fault times out.
SUSPICION_SECONDS = 10.0
EDGE_STEP, FEWEST_EDGES = 0.2, 2  # Between neighbours, as a share of the depth; for each 10 rows.
MOST_EDGES = 0.6  # As a share of all neighbours. A scan of a crowd has up to a half.
ROUNDING = 0.0015  # Metres. A simulator's readings flicker by less while its robot settles.
# The share of readings that a noisy sensor changes in each frame of a still scene.
NOISY_SHARE = 0.3


class RangeCheck:
    """A simulator repeats the readings of a still scene. So they count as frozen only if the sensor
    had
    noise, if the camera moves past edges that stay, or if a mover travels over them."""

    def __init__(self) -> None:
        self.is_new = False  # One scan may come with several frames, and counts only once.
        self._name, self._heard_at = "depth", -math.inf
        self._quality, self._fault, self._is_chaotic = Lasting(), "", False
        self._readings = np.empty(0)
        self._changed_at = self._frozen_until = -math.inf
        self._boxes: dict[int, Box] = {}
        self._known: set[int] = set()
        self._noise: deque[bool] = deque([False], maxlen=3)
        self._stands, self._moving_steps = False, 0

    def is_usable(self, seconds: float) -> bool:
        """Whether the latest readings can range a mover."""
        return seconds >= self._frozen_until and not self._is_chaotic

    def is_older_than(self, target: Target) -> bool:
        """Whether the target was found well after the readings last changed."""
        is_late = target.detected_at - self._changed_at > GRACE_SECONDS
        return is_late and target.serial not in self._known and target.was_detected

    def fault(self, ranger: Ranger | None, motion: EgoMotion, targets: Sequence[Target]) -> str:
        seconds = motion.now.seconds
        if motion.step:
            self._stands = is_still(motion.step.homography)
        self.is_new = False
        if ranger and abs(seconds - ranger.age - self._heard_at) > SAME_SCAN:
            self._name = "scan or points" if ranger.is_sparse else "depth"
            self._heard_at, readings, found = seconds - ranger.age, ranger.readings(), ""
            edges, pairs = _edges(readings)
            self._is_chaotic = edges > MOST_EDGES * pairs
            if ranger.coverage() < LEAST_COVERAGE:
                found = f"readings in under {LEAST_COVERAGE:.0%} of the view; is it covered?"
            elif self._is_chaotic:
                found = "its readings are only noise"
            self._fault = self._quality.fault(found and f"{self._name}: {found}", seconds)
            has_edges = edges >= FEWEST_EDGES * math.ceil(len(readings) / 10)
            self._compare(ranger, readings, has_edges, seconds, targets)
        if seconds - self._heard_at > LONGEST_SILENCE:
            return f"{self._name}: none has come with the latest images"
        is_frozen = seconds < self._frozen_until
        return self._fault or f"{self._name}: frozen, it repeats itself" * is_frozen

    def _compare(
        self,
        ranger: Ranger,
        readings: np.ndarray,
        has_edges: bool,
        seconds: float,
        targets: Sequence[Target],
    ) -> None:
        before = self._readings
        is_repeat = np.array_equal(readings, before)
        self.is_new = not is_repeat or seconds - self._changed_at > GRACE_SECONDS
        if not is_repeat:
            self._noise.append(self._stands and _is_noise(before, readings))
            self._readings, self._changed_at, self._frozen_until = readings, seconds, -math.inf
            self._boxes = {target.serial: target.box for target in targets}
            self._known, self._moving_steps = set(self._boxes), 0
            return
        self._moving_steps = (self._moving_steps + 1) * (not self._stands)
        self._boxes = {t.serial: self._boxes.get(t.serial, t.box) for t in targets}
        if not self.is_new:
            return
        # A floor or a corridor has no edge along a row, and stays the same while the camera drives.
        if all(self._noise) or (self._moving_steps > 2 and has_edges):
            self._frozen_until = math.inf
        for target in targets:
            is_mover = target.was_detected and target.detected_at > self._changed_at + GRACE_SECONDS
            if (
                is_mover
                and target.state.flag
                and target.box.iou(self._boxes[target.serial]) < SHIFTED
            ):
                self._boxes[target.serial] = target.box
                if isinstance(ranger.measure(target.box, None, is_clear=True), Range):
                    self._frozen_until = max(self._frozen_until, seconds + SUSPICION_SECONDS)


def _is_noise(before: np.ndarray, now: np.ndarray) -> bool:
    if before.shape != now.shape:
        return False
    measured = np.count_nonzero((now > 0) & (now < np.inf))
    # Noise changes neighbours in opposite ways, and a slow camera changes them alike.
    signs = (now > before + ROUNDING).view(np.int8) - (now < before - ROUNDING).view(np.int8)
    return bool(np.count_nonzero(signs[:, 1:] != signs[:, :-1]) > NOISY_SHARE * measured)


def _edges(readings: np.ndarray) -> tuple[int, int]:
    """How many neighbours in a row lie across an edge, and how many pairs have distances."""
    first, second = readings[:, 1:], readings[:, :-1]
    nearer, further = np.minimum(first, second), np.maximum(first, second)
    are_known = (nearer > 0) & (further < np.inf)
    edges = are_known & (further > (1 + EDGE_STEP) * nearer)
    return np.count_nonzero(edges), np.count_nonzero(are_known)
