"""Turns a stream's stamps into time that always rises, and notices when the stream starts over."""

from __future__ import annotations

import math
from typing import NamedTuple

ASSUMED_PERIOD = 1 / 30
LONGEST_GAP, LONGEST_STEP_BACK = 5.0, 0.2
# Far coarser than a float's error on epoch times, so the clock's origin changes no interval.
TICKS_PER_SECOND = 10_000


class Tick(NamedTuple):
    seconds: float
    restarted: bool


class StreamClock:
    def __init__(self) -> None:
        self._last: tuple[float, tuple[int, int]] | None = None
        self._ticks, self._period, self._lead = 0, ASSUMED_PERIOD, 0.0

    def tick(self, stamp: float, size: tuple[int, int]) -> Tick:
        """A large jump back, a long gap or a new size is a restart.

        A stamp that repeats or steps back a little is taken to be one usual period on.
        """
        restarted = False
        if self._last is not None:
            elapsed = stamp - self._last[0]
            restarted = size != self._last[1] or not -LONGEST_STEP_BACK <= elapsed <= LONGEST_GAP
            if restarted:
                elapsed, self._period, self._lead = ASSUMED_PERIOD, ASSUMED_PERIOD, 0.0
            elif elapsed * TICKS_PER_SECOND < 1:
                elapsed, self._lead = self._period, self._period - elapsed
            else:
                # After one stray stamp, the next interval holds what was already counted.
                elapsed -= self._lead * (elapsed - self._lead > self._period / 2)
                # One pause must not become the usual period.
                self._period, self._lead = min(elapsed, 2 * self._period), 0.0
            # Not quite a half, so that no common frame rate lies on a tie.
            self._ticks += math.floor(elapsed * TICKS_PER_SECOND + 0.49)
        self._last = stamp, size
        return Tick(self._ticks / TICKS_PER_SECOND, restarted)
