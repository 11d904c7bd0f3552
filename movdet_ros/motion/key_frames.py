"""Which frames are key frames: about ten a second, fewer while all is slow, and every one while
something is fast."""

from __future__ import annotations

import math
from collections.abc import Iterable

import cv2
import numpy as np

from movdet_ros.core.boxes import Detection, cut_edges
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.flow import at_level_of, length
from movdet_ros.motion.warping import warp
from movdet_ros.motion.working_image import WorkingImage, cell_colours, planes_of
from movdet_ros.numerics.quantiles import quantile

# The cap on one cell's prediction error, and the side in cells that it is averaged over.
MOST_LEVELS, PATCH = 32, 5
# An error must reach these levels, and this many times its running mean. Water or a crowd always
# has a high one, and must not make every frame a key frame.
LEAST_ERROR, TIMES_USUAL, USUAL_SECONDS = 6.0, 1.6, 4.0
SAME_LEVELS = 1  # Cells of a picture that is sent again differ by no more, even after a codec.
LONGEST_REPEAT = 0.6  # Seconds.
# A patch has changed from so many levels, or times the mean change, which is the sensor's noise.
QUIET_LEVELS, QUIET_TIMES_MEAN, MOST_QUIET_LEVELS = 3, 6, 10
EDGE_SLACK = 0.2  # The share of an edge's contrast that a codec or a tremor may change.
SETTLING_SECONDS = 0.6  # Of key frames without a change, in which the cues come to rest.
# A late key frame comes within so many of `key_interval` and so many seconds, and before the
# fastest cells have shifted by so many working pixels.
MOST_INTERVALS, LONGEST_STEP, MOST_SHIFT = 2.3, 0.17, 18.0
# Nor does it come while a likely mover would shift by this range of its own sizes. More is mostly
# a false match, and a mover that is really so fast gets early key frames.
LIKELY_SCORE, BRISK = 0.13, (0.4, 2.0)
SPEED_QUANTILE = 0.995  # A few cells always have a wrong flow.
CALMING_SECONDS = 0.55  # For which a scene must be watched, and in which its speed is forgotten.
NEIGHBOURS = np.ones((3, 3), np.uint8)


class LateKeys:
    """While all is slow, the flow follows it over a longer step too, which saves key frames."""

    def __init__(self) -> None:
        self._speed = self._watched_for = 0.0

    def note_key(self, own_flow: np.ndarray, elapsed: float) -> None:
        """`own_flow` is the flow over `elapsed` seconds, less that of the camera's plane."""
        speed = quantile(length(own_flow), SPEED_QUANTILE) / elapsed
        self._speed = max(speed, self._speed * math.exp(-elapsed / CALMING_SECONDS))
        self._watched_for += elapsed

    def note_movers(self, found: Iterable[Detection], size: tuple[int, int]) -> None:
        """A small mover is too few cells for `note_key`, and is found less well in long steps."""
        for mover in found:
            sides = LONGEST_STEP * math.hypot(*mover.velocity or (0, 0)) / (mover.box.side or 1)
            is_whole = not any(cut_edges(mover.box, size))
            if is_whole and mover.score > LIKELY_SCORE and BRISK[0] < sides < BRISK[1]:
                self._watched_for = 0.0

    def allows(self, step: float, key_interval: float) -> bool:
        """Whether the next key frame may come `step` seconds after the last."""
        return (
            self._watched_for > CALMING_SECONDS
            and step <= min(MOST_INTERVALS * key_interval, LONGEST_STEP)
            and step * self._speed <= MOST_SHIFT
        )


class EarlyKeys:
    """The flow loses a thing that shifts by its own width between key frames. That shows as cells
    which no flow has foreseen, and then the next key frame does not wait for its time."""

    def __init__(self) -> None:
        self._usual, self._count, self._seconds = 0.0, 0, 0.0

    def is_needed(self, now: WorkingImage, key: WorkingImage, flows: list[np.ndarray]) -> bool:
        """Each of `flows` is a hypothesis for the motion since the key frame."""
        found = prediction_error(now, key, flows)
        is_needed = found >= max(LEAST_ERROR, TIMES_USUAL * self._usual)
        self._count += 1
        rate = max(min((now.seconds - self._seconds) / USUAL_SECONDS, 1), 1 / self._count)
        self._usual, self._seconds = self._usual + rate * (found - self._usual), now.seconds
        return is_needed


def prediction_error(now: WorkingImage, key: WorkingImage, flows: list[np.ndarray]) -> float:
    """The largest local prediction error, in grey levels, under the best of the flows.

    At one size whatever the zoom, so that the detector and the tracker agree.
    """
    seen, before = (cell_colours(each.observation.frame) for each in (now, key))
    before, gap = at_level_of(seen, before), np.full_like(seen, 255)
    planes = planes_of(before)
    for flow in flows:
        expected = cv2.merge(list(warp(planes, flow, now.size))) if flow.any() else before
        brighter = cv2.subtract(seen, cv2.dilate(expected, NEIGHBOURS))
        darker = cv2.subtract(cv2.erode(expected, NEIGHBOURS), seen)
        gap = cv2.min(gap, cv2.max(brighter, darker))
    # What a pan has brought into view is new too, and no mover.
    across, down = (
        math.ceil(shift * len(seen) / now.size[1])
        for shift in cv2.mean(np.absolute(flows[0][::8, ::8]))[:2]
    )
    inner = gap[down : len(gap) - down, across : gap.shape[1] - across]
    if not inner.size:
        return 0.0
    # A drop or a glint is a single bright cell, and counts little.
    return float(cv2.blur(np.minimum(inner, MOST_LEVELS), (PATCH, PATCH)).max())


class Quiet:
    """Whether a standing camera has seen nothing change, so that there is nothing to measure.

    Frames are compared with the one in which the quiet began, so that what creeps adds up.
    """

    def __init__(self) -> None:
        self._reference: tuple[np.ndarray, np.ndarray] | None = None
        self._since = self._measured_at = 0.0

    def note_key(self, seen: Observation, *, stands: bool) -> None:
        """For each measured key frame. Depth may show a mover that the picture does not."""
        self._measured_at = seen.seconds
        if not stands or seen.depth is not None:
            self._reference = None
        elif self._reference is None:
            colours = cell_colours(seen.frame)
            edges = cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, NEIGHBOURS)
            self._reference = colours, cv2.convertScaleAbs(edges, alpha=EDGE_SLACK)
            self._since = seen.seconds

    @property
    def is_unchanged(self) -> bool:
        return self._reference is not None

    def holds(self, seen: Observation) -> bool:
        """Call it for every frame."""
        if self._reference is None:
            return False
        colours, slack = self._reference
        change = cv2.absdiff(cell_colours(seen.frame), colours)
        worst = cv2.blur(cv2.subtract(change, slack), (2, 2)).max()
        noise = QUIET_TIMES_MEAN * cv2.norm(change, cv2.NORM_L1) / change.size
        if worst > min(max(QUIET_LEVELS, noise), MOST_QUIET_LEVELS) or seen.depth is not None:
            self._reference = None
            return False
        return self._measured_at - self._since >= SETTLING_SECONDS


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
