"""A node's counts and timings, and what they mean for its diagnostics."""

from __future__ import annotations

import math
import statistics
import time
from collections import deque

from movdet_ros.outputs.messages import ERROR, OK, STALE, WARN
from movdet_ros.parameters.node_settings import ImageNodeSettings

RECENT_SECONDS = 3.0
SEVERE_LOSS = 0.1  # Reports of loss per frame that arrives.


class Health:
    """Every received frame ends up as processed, dropped or bad. Lost ones were not received.

    The executor and the worker both use it, so a deque is copied before it is read.
    """

    def __init__(self, cure_for_loss: str) -> None:
        self.loss_text = f"frames are lost on the way from the camera: {cure_for_loss}"
        self._losses: deque[float] = deque(maxlen=400)
        self.received = self.processed = self.dropped = self.bad = self.lost = 0
        self._dropped_at = self._bad_at = -math.inf
        self._cause = ""
        self._done: deque[tuple[float, float]] = deque(maxlen=400)
        self.expect_input()

    def expect_input(self) -> None:
        self._heard_at, self._flowing = time.monotonic(), False

    def count_received(self) -> None:
        self.received += 1
        self._heard_at, self._flowing = time.monotonic(), True

    def count_processed(self, arrived: float) -> None:
        self.processed += 1
        self._done.append((time.monotonic(), time.monotonic() - arrived))

    def count_dropped(self) -> None:
        self.dropped += 1
        self._dropped_at = time.monotonic()

    def count_bad(self, cause: str) -> None:
        self.bad += 1
        self._bad_at, self._cause = time.monotonic(), cause

    def count_lost(self, count: int) -> None:
        self.lost += count
        self._losses.append(time.monotonic())

    def silence(self) -> float:
        return time.monotonic() - self._heard_at

    def verdict(self, settings: ImageNodeSettings, topic: str) -> tuple[int, str]:
        since = time.monotonic() - RECENT_SECONDS
        recent = self._recent()
        if losses := sum(at > since for at in self._losses.copy()):
            return ERROR if losses > SEVERE_LOSS * len(recent) else WARN, self.loss_text
        if self.silence() > settings.input_timeout:
            if self._flowing:
                return STALE, f"stale: no images on {topic} for {self.silence():.0f} s"
            return ERROR, f"no images on {topic}"
        if self._bad_at > since:
            return WARN if recent else ERROR, f"bad frames: {self._cause}"
        if self._dropped_at > since:
            return WARN, "dropping frames: the camera is faster than this node"
        if self._latency() > settings.latency_limit:
            return WARN, f"high latency: {1000 * self._latency():.0f} ms"
        return OK, "running" if self._flowing else "waiting for images"

    def values(self) -> dict[str, object]:
        recent = self._recent()
        span = recent[-1][0] - recent[0][0] if recent else 0
        return {
            "rate_hz": f"{(len(recent) - 1) / span if span else 0:.1f}",
            "latency_ms": f"{1000 * self._latency():.1f}",
            "received_frames": self.received,
            "processed_frames": self.processed,
            "dropped_frames": self.dropped + self.bad + self.lost,
            "bad_frames": self.bad,
            "lost_frames": self.lost,
        }

    def _recent(self) -> list[tuple[float, float]]:
        since = time.monotonic() - RECENT_SECONDS
        return [entry for entry in self._done.copy() if entry[0] > since]

    def _latency(self) -> float:
        return statistics.median([latency for _, latency in self._recent()] or [0.0])
