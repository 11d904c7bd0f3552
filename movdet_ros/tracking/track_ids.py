"""Ids of tracks: numbers that are never used twice, or names that users give."""

from __future__ import annotations

from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import TrackId

LONGEST_NAME = 64


def as_id(given: TrackId) -> TrackId:
    """ROS carries ids as text, so "7" is 7."""
    text = str(given).strip()
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else text


class TrackIds:
    def __init__(self) -> None:
        self._last = 0
        self._claimed: set[int] = set()

    def new(self) -> int:
        self._last += 1
        while self._last in self._claimed:
            self._claimed.remove(self._last)
            self._last += 1
        return self._last

    def claim(self, wanted: TrackId) -> TrackId:
        """For an id that no present track has."""
        if isinstance(wanted, str):
            if not (0 < len(wanted) <= LONGEST_NAME and wanted.isprintable()):
                raise InputError(f"an id must have 1 to {LONGEST_NAME} printable characters")
        elif 0 < wanted <= self._last or wanted in self._claimed:
            raise InputError(f"id {wanted} was that of a track that has ended; choose another")
        else:
            self._claimed.add(wanted)
        return wanted
