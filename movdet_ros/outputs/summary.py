"""When each track was followed, and what a run found in a few lines."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from movdet_ros.core.reports import TrackId
from movdet_ros.core.state import TrackState
from movdet_ros.core.zones import Counts

LISTED = 10


@dataclass
class Life:
    """`start` and `end` are the times of the first and the last frame in which it was followed."""

    id: TrackId
    start: float
    end: float
    recoveries: int = 0
    lost_time: float = 0.0  # Between the two.
    lost_at: float | None = None

    @property
    def duration(self) -> float:
        return round(self.end - self.start, 3)

    def add(self, seconds: float, state: str) -> None:
        if state == TrackState.LOST:
            self.lost_at = seconds if self.lost_at is None else self.lost_at
            return
        if self.lost_at is not None:
            self.recoveries += 1
            self.lost_time += seconds - self.lost_at
        self.end, self.lost_at = seconds, None


def clock_text(seconds: float) -> str:
    """As 1:02.500, or with hours as 1:01:02.500."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    head = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{head}:{milliseconds / 1000:06.3f}"


def counts_text(ways: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {way}" for way, count in ways.items())


def summary_text(lives: Iterable[Life], count: int, frames: int, counts: Counts) -> str:
    lines = [f"Found {count} track{'s' * (count != 1)} in {frames} frames"]
    lines[0] += f"; the {LISTED} longest:" if count > LISTED else ""
    longest = heapq.nlargest(LISTED, lives, key=lambda life: life.duration)
    for life in sorted(longest, key=lambda life: life.start):
        recovered = f", hidden and found again {life.recoveries}x" if life.recoveries else ""
        lines.append(f"  track {life.id}: {life.start:.3f} s to {life.end:.3f} s{recovered}")
    return "\n".join(lines + [f"{name}: {counts_text(ways)}" for name, ways in counts.items()])


class TrackSummary:
    """For a listener that hears only states and stamps."""

    def __init__(self) -> None:
        self.frames = 0
        self._start = 0.0
        self._lives: dict[TrackId, Life] = {}

    def add(self, stamp: float, states: Mapping[TrackId, str]) -> None:
        self._start = self._start if self.frames else stamp
        self.frames += 1
        seconds = stamp - self._start
        for name, state in states.items():
            self._lives.setdefault(name, Life(name, seconds, seconds)).add(seconds, state)

    def __str__(self) -> str:
        return summary_text(self._lives.values(), len(self._lives), self.frames, {})
