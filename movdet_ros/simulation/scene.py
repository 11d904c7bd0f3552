"""The built-in scene: a robot drives along a hall among movers, with depth and odometry."""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.camera import Camera
from movdet_ros.core.footage import Footage, RecordedFrame, stamp_at
from movdet_ros.core.points import Points
from movdet_ros.simulation.rendering import creatures, things
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import BLOCK, ROUND, Figure, placed
from movdet_ros.simulation.rendering.shading import Light
from movdet_ros.simulation.rendering.stage import Actor, Lens, Stage, looking
from movdet_ros.simulation.rendering.textures import Textures
from movdet_ros.simulation.scanner import below, scan_of

LENS = Lens(640, 360, 460.0)
RATE, FRAMES = 15.0, 120
SPEED, HEIGHT = 0.5, 1.0  # Of the camera, in metres a second and metres.
HALF_WIDTH = 4.5
DEPTH_RANGE = 15.0
SCAN_RATE, SCAN_HEIGHT, SCAN_AHEAD = 10.0, 0.3, 0.15


class Truth(NamedTuple):
    """A mover's centre and velocity are in the world, where the robot starts above the origin."""

    box: Box
    visible: float
    position: np.ndarray
    velocity: np.ndarray


def _going(figure: Figure, start: tuple[float, float], velocity: tuple[float, float]) -> Actor:
    heading, speed = math.atan2(velocity[1], velocity[0]), math.hypot(*velocity)
    return Actor(
        figure,
        lambda t: placed((*np.add(start, np.multiply(velocity, t)), 0), heading),
        lambda t: speed * t / 1.3,
    )


def hall_of(palette: Palette) -> Figure:
    hall, rng = Figure(), palette.rng
    floor = palette.material(1.5, "tiles", colour=(0.6, 0.63, 0.66), contrast=0.3)
    hall.add(BLOCK, (0, 0, -1), (100, 100, 1), floor._replace(grain_contrast=0.2))
    wall = palette.material(2, "tiles", colour=(0.7, 0.78, 0.85), contrast=0.35)._replace(glow=0.1)
    hall.add(BLOCK, (19, 0, 3), (0.2, HALF_WIDTH, 3), wall)
    hall.add(BLOCK, (0, 0, 4.5), (30, 10, 0.2), wall._replace(glow=0.4))
    for side in (-1, 1):
        hall.add(BLOCK, (0, side * (HALF_WIDTH + 0.2), 3), (30, 0.2, 3), wall)
        for x in np.arange(3, 19, 2.6):
            poster = palette.material(
                1, "leaves", "marks", colour=palette.colour(0.7), contrast=0.9
            )
            hall.add(BLOCK, (x, side * HALF_WIDTH, 2), (0.7, 0.03, 0.5), poster._replace(glow=0.1))
            if x > 9:
                thing = things.furniture(palette) if rng.random() < 0.5 else things.crate(palette)
                hall.include(thing, placed((x, side * (HALF_WIDTH - 0.6), 0)))
    hall.add(
        ROUND,
        (6.6, 1.3, 2.2),
        (0.3, 0.3, 2.2),
        palette.material(1, "grain", colour=(0.55, 0.6, 0.62), contrast=0.4),
    )
    # Appearance alone makes no mover: this person stands, and gets no track.
    hall.include(creatures.person(palette, 0), placed((11, -3, 0), 2.5))
    return hall


def _pose_at(seconds: float) -> np.ndarray:
    return looking((SPEED * seconds, 0, HEIGHT), 0.08 * math.sin(0.8 * seconds), 0.05)


class Scene:
    """One walker passes behind a pillar, one comes on, and a crate slides.

    With `has_scanner`, the robot has a laser scanner in place of depth.
    """

    def __init__(self, seed: int = 0, *, has_scanner: bool = False) -> None:
        self._has_scanner = has_scanner
        self._seed, rng = seed, np.random.default_rng(seed)
        palette = Palette(rng, Textures(rng, 3))
        crate = Figure()
        crate.add(
            BLOCK,
            (0, 0, 0.35),
            (0.35, 0.3, 0.35),
            palette.material(0.8, "marks", colour=(0.15, 0.55, 0.95), contrast=1),
        )
        movers = [
            _going(creatures.person(palette), (8.6, 3.9), (0, -0.75)),
            _going(creatures.person(palette), (13.5, -1.6), (-0.7, 0)),
            _going(crate, (3.6, -0.2), (0.85, 0.05)),
        ]
        self._stage = Stage(
            hall_of(palette), movers, palette.textures, Light((-0.3, 0.2, 0.93), 0.3, 0.85)
        )

    def footage(self) -> Footage:
        def shots() -> Generator[RecordedFrame, None, None]:
            for number in range(1, FRAMES + 1):
                yield self.shot(number)[0]

        sweeps = "scan" * self._has_scanner
        return Footage(shots, RATE, FRAMES, has_depth=not sweeps, sweeps=sweeps)

    def shot(self, number: int) -> tuple[RecordedFrame, list[Truth]]:
        seconds = (number - 1) / RATE
        pose = _pose_at(seconds)
        light, depth, _, sightings = self._stage.render(seconds, pose, LENS)
        noise = np.random.default_rng((self._seed, number)).integers(0, 4, light.shape, np.uint8)
        image = cv2.add(cv2.convertScaleAbs(light, alpha=255), noise)
        # In whole millimetres and half the size, as depth cameras give it.
        depth = np.where(depth < DEPTH_RANGE, depth, 0)[::2, ::2].round(3)
        truths = [
            Truth(*seen, mover.centre(seconds), mover.velocity(seconds))
            for seen, mover in zip(sightings, self._stage.actors, strict=True)
        ]
        shot = RecordedFrame(
            number, image, stamp_at(number, RATE), "camera", depth, Camera(LENS.matrix), pose
        )
        if self._has_scanner:
            shot = shot._replace(depth=None, points=self.points(seconds))
        return shot, truths

    def points(self, seconds: float) -> Points:
        """Of the newest scan."""
        count = math.floor(seconds * SCAN_RATE + 1e-6)
        then, rng = count / SCAN_RATE, np.random.default_rng((self._seed, count))
        scanner = below(camera := _pose_at(then), SCAN_HEIGHT, SCAN_AHEAD)
        return scan_of(self._stage, then, scanner, camera, rng).points(max(seconds - then, 0))
