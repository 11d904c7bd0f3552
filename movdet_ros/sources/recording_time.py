"""A frame's place in its recording, in the seconds that a player would show."""

from __future__ import annotations

from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.core.stamps import NANOSECONDS

# Seconds. A larger step of the stamps means that their clock was set, or that the stream looped.
LONGEST_STEP_BACK, LONGEST_PAUSE = 1.0, 86_400.0


class RecordingTime:
    """It starts at 0 and always rises. Pauses keep their length."""

    def __init__(self, footage: Footage) -> None:
        self._origin = None if footage.has_clock else NANOSECONDS
        self._period = round(NANOSECONDS / footage.rate)
        self._last: int | None = None

    def of(self, shot: RecordedFrame) -> float:
        """Takes the frames in their order."""
        if self._origin is None:
            self._origin = shot.stamp_ns
        now = shot.stamp_ns - self._origin
        if self._last is not None:
            step = (now - self._last) / NANOSECONDS
            if not 0 < step <= LONGEST_PAUSE:
                now = self._last + self._period
            if not -LONGEST_STEP_BACK <= step <= LONGEST_PAUSE:
                self._origin = shot.stamp_ns - now
        self._last = now
        return now / NANOSECONDS
