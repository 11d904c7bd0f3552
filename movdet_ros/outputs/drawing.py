"""Pictures for people: tracks over a frame, and the detector's maps."""

from __future__ import annotations

import unicodedata
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.analysis import Analysis
from movdet_ros.core.boxes import MOVING, Box
from movdet_ros.core.frame import Frame, size_with_area
from movdet_ros.core.reports import TrackReport
from movdet_ros.core.state import TrackState
from movdet_ros.core.zones import INSIDE, Counts, ZoneSettings
from movdet_ros.outputs.summary import clock_text, counts_text

STATE_COLOURS = {
    TrackState.TRACKING: (80, 220, 60),
    TrackState.OCCLUDED: (0, 175, 255),
    TrackState.LOST: (60, 60, 240),
}
ZONE_COLOUR, LINE_COLOUR = (255, 215, 90), (255, 150, 255)
NO_ZONES = ZoneSettings()
PANEL_PIXELS = 400 * 300
Caption = tuple[str, tuple[float, float], tuple[int, int, int]]  # Text, corner, colour.


class Mark(NamedTuple):
    name: str
    box: Box
    state: TrackState
    speed: float | None = None
    class_id: str = MOVING

    @classmethod
    def of(cls, track: TrackReport) -> Mark:
        speed = None if track.velocity is None else float(np.linalg.norm(track.velocity))
        return cls(str(track.id), track.box, track.state, speed, track.class_id)

    @property
    def label(self) -> str:
        """The comma keeps an id of 1 and a speed of 0.8 from reading as 10.8."""
        parts = [
            self.name if self.class_id == MOVING else f"{self.name} {self.class_id}",
            "" if self.state is TrackState.TRACKING else self.state.value,
            "" if self.speed is None else f"{self.speed:.1f} m/s",
        ]
        return ", ".join(filter(None, parts))


