"""Tells a fault that lasts from one odd frame."""

from __future__ import annotations

# With the time to the next key frame, this stops the cloud within half a second.
GRACE_SECONDS = 0.25


class Lasting:
    """Faulty frames add their time and good ones subtract it, so one good frame does not clear a
    fault."""

    def __init__(self) -> None:
        self._faulty = 0.0
        self._seconds: float | None = None

    def fault(self, found: str, seconds: float) -> str:
        """What was `found` in the frame of this time, once faults have outlasted the grace."""
        elapsed = GRACE_SECONDS if self._seconds is None else seconds - self._seconds
        self._seconds = seconds
        self._faulty += elapsed if found else -elapsed / 2
        self._faulty = min(max(self._faulty, 0), GRACE_SECONDS)
        return found if self._faulty >= GRACE_SECONDS else ""
