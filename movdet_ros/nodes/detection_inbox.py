"""Pairs detections with the frames of the same stamp, whichever of the two arrives first."""

from __future__ import annotations

import time
from collections import deque
from typing import NamedTuple

from movdet_ros.core.boxes import Detection
from movdet_ros.tracking.measurement import Source

KEPT = 256


class Delivery(NamedTuple):
    stamp: int
    arrived: float
    detections: list[Detection] | None  # None if the detector did not measure this frame.
    source: Source


class Unanswered(NamedTuple):
    stamp: int
    arrived: float
    seconds: float


class DetectionInbox:
    """Not thread-safe. `delay` is how long the latest paired detections came after their frame."""

    def __init__(self) -> None:
        self.delay = 0.0
        self.unmatched = 0
        self.used_at = time.monotonic()
        self.is_failing = False
        self._asked: tuple[float, float] | None = None
        self._deliveries: deque[Delivery] = deque(maxlen=KEPT)
        self._unanswered: deque[Unanswered] = deque(maxlen=KEPT)

    def deliver(self, stamp: int, detections: list[Detection] | None, source: Source) -> None:
        self._asked = None
        self._deliveries.append(Delivery(stamp, time.monotonic(), detections, source))

    def silence(self) -> float:
        """Seconds for which frames have been coming and no detections have."""
        return self._asked[1] - self._asked[0] if self._asked else 0.0

    def settles(self, stamp: int, arrived: float) -> bool:
        """Whether this frame's detections are here, or the detector has gone on without it."""
        return any(
            d.stamp == stamp or (d.stamp > stamp and d.arrived > arrived) for d in self._deliveries
        )

    def count(self, *, used: bool) -> None:
        self.is_failing = not used
        self.unmatched += not used
        self.used_at = time.monotonic() if used else self.used_at

    def restart(self) -> None:
        self._unanswered.clear()

    def take_late(self, next_stamp: int) -> list[tuple[float, Delivery]]:
        """Detections of frames that went without, each with its frame's time."""
        late = []
        for delivery in [d for d in self._deliveries if d.stamp != next_stamp]:
            if frame := self._waiting_for(delivery):
                self._unanswered.remove(frame)
                self._deliveries.remove(delivery)
                self.delay = delivery.arrived - frame.arrived
                late.append((frame.seconds, delivery))
        return late

    def take_own(self, frame: Unanswered, patience: float) -> Delivery | None:
        """This frame's detections. Also drops those for which no frame will come."""
        own, kept = None, []
        for delivery in self._deliveries:
            is_early = (
                delivery.stamp >= frame.stamp and time.monotonic() - delivery.arrived < patience
            )
            if delivery.stamp == frame.stamp and own is None:
                own, self.delay = delivery, delivery.arrived - frame.arrived
            elif is_early or self._waiting_for(delivery):
                kept.append(delivery)
            else:
                self.count(used=False)
        self._deliveries = deque(kept, KEPT)
        if own is None:
            self._unanswered.append(frame)
            self._asked = (self._asked or (frame.arrived,))[0], frame.arrived
        else:
            self.count(used=True)
        return own

    def _waiting_for(self, delivery: Delivery) -> Unanswered | None:
        return next((f for f in reversed(self._unanswered) if f.stamp == delivery.stamp), None)
