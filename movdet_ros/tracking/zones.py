"""Which zones each track is in and which lines it crosses, by the foot of its box."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.reports import PipelineResult, TrackId
from movdet_ros.core.zones import ENTERED, INSIDE, Counts, Crossing, Shape, ZoneSettings

# The hysteresis at a border, as a share of the box's side. A box's jitter grows with its size.
MARGIN, LEAST_MARGIN = 0.25, 3.0
# A foot that stays within the margin, but on one side for so many seconds, is on that side.
LINGER_SECONDS = 0.7
ON_BORDER = 0.01  # Pixels. The foot of a box that the frame cuts lies exactly on the frame's edge.


class Foot(NamedTuple):
    x: float
    y: float
    margin: float
    seconds: float


class Passage:
    """One track's way past one line. Side 1 is right of the line or below it, and 0 the other."""

    def __init__(self, line: Shape, size: tuple[int, int], foot: Foot) -> None:
        self._line = line
        start, end = (complex(*point) for point in line.pixels(size))
        is_upright = "left" in line.directions
        if start.imag < end.imag if is_upright else start.real > end.real:
            start, end = end, start
        self._start, self._length = start, abs(end - start)
        self._turn = self._length / (end - start)
        self._place = self._local(foot)
        self._side = self._place.imag > 0
        # Whether it has left the line's margin since it began or last crossed, which jitter never
        # does.
        self._is_armed = abs(self._place.imag) > foot.margin
        self._crossed_at: float | None = None

    def move(self, foot: Foot) -> tuple[str, float] | None:
        """The direction and the time of a crossing that this step completes."""
        before, self._place = self._place, (now := self._local(foot))
        if (before.imag > 0) != (now.imag > 0):
            along = before.real + (now - before).real * before.imag / (before.imag - now.imag)
            is_between_ends = -ON_BORDER <= along <= self._length + ON_BORDER
            self._crossed_at = foot.seconds if is_between_ends else None
        is_clear = abs(now.imag) > foot.margin
        lingered = 0 if self._crossed_at is None else foot.seconds - self._crossed_at
        self._is_armed |= is_clear
        crossing = self.settle() if is_clear or lingered > LINGER_SECONDS else None
        self._is_armed |= is_clear
        return crossing

    def settle(self) -> tuple[str, float] | None:
        """Takes the present side as final."""
        if not self._is_armed or self._side == (self._place.imag > 0):
            return None
        self._side, self._is_armed = not self._side, False
        return (
            None
            if self._crossed_at is None
            else (self._line.directions[self._side], self._crossed_at)
        )

    def _local(self, foot: Foot) -> complex:
        """Pixels along the line, and across it as the imaginary part."""
        return (complex(foot.x, foot.y) - self._start) * self._turn


@dataclass
class Visitor:
    """`visits` holds when it was last inside each zone that it has not clearly left."""

    visits: dict[Shape, float] = field(default_factory=dict)
    passages: dict[Shape, Passage] = field(default_factory=dict)


class ZoneCounter:
    """Counts go on across changes of the settings, for each shape that stays the same."""

    def __init__(self) -> None:
        self._visitors: dict[TrackId, Visitor] = {}
        self._totals: dict[Shape, Counter[str]] = {}

    def count(
        self, result: PipelineResult, settings: ZoneSettings, size: tuple[int, int], seconds: float
    ) -> PipelineResult:
        """A lost track's box is a guess, so it is in no zone, and crosses only once it is found."""
        zones, lines = settings.zone_shapes(), settings.line_shapes()
        self._totals = {shape: self._totals.get(shape, Counter()) for shape in zones + lines}
        if not self._totals:
            self._visitors = {}
            return result
        gone = self._visitors
        self._visitors = {t.id: gone.pop(t.id, Visitor()) for t in result.reported}
        # One that ends just past a line, as at the frame's edge, has crossed it too.
        passed = [
            (name, line, passage.settle())
            for name, visitor in gone.items()
            for line, passage in visitor.passages.items()
            if line in lines
        ]
        outlines = {zone: zone.pixels(size).astype(np.float32) for zone in zones}
        inside: dict[TrackId, tuple[str, ...]] = {}
        for track in result.tracks:
            visitor, box = self._visitors[track.id], track.box
            foot = Foot(box.centre[0], box.y + box.h, max(MARGIN * box.side, LEAST_MARGIN), seconds)
            inside[track.id] = self._visit(visitor, foot, outlines)
            visitor.passages = {
                line: visitor.passages.get(line) or Passage(line, size, foot) for line in lines
            }
            passed += [(track.id, line, way.move(foot)) for line, way in visitor.passages.items()]
        crossings = []
        for name, line, found in passed:
            if found:
                self._totals[line][found[0]] += 1
                crossings.append(Crossing(name, line.name, found[0], max(seconds - found[1], 0)))
        tracks = [replace(track, zones=inside[track.id]) for track in result.tracks]
        counts = self._counts(zones, lines, inside)
        return replace(result, tracks=tracks, crossings=crossings, counts=counts)

    def _visit(
        self, visitor: Visitor, foot: Foot, outlines: dict[Shape, np.ndarray]
    ) -> tuple[str, ...]:
        before, visitor.visits = visitor.visits, {}
        for zone, outline in outlines.items():
            depth = cv2.pointPolygonTest(outline, (float(foot.x), float(foot.y)), True)
            if depth >= -ON_BORDER:
                self._totals[zone][ENTERED] += zone not in before
                visitor.visits[zone] = foot.seconds
            elif depth > -foot.margin and zone in before:
                visitor.visits[zone] = before[zone]
        since = foot.seconds - LINGER_SECONDS
        return tuple(zone.name for zone, seconds in visitor.visits.items() if seconds > since)

    def _counts(
        self,
        zones: tuple[Shape, ...],
        lines: tuple[Shape, ...],
        inside: dict[TrackId, tuple[str, ...]],
    ) -> Counts:
        present = Counter(name for names in inside.values() for name in names)
        counts = {
            zone.name: {ENTERED: self._totals[zone][ENTERED], INSIDE: present[zone.name]}
            for zone in zones
        }
        for line in lines:
            totals = {way: self._totals[line][way] for way in line.directions}
            counts.setdefault(line.name, {}).update(totals)
        return counts
