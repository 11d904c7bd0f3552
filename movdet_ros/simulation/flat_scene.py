"""Flat scenes that cost almost nothing to draw, for benchmarks and tests."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box

WIDTH, HEIGHT = 640, 480
RATE = 30.0
FRAMES = 210
WORLD_WIDTH = 800
PILLAR = Box(370, 170, 96, 215)
WALL_METRES, PILLAR_METRES = 12.0, 3.0
HIDDEN_MOVER = 0


class Truth(NamedTuple):
    box: Box
    visible: float
    metres: float


@dataclass(frozen=True)
class Mover:
    picture: np.ndarray
    mask: np.ndarray
    start: tuple[float, float]
    velocity: tuple[float, float]
    sway: float
    metres: float

    def box_at(self, seconds: float) -> Box:
        x = self.start[0] + self.velocity[0] * seconds
        y = self.start[1] + self.velocity[1] * seconds + self.sway * math.sin(2 * seconds)
        return Box(round(x), round(y), *self.mask.shape[::-1])


class FlatScene:
    """A panning camera and three movers, of which mover 0 passes behind the pillar."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        rng = np.random.default_rng(seed)
        self._world = _street(rng)
        self._pillar = _masonry(rng, int(PILLAR.w), int(PILLAR.h))
        self._movers = (
            Mover(*_body(rng, 52, 84, (40, 60, 200)), (130, 255), (72, 0), 3, 5.0),
            Mover(*_body(rng, 62, 44, (40, 190, 230)), (600, 62), (-56, 2), 18, 8.0),
            Mover(*_body(rng, 84, 48, (190, 110, 30)), (540, 410), (-50, 0), 2, 2.5),
        )

    def render(self, number: int) -> np.ndarray:
        world = self._world.copy()
        for mover in self._movers:
            area = world[mover.box_at(_seconds(number)).pixels()]
            area[mover.mask] = mover.picture[mover.mask]
        world[PILLAR.pixels()] = self._pillar
        shift = np.array([[1, 0, -_pan(number)], [0, 1, 0]])
        view = cv2.warpAffine(world, shift, (WIDTH, HEIGHT))
        noise = np.random.default_rng((self._seed, number)).integers(0, 5, view.shape, np.uint8)
        return cv2.add(view, noise)

    def depth(self, number: int) -> np.ndarray:
        """Metres along the optical axis, registered with `render`."""
        world = np.full((HEIGHT, WORLD_WIDTH), WALL_METRES, np.float32)
        for mover in self._movers:
            world[mover.box_at(_seconds(number)).pixels()][mover.mask] = mover.metres
        world[PILLAR.pixels()] = PILLAR_METRES
        return world[:, round(_pan(number)) :][:, :WIDTH].copy()

    def truth(self, number: int) -> list[Truth]:
        boxes = [mover.box_at(_seconds(number)) for mover in self._movers]
        return [
            Truth(box.shifted(-_pan(number), 0), 1 - box.inside(PILLAR), mover.metres)
            for box, mover in zip(boxes, self._movers, strict=True)
        ]


class Crowd:
    """Up to 50 small movers on separate circles before a still camera, for speed measurements."""

    def __init__(self, count: int) -> None:
        rng = np.random.default_rng(0)
        self._ground = _street(rng)[:, :WIDTH]
        self._bodies = [
            _body(rng, 26, 44, tuple(rng.integers(20, 235, 3).tolist())) for _ in range(count)
        ]

    def render(self, index: int) -> tuple[np.ndarray, list[Box]]:
        image, boxes = self._ground.copy(), []
        for place, (picture, mask) in enumerate(self._bodies):
            angle = 3 * index / RATE + place
            x, y = (
                19 + 64 * (place % 10) + 12 * math.cos(angle),
                26 + 96 * (place // 10) + 18 * math.sin(angle),
            )
            boxes.append(Box(round(x), round(y), *mask.shape[::-1]))
            image[boxes[-1].pixels()][mask] = picture[mask]
        return image, boxes


def _seconds(number: int) -> float:
    return (number - 1) / RATE


def _pan(number: int) -> float:
    return 90 - 50 * math.cos(math.pi * (number - 1) / FRAMES)


def _grain(rng: np.random.Generator, width: int, height: int, strength: float) -> np.ndarray:
    """Noise with detail at several sizes, as real surfaces have."""
    layers = [
        cv2.resize(rng.normal(size=(height // size + 2, width // size + 2)), (width, height))
        for size in (2, 5, 12, 40)
    ]
    return strength * np.mean(layers, axis=0)[..., None]


def _textured(rng: np.random.Generator, picture: np.ndarray, strength: float) -> np.ndarray:
    grain = _grain(rng, picture.shape[1], picture.shape[0], strength)
    return cv2.GaussianBlur(np.clip(picture + grain, 0, 255).astype(np.uint8), (0, 0), 0.6)


def _street(rng: np.random.Generator) -> np.ndarray:
    world = np.full((HEIGHT, WORLD_WIDTH, 3), (215, 195, 170), np.uint8)
    left = 0
    while left < WORLD_WIDTH:
        width, top = int(rng.integers(80, 140)), int(rng.integers(20, 120))
        world[top:290, left : left + width] = rng.integers(125, 185) + rng.integers(-14, 14, 3)
        for y in range(top + 14, 255, 36):
            for x in range(left + 12, left + width - 20, 28):
                world[y : y + 20, x : x + 14] = rng.integers(60, 120) + np.array([18, 6, 0])
        left += width
    world[290:390], world[390:] = (140, 148, 152), (98, 96, 95)
    for x in range(0, WORLD_WIDTH, 50):
        cv2.line(world, (x, 290), (x - 25, 389), (112, 118, 122), 1, cv2.LINE_AA)
    return _textured(rng, world, 22)


def _masonry(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    wall = np.full((height, width, 3), (176, 192, 198), np.uint8)
    wall[::27], wall[:, :3], wall[:, -3:] = (120, 130, 135), (110, 120, 125), (110, 120, 125)
    return _textured(rng, wall, 18)


def _body(
    rng: np.random.Generator, width: int, height: int, colour: tuple[int, int, int]
) -> tuple[np.ndarray, np.ndarray]:
    picture = np.full((height, width, 3), colour, np.uint8)
    for _ in range(14):
        shade = np.clip(np.array(colour) * rng.uniform(0.3, 1.4) + rng.integers(-20, 40, 3), 0, 255)
        centre = int(rng.integers(width)), int(rng.integers(height))
        cv2.circle(picture, centre, int(rng.integers(4, 11)), shade.tolist(), -1, cv2.LINE_AA)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]  # type: ignore[misc]
    return _textured(rng, picture, 30), x**4 + y**4 <= 1.01
