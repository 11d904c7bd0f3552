"""Time to contact: when a track's distance, falling as it has, will reach the camera's plane."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field, replace

from movdet_ros.core.boxes import cut_edges
from movdet_ros.core.reports import PipelineResult, TrackId, TrackReport

# Seconds that are fitted. A range is far more exact than a box's size.
RANGE_WINDOW, SIZE_WINDOW = 0.8, 1.5
LEAST_SPAN, LEAST_STEP = 0.25, 0.06  # Seconds: of a fit, and between its samples.
SIGNIFICANCE = 3.0  # Standard errors by which the distance must fall.
LONGEST = 30.0  # Seconds. A longer time to contact is not reported.


@dataclass
class Distances:
    """A line through the last `window` seconds of a distance in any unit."""

    window: float
    samples: deque[tuple[float, float]] = field(default_factory=deque)
    contact_at: float = math.inf

    def add(self, seconds: float, distance: float) -> None:
        samples = self.samples
        if samples and seconds - samples[-1][0] < LEAST_STEP:
            return
        samples.append((seconds, distance))
        while len(samples) > 3 and seconds - samples[0][0] > self.window:
            samples.popleft()
        if self._has_fit():
            self.contact_at = self._zero()

    def is_current(self, seconds: float) -> bool:
        return self._has_fit() and seconds - self.samples[-1][0] < self.window

    def _has_fit(self) -> bool:
        return len(self.samples) >= 3 and self.samples[-1][0] - self.samples[0][0] >= LEAST_SPAN

    def _zero(self) -> float:
        count = len(self.samples)
        time, mean = (sum(column) / count for column in zip(*self.samples, strict=True))
        spread = sum((t - time) ** 2 for t, _ in self.samples)
        slope = sum((t - time) * (d - mean) for t, d in self.samples) / spread
        misfit = sum((d - mean - slope * (t - time)) ** 2 for t, d in self.samples)
        error = math.sqrt(misfit / (count - 2) / spread)
        return time - mean / slope if slope < -SIGNIFICANCE * error else math.inf


class Approach:
    """One track's ranges, and its inverse size, which is its distance in an unknown unit."""

    def __init__(self) -> None:
        self._ranges, self._sizes = Distances(RANGE_WINDOW), Distances(SIZE_WINDOW)
        self._whole: dict[str, float] = {}
        self._distance = 1.0

    def time_to_contact(
        self, track: TrackReport, size: tuple[int, int], seconds: float
    ) -> float | None:
        if track.place and track.place.surface is not None:
            self._ranges.add(seconds, float(track.place.surface[2]))
        left, top, right, bottom = cut_edges(track.box, size)
        # A walker's width changes with each step, so it is used only if the frame cuts off the
        # height.
        sides = ("h", track.box.h, top or bottom), ("w", track.box.w, left or right)
        before, self._whole = self._whole, {name: side for name, side, cut in sides if not cut}
        if name := next((name for name in self._whole if name in before), None):
            self._distance *= before[name] / self._whole[name]
            self._sizes.add(seconds, self._distance)
        best = next((d for d in (self._ranges, self._sizes) if d.is_current(seconds)), None)
        remaining = best.contact_at - seconds if best else math.inf
        return max(remaining, 0.0) if remaining < LONGEST else None


class ContactTimer:
    def __init__(self) -> None:
        self._approaches: dict[TrackId, Approach] = {}

    def timed(
        self, result: PipelineResult, size: tuple[int, int], seconds: float
    ) -> PipelineResult:
        """A lost track has no time, and starts anew when it is found."""
        known = self._approaches
        self._approaches = {
            t.id: known.get(t.id) or Approach() for t in result.tracks + result.others
        }

        def timed(track: TrackReport) -> TrackReport:
            remaining = self._approaches[track.id].time_to_contact(track, size, seconds)
            return track if remaining is None else replace(track, time_to_contact=remaining)

        return replace(
            result, tracks=list(map(timed, result.tracks)), others=list(map(timed, result.others))
        )
