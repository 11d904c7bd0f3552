"""Which frames get the full work: about ten a second, and every one while something is fast."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.frame import Frame
from movdet_ros.motion.flow import at_level_of, warp
from movdet_ros.motion.working_image import WorkingImage, cell_colours

MOST_LEVELS, PATCH = (
    32,
    5,
)  # Of one cell's surprise, and the side in cells that it is averaged over.
# A surprise counts from these levels, and from this many times the usual one. Water or a crowd
# surprises all the time, and must not treble the work.
LEAST_SURPRISE, TIMES_USUAL, USUAL_SECONDS = 6.0, 1.6, 4.0
SAME_LEVELS = 1  # Cells of a picture that is sent again differ by no more, even after a codec.
LONGEST_REPEAT = 0.6  # Seconds.
NEIGHBOURS = np.ones((3, 3), np.uint8)


class EarlyKeys:
    """The flow loses a thing that shifts by its own width between key frames. That shows as cells
    which no flow has foreseen, and then the next key frame does not wait for its time."""

    def __init__(self) -> None:
        self._usual, self._count, self._seconds = 0.0, 0, 0.0

    def is_needed(self, now: WorkingImage, key: WorkingImage, flows: list[np.ndarray]) -> bool:
        """Each of `flows` is an account of the motion since the key frame."""
        found = surprise(now, key, flows)
        is_needed = found >= max(LEAST_SURPRISE, TIMES_USUAL * self._usual)
        self._count += 1
        rate = max(min((now.seconds - self._seconds) / USUAL_SECONDS, 1), 1 / self._count)
        self._usual, self._seconds = self._usual + rate * (found - self._usual), now.seconds
        return is_needed


def surprise(now: WorkingImage, key: WorkingImage, flows: list[np.ndarray]) -> float:
    """By how many levels the worst patch of cells lies outside all that was expected near them.

    At one size whatever the zoom, so that the detector and the tracker agree.
    """
    seen, before = (cell_colours(each.observation.frame) for each in (now, key))
    before, gap = at_level_of(seen, before), np.full_like(seen, 255)
    for flow in flows:
        expected = warp(before, flow, now.size) if flow.any() else before
        brighter = cv2.subtract(seen, cv2.dilate(expected, NEIGHBOURS))
        darker = cv2.subtract(cv2.erode(expected, NEIGHBOURS), seen)
        gap = cv2.min(gap, cv2.max(brighter, darker))
    # What a pan has brought into view is new too, and no mover.
    across, down = np.ceil(abs(flows[0][::8, ::8]).mean(axis=(0, 1)) * len(seen) / now.size[1])
    inner = gap[int(down) : len(gap) - int(down), int(across) : gap.shape[1] - int(across)]
    if not inner.size:
        return 0.0
    # A drop or a glint is a single bright cell, and counts little.
    return float(cv2.blur(np.minimum(inner, MOST_LEVELS), (PATCH, PATCH)).max())


class Repeats:
    """Some streams send each picture several times. Between two copies nothing seems to move.

    A scene at rest looks the same, so a copy counts as one only for about as long as the stream
    has just been seen to hold a picture.
    """

    def __init__(self) -> None:
        self._picture: np.ndarray | None = None
        self._since, self._until, self._held = 0.0, 0.0, 0.0

    def is_repeat(self, frame: Frame, seconds: float) -> bool:
        picture, last = cell_colours(frame), self._picture
        if last is not None and cv2.norm(picture, last, cv2.NORM_INF) <= SAME_LEVELS:
            self._until = seconds
            return seconds - self._since <= 2.1 * self._held
        held = self._until - self._since
        # Where rates do not divide, only some pictures come twice.
        self._held = max(held, 0.9 * self._held) if held < LONGEST_REPEAT else 0.0
        self._picture, self._since, self._until = picture, seconds, seconds
        return False
