"""Whether raw images get through, and when to try them again if they did not."""

from __future__ import annotations

import math

LOSSY = 10  # After so many reports of loss, raw images count as lossy.
FORGIVEN = 0.1  # Each frame that arrives whole takes back this much of a report.
CLEAN_FRAMES = 30
# A trial loads the link again, so each failed one doubles the wait for the next.
FIRST_WAIT, LONGEST_WAIT = 5.0, 300.0


class RawLoss:
    def __init__(self) -> None:
        self.is_lossy = False
        self._losses, self._clean = 0.0, 0
        self._wait, self._trial_at = FIRST_WAIT, math.inf

    def is_on_trial(self, now: float) -> bool:
        return self.is_lossy and now >= self._trial_at

    def count_whole(self) -> None:
        self._losses, self._clean = max(self._losses - FORGIVEN, 0), self._clean + 1
        if self.is_lossy and self._clean >= CLEAN_FRAMES:
            self.is_lossy, self._losses = False, 0

    def count_lost(self, now: float) -> None:
        """One report, which an outage of any length is too."""
        self._losses, self._clean = self._losses + 1, 0
        if self.is_on_trial(now) or (not self.is_lossy and self._losses >= LOSSY):
            self.is_lossy, self._trial_at = True, now + self._wait
            self._wait = min(2 * self._wait, LONGEST_WAIT)
