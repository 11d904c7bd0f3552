"""Decides when the movers are so small that a larger working image is worth its cost."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.motion.working_image import working_size

SMALL_SIDE = 14.5  # Working pixels: under four cells, where boxes come out too large.
# Each change of size costs the detector its background, so it goes back only slowly.
SECONDS_IN, SECONDS_OUT = 0.25, 5.0
ENTER, LEAVE = 0.7, 0.3


class ZoomChoice:
    def __init__(self) -> None:
        self.is_zoomed, self._small = False, 0.0

    def update(self, movers: Sequence[Box], frame: Frame, zoom: float, elapsed: float) -> None:
        """`movers` are those of a key frame, and `zoom` the one that may be taken."""
        scale = working_size(frame)[0] / frame.width
        are_small = bool(movers) and scale * statistics.median(b.side for b in movers) < SMALL_SIDE
        rate = 1 - math.exp(-elapsed / (SECONDS_OUT if self.is_zoomed else SECONDS_IN))
        self._small += min(rate, 0.4) * (are_small - self._small)
        has_detail = zoom > 1 and scale * zoom <= 1
        self.is_zoomed = has_detail and self._small > (LEAVE if self.is_zoomed else ENTER)
