"""Notices frames that cannot be used, or that make no sense as one camera's stream."""

from __future__ import annotations

from collections import deque

import cv2

from movdet_ros.core.frame import Frame

RECENT = 10  # Frames.
BLANK_LEVELS = 1.5


class StreamCheck:
    """`problem` names what is wrong with most of the recent frames. One odd frame is no problem."""

    def __init__(self) -> None:
        self._faults: deque[str] = deque(maxlen=RECENT)
        self._last: tuple[int, str, tuple[int, int]] | None = None

    @property
    def problem(self) -> str:
        faults = [fault for fault in self._faults.copy() if fault]
        return faults[-1] if len(faults) >= max(0.4 * len(self._faults), 3) else ""

    def add(self, frame: Frame, stamp: int, frame_id: str, *, restarted: bool) -> None:
        last, self._last = self._last, (stamp, frame_id, frame.size)
        step = max(min(frame.size) // 48, 1)
        mean, spread = cv2.meanStdDev(frame.image[::step, ::step])
        fault = ""
        if last and last[1:] != self._last[1:]:
            fault = "images change their frame_id or size: do two cameras share the topic?"
        elif restarted:
            fault = "stamps jump back, or are over 5 s apart, so tracking starts over and over"
        elif spread.max() < BLANK_LEVELS:
            fault = f"images are blank{' and black' * (mean.max() < 20)}: is the lens covered?"
        elif last and stamp <= last[0]:
            fault = "stamps do not rise, so times and velocities are guesses"
        self._faults.append(fault)
