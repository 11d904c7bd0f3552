"""Axis-aligned boxes in pixels. The frame's top-left corner is (0, 0)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from movdet_ros.core.errors import InputError

MOVING = "moving"  # The class of whatever our own detector finds.
EDGE = 0.01  # A box that ends within this share of the frame from its edge is cut by it.


class Box(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> Box:
        return cls(float(cx - w / 2), float(cy - h / 2), float(w), float(h))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def side(self) -> float:
        """Side of the square with the same area."""
        return math.sqrt(self.area)

    def shifted(self, dx: float, dy: float) -> Box:
        return Box(float(self.x + dx), float(self.y + dy), self.w, self.h)

    def grown(self, factor: float) -> Box:
        return Box.around(*self.centre, self.w * factor, self.h * factor)

    def inset(self, margin: float) -> Box:
        return Box(self.x + margin, self.y + margin, self.w - 2 * margin, self.h - 2 * margin)

    def rescaled(self, sx: float, sy: float) -> Box:
        """The same box in a frame that was resized by these factors."""
        return Box(float(self.x * sx), float(self.y * sy), float(self.w * sx), float(self.h * sy))

    def blended(self, other: Box, share: float) -> Box:
        return Box(*(float(a + share * (b - a)) for a, b in zip(self, other, strict=True)))

    def intersection(self, other: Box) -> Box:
        left, top = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.w, other.x + other.w)
        bottom = min(self.y + self.h, other.y + other.h)
        return Box(left, top, max(right - left, 0.0), max(bottom - top, 0.0))

    def clipped(self, width: float, height: float) -> Box:
        return self.intersection(Box(0.0, 0.0, float(width), float(height)))

    def inside(self, other: Box) -> float:
        """The share of this box that the other one covers."""
        return self.intersection(other).area / self.area if self.area > 0 else 0.0

    def iou(self, other: Box) -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared > 0 else 0.0

    def pixels(self) -> tuple[slice, slice]:
        """Rows and columns under the box, for indexing an image."""
        rows = slice(max(round(self.y), 0), max(round(self.y + self.h), 0))
        return rows, slice(max(round(self.x), 0), max(round(self.x + self.w), 0))


Boxes = Sequence[Box] | np.ndarray


@dataclass(frozen=True)
class Detection:
    """Something that moves, with a score in [0, 1]. It unpacks as `box, score`.

    `velocity`, if the detector measures one, is in pixels a second without the camera's motion.
    """

    box: Box
    score: float
    class_id: str = MOVING
    velocity: tuple[float, float] | None = field(default=None, compare=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.box, self.score))

    def at(self, box: Box) -> Detection:
        return Detection(box, self.score, self.class_id, self.velocity)


def cut_edges(box: Box, size: tuple[int, int]) -> tuple[bool, bool, bool, bool]:
    """Whether the frame's left, top, right and bottom edges cut the box."""
    across, down = EDGE * size[0], EDGE * size[1]
    return (
        box.x < across,
        box.y < down,
        box.x + box.w > size[0] - across,
        box.y + box.h > size[1] - down,
    )


def overlaps(first: Boxes, second: Boxes) -> np.ndarray:
    """IoU of every pair, one row per box of `first`."""
    return _shared(as_rows(first), as_rows(second), True)


def shares_inside(first: Boxes, second: Boxes) -> np.ndarray:
    """The share of each box of `first`, by row, that each of `second` covers."""
    return _shared(as_rows(first), as_rows(second), False)


def as_rows(boxes: Boxes) -> np.ndarray:
    if isinstance(boxes, np.ndarray):
        return np.array(boxes, float, order="C").reshape(-1, 4)
    # NumPy inspects each named tuple, which takes far longer than the overlaps.
    return np.fromiter(chain.from_iterable(boxes), float).reshape(-1, 4)


@njit(cache=True)
def _shared(first: np.ndarray, second: np.ndarray, of_union: bool) -> np.ndarray:
    """Each pair's common area, over that of their union or of the first box."""
    shares = np.empty((len(first), len(second)))
    for row in range(len(first)):
        x, y, w, h = first[row]
        for col in range(len(second)):
            left, top, width, height = second[col]
            shared = max(min(x + w, left + width) - max(x, left), 0.0)
            shared *= max(min(y + h, top + height) - max(y, top), 0.0)
            shares[row, col] = shared / max(w * h + of_union * (width * height - shared), 1e-12)
    return shares


def checked_objects(objects: Iterable[Any]) -> list[Detection]:
    """From a class detector's `(box, score, class_id)`. Empty boxes pass, and mean nothing."""
    try:
        rows = ((o.box, o.score, o.class_id) if isinstance(o, Detection) else o for o in objects)
        found = [Detection(Box(*map(float, b)), float(s), str(name)) for b, s, name in rows]
    except (TypeError, ValueError):
        raise InputError("each of objects must be ((x, y, w, h), score, class_id)") from None
    if not all(math.isfinite(value) for each in found for value in (*each.box, each.score)):
        raise InputError("the boxes and scores of objects must be finite")
    return found


def checked_box(values: Iterable[float], width: int, height: int) -> Box:
    """A user's box for a frame of this size, or an error that says what is wrong with it."""
    try:
        box = Box(*(float(value) for value in values))
    except (TypeError, ValueError):
        raise InputError(f"a box is four numbers (x, y, w, h), not {values!r}") from None
    if not all(map(math.isfinite, box)) or box.w < 1 or box.h < 1:
        raise InputError(f"box {tuple(box)} must be finite and at least 1 px wide and high")
    if box.clipped(width, height).area == 0:
        raise InputError(f"box {tuple(box)} lies outside the {width}x{height} frame")
    if box.w > 4 * width or box.h > 4 * height:
        raise InputError(f"box {tuple(box)} is far larger than the {width}x{height} frame")
    return box
