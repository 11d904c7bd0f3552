"""Things that cross the view off the ground: cards, and whatever is thrown or flies."""

from __future__ import annotations

import math

import numpy as np

from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import Figure, placed, turned
from movdet_ros.simulation.rendering.stage import OPTICAL, Actor
from training.cameras import HEIGHT, WIDTH, Shoot

FAST = 0.4 * WIDTH, 3.5 * WIDTH  # Pixels a second.


def card(palette: Palette) -> Figure:
    """A flat thing, about 1 m in size, that stands on its edge."""
    figure, (width, height) = Figure(), 0.5 * np.exp(palette.rng.normal(0, 0.25, 2))
    material = palette.material(width * palette.between(1, 12), colour=palette.colour(0.6))
    is_round = palette.chance(0.25)
    half = width, 0.01, height
    figure.add(int(is_round), (0, 0, height), half, material._replace(glow=0.2), is_round)
    return figure


def sprite(
    palette: Palette, shoot: Shoot, figure: Figure, pixels: float, speed: float, stays_in_view: bool
) -> Actor:
    """The figure from its side, so many pixels in size, at a speed in pixels a second.

    Without a speed, it hangs in the world.
    """
    rng, depth = palette.rng, math.hypot(shoot.distance, shoot.height) * palette.between(0.12, 0.4)
    pixel = depth / shoot.focal
    figure = figure.scaled(pixels * pixel / math.sqrt(figure.size()[::2].prod()))
    start = np.array([*rng.uniform(-0.45, 0.45, 2) * (WIDTH, HEIGHT) * pixel, depth])
    way = rng.choice([0, math.pi, palette.heading()]) + rng.normal(0, 0.1) * palette.chance(0.5)
    velocity = np.array([math.cos(way), math.sin(way), 0]) * speed * pixel
    fall = np.array([0, speed * pixel * rng.uniform(0, 2) * palette.chance(0.25), 0])
    facing = OPTICAL.T @ turned(2, rng.choice([-1, 1]) * math.pi / 2 + rng.normal(0, 0.25))
    upright = placed((0, 0, 0), facing) @ placed((0, 0, -figure.size()[2] / 2))
    spin = rng.normal(0, 3) * palette.chance(0.2) * bool(speed)
    cadence = palette.between(0.7, 4) * palette.chance(0.5) * bool(speed)
    # A slow thing that kept its place before a moving camera would be the robot's own body.
    goes_along = stays_in_view or speed > 40 or not shoot.stands

    def path(seconds: float) -> np.ndarray:
        place = start + (velocity + fall * seconds) * seconds
        view = shoot.pose(seconds if goes_along and speed else 0)
        return view @ placed(place, turned(2, spin * seconds)) @ upright

    return Actor(figure, path, lambda seconds: cadence * seconds)
