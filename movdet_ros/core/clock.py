"""Turns a stream's stamps into time that always rises, and notices when the stream starts over."""

from __future__ import annotations

from typing import NamedTuple

ASSUMED_PERIOD = 1 / 30
LONGEST_GAP = 5.0


class Tick(NamedTuple):
    seconds: float
    restarted: bool


class StreamClock:
    def __init__(self) -> None:
        self._last: tuple[float, tuple[int, int]] | None = None
        self._seconds = 0.0

    def tick(self, stamp: float, size: tuple[int, int]) -> Tick:
        """A jump back, a long gap or a new size is a restart. A repeated stamp is 1/30 s on."""
        restarted = False
        if self._last is not None:
            elapsed = stamp - self._last[0]
            restarted = size != self._last[1] or not 0 <= elapsed <= LONGEST_GAP
            self._seconds += elapsed if elapsed > 1e-5 and not restarted else ASSUMED_PERIOD
        self._last = stamp, size
        return Tick(self._seconds, restarted)