class Painter:
    """Draws the frames of one stream, and remembers the trails."""

    def __init__(
        self,
        trail_time: float = 1.0,
        ignored: Sequence[Box] = (),
        zones: ZoneSettings = NO_ZONES,
        start: float | None = None,
    ) -> None:
        """`ignored` is in shares of the frame. The clock counts from `start`, if it is given."""
        self.trail_time, self.ignored, self.zones, self._start = trail_time, ignored, zones, start
        self._trails: dict[str, deque[tuple[float, float, float]]] = {}

    def paint(
        self, image: np.ndarray, seconds: float, marks: Sequence[Mark], counts: Counts | None = None
    ) -> np.ndarray:
        picture, zones = image.copy(), self.zones
        weight = max(round(max(image.shape) / 400), 1)
        self._trails = {m.name: self._trails.get(m.name, deque(maxlen=1000)) for m in marks}
        for region in self.ignored:
            area = picture[region.rescaled(*image.shape[1::-1]).pixels()]
            area[:] = area // 2 + 32
        captions = draw_zones(picture, zones, counts or {}, weight)
        for name, box, state, *_ in marks:
            trail, colour = self._trails[name], STATE_COLOURS[state]
            trail.append((seconds, *box.centre))
            while not 0 <= seconds - trail[0][0] <= self.trail_time:
                trail.popleft()
            points = np.array(trail)[:, 1:].round().astype(np.int32)
            cv2.polylines(picture, [points], False, colour, max(weight // 2, 1), cv2.LINE_AA)
            draw_box(picture, box, colour, weight)
            if captions:
                foot = round(box.centre[0]), round(box.y + box.h)
                cv2.circle(picture, foot, weight + 2, colour, cv2.FILLED, cv2.LINE_AA)
        self._start = seconds if self._start is None else min(self._start, seconds)
        scale = 0.25 + 0.11 * weight
        taken = [
            draw_label(picture, clock_text(seconds - self._start), (0, image.shape[0]), scale=scale)
        ]
        captions += [
            (mark.label, (mark.box.x - weight / 2, mark.box.y), STATE_COLOURS[mark.state])
            for mark in marks
        ]
        for text, corner, colour in captions:
            taken.append(draw_label(picture, text, corner, colour, scale, taken))
        return picture


def draw_zones(
    picture: np.ndarray, settings: ZoneSettings, counts: Counts, weight: int
) -> list[Caption]:
    """A zone with a mover in it is bold. Counts go in the corner, where they hide least."""
    totals, names = [], []
    kinds = (settings.zone_shapes(), ZONE_COLOUR), (settings.line_shapes(), LINE_COLOUR)
    for shapes, colour in kinds:
        for shape in shapes:
            points = shape.pixels((picture.shape[1] - 1, picture.shape[0] - 1)).astype(np.int32)
            ways, is_zone = counts.get(shape.name, {}), len(points) > 2
            # A video has colour at half its resolution, so a thinner line would turn grey.
            width = max(weight, 2) + bool(ways.get(INSIDE)) * weight
            cv2.polylines(picture, [points], is_zone, colour, width, cv2.LINE_AA)
            # Movers stand above their feet, so the lowest corner is the least likely to hide one.
            x, y = max(points.tolist(), key=lambda point: point[::-1])
            names.append((shape.name, (x, y), colour))
            totals += [(f"{shape.name}: {counts_text(ways)}", (0, 0), colour)] * bool(ways)
    return totals + names


def draw_box(picture: np.ndarray, box: Box, colour: tuple[int, int, int], weight: int = 2) -> None:
    corners = (round(box.x), round(box.y)), (round(box.x + box.w) - 1, round(box.y + box.h) - 1)
    cv2.rectangle(picture, *corners, colour, weight)


def draw_label(
    picture: np.ndarray,
    text: str,
    corner: tuple[float, float] = (0, 0),
    colour: tuple[int, int, int] = (255, 255, 255),
    scale: float = 0.45,
    taken: Sequence[Box] = (),
) -> Box:
    """Above and right of `corner`, or the nearest place up or down that is free and in view."""
    # OpenCV's fonts have only ASCII, so letters give up their accents.
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = "".join(letters).replace("ß", "ss").encode("ascii", "replace").decode()
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x = max(min(round(corner[0]), picture.shape[1] - width - 4), 0)
    tall = height + below + 3
    first = min(max(round(corner[1]), tall - 1), picture.shape[0])
    rows = (first + sign * step * tall for step in range(16) for sign in (-1, 1))
    places = (
        Box(x, y - tall + 1, width + 4, tall) for y in rows if tall - 1 <= y <= picture.shape[0]
    )
    place = next(
        (p for p in places if not any(p.iou(other) for other in taken)),
        Box(x, first - tall + 1, width + 4, tall),
    )
    y = round(place.y + tall - 1)
    cv2.rectangle(picture, (x, y - height - below - 2), (x + width + 3, y), colour, cv2.FILLED)
    cv2.putText(
        picture,
        text,
        (x + 2, y - below),
        cv2.FONT_HERSHEY_SIMPLEX,
        scale,
        (0, 0, 0),
        1,
        cv2.LINE_AA,
    )
    return place


def draw_maps(frame: Frame, analysis: Analysis) -> np.ndarray:
    """The four maps, two by two, over the dimmed frame and with the detections."""
    size = size_with_area(frame.size, PANEL_PIXELS, multiple=2)
    grey = cv2.cvtColor(cv2.cvtColor(frame.resized(size), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    panels = []
    for title, values in analysis.maps().items():
        heat = cv2.applyColorMap(
            cv2.convertScaleAbs(cv2.resize(values, size), alpha=255), cv2.COLORMAP_INFERNO
        )
        panels.append(cv2.addWeighted(heat, 0.8, grey, 0.3, 0))
        for box, _ in analysis.detections:
            scaled = box.rescaled(size[0] / frame.width, size[1] / frame.height)
            draw_box(panels[-1], scaled, STATE_COLOURS[TrackState.TRACKING], 1)
        draw_label(panels[-1], title)
    panels += [grey] * (4 - len(panels))
    return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])
