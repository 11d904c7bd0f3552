"""Pairs detections with the frames of the same stamp, whichever of the two arrives first."""

from __future__ import annotations

import time
from collections import deque
from typing import NamedTuple

from movdet_ros.boxes import Detection

KEPT = 256


class Delivery(NamedTuple):
    stamp: int
    arrived: float
    detections: list[Detection]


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
        self._deliveries: deque[Delivery] = deque(maxlen=KEPT)
        self._unanswered: deque[Unanswered] = deque(maxlen=KEPT)

    def deliver(self, stamp: int, detections: list[Detection]) -> None:
        self._deliveries.append(Delivery(stamp, time.monotonic(), detections))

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

    def take(
        self, frame: Unanswered, patience: float
    ) -> tuple[list[Detection] | None, list[tuple[float, list[Detection]]]]:
        """This frame's detections, and the late ones of earlier frames with those frames' times."""
        own, late, early = None, [], []
        for delivery in self._deliveries:
            # With repeated stamps, the newest frame is the best guess.
            earlier = next(
                (f for f in reversed(self._unanswered) if f.stamp == delivery.stamp), None
            )
            if delivery.stamp == frame.stamp and own is None:
                own, self.delay = delivery.detections, delivery.arrived - frame.arrived
            elif earlier and delivery.stamp != frame.stamp:
                self._unanswered.remove(earlier)
                self.delay = delivery.arrived - earlier.arrived
                late.append((earlier.seconds, delivery.detections))
            elif delivery.stamp >= frame.stamp and time.monotonic() - delivery.arrived < patience:
                early.append(delivery)
            else:
                self.count(used=False)
        self._deliveries = deque(early, KEPT)
        if own is None:
            self._unanswered.append(frame)
        else:
            self.count(used=True)
        return own, late
