"""What a run found, in a few lines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from movdet_ros.core.reports import TrackId
from movdet_ros.core.state import TrackState

LISTED = 10


@dataclass
class Life:
    first: float
    last: float
    recoveries: int = 0
    lost: bool = False


class TrackSummary:
    def __init__(self) -> None:
        self.frames = 0
        self._start = 0.0
        self._lives: dict[TrackId, Life] = {}

    def add(self, seconds: float, states: Mapping[TrackId, str]) -> None:
        self._start = self._start if self.frames else seconds
        self.frames += 1
        for number, state in states.items():
            life = self._lives.setdefault(
                number, Life(seconds - self._start, seconds - self._start)
            )
            lost = state == TrackState.LOST
            if not lost:
                life.last, life.recoveries = seconds - self._start, life.recoveries + life.lost
            life.lost = lost

    def __str__(self) -> str:
        longest = sorted(self._lives.items(), key=lambda item: item[1].first - item[1].last)[
            :LISTED
        ]
        lines = [
            f"Found {len(self._lives)} track{'s' * (len(self._lives) != 1)} in {self.frames} frames"
        ]
        lines[0] += f"; the {LISTED} longest:" if len(self._lives) > LISTED else ""
        for number, life in sorted(longest, key=lambda item: item[1].first):
            recovered = f", hidden and found again {life.recoveries}x" if life.recoveries else ""
            lines.append(f"  track {number}: {life.first:.1f} s to {life.last:.1f} s{recovered}")
        return "\n".join(lines)
