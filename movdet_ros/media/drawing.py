"""Pictures for people: tracks over a frame, and the detector's maps."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.analysis import Analysis
from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.state import TrackState

STATE_COLOURS = {
    TrackState.TRACKING: (80, 220, 60),
    TrackState.OCCLUDED: (0, 175, 255),
    TrackState.LOST: (60, 60, 240),
}
MAP_TITLES = ("moving area", "colour probability", "location probability", "target probability")
PANEL_PIXELS = 400 * 300


class Mark(NamedTuple):
    name: str
    box: Box
    state: TrackState


class Painter:
    """Draws the frames of one stream, and remembers the trails."""

    def __init__(self, trail_time: float = 1.0) -> None:
        self.trail_time = trail_time
        self._trails: dict[str, deque[tuple[float, float, float]]] = {}

    def paint(self, image: np.ndarray, seconds: float, marks: Sequence[Mark]) -> np.ndarray:
        picture = image.copy()
        weight = max(round(max(image.shape) / 400), 1)
        self._trails = {m.name: self._trails.get(m.name, deque(maxlen=1000)) for m in marks}
        for name, box, state in marks:
            trail, colour = self._trails[name], STATE_COLOURS[state]
            trail.append((seconds, *box.centre))
            while not 0 <= seconds - trail[0][0] <= self.trail_time:
                trail.popleft()
            points = np.array(trail)[:, 1:].round().astype(np.int32)
            cv2.polylines(picture, [points], False, colour, max(weight // 2, 1), cv2.LINE_AA)
            draw_box(picture, box, colour, weight)
            label = name if state is TrackState.TRACKING else f"{name} {state.value}"
            draw_label(picture, label, (box.x - weight / 2, box.y), colour, 0.25 + 0.11 * weight)
        return picture


def draw_box(picture: np.ndarray, box: Box, colour: tuple[int, int, int], weight: int = 2) -> None:
    corners = (round(box.x), round(box.y)), (round(box.x + box.w) - 1, round(box.y + box.h) - 1)
    cv2.rectangle(picture, *corners, colour, weight)


def draw_label(
    picture: np.ndarray,
    text: str,
    corner: tuple[float, float] = (0, 0),
    colour: tuple[int, int, int] = (255, 255, 255),
    scale: float = 0.45,
) -> None:
    """Above and right of `corner`, moved inside the picture where need be."""
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x = max(min(round(corner[0]), picture.shape[1] - width - 4), 0)
    y = max(round(corner[1]), height + below + 2)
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


def draw_maps(frame: Frame, analysis: Analysis) -> np.ndarray:
    """The four maps, two by two, over the dimmed frame and with the detections."""
    size = frame.size_of(PANEL_PIXELS, multiple=2)
    grey = cv2.cvtColor(cv2.cvtColor(frame.resized(size), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    panels = []
    for title, values in zip(MAP_TITLES, analysis.maps(), strict=True):
        heat = cv2.applyColorMap(
            cv2.convertScaleAbs(cv2.resize(values, size), alpha=255), cv2.COLORMAP_INFERNO
        )
        panels.append(cv2.addWeighted(heat, 0.8, grey, 0.3, 0))
        for box, _ in analysis.detections:
            scaled = box.rescaled(size[0] / frame.width, size[1] / frame.height)
            draw_box(panels[-1], scaled, STATE_COLOURS[TrackState.TRACKING], 1)
        draw_label(panels[-1], title)
    return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])
