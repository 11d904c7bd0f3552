"""How a camera moves in a training scene. It starts above the world's origin."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.stage import Lens, looking

WIDTH, HEIGHT = 320, 240
SHARES = {
    "walk": 0.22,
    "drive": 0.16,
    "hand": 0.06,
    "fly": 0.04,
    "follow": 0.2,
    "pan": 0.07,
    "fixed": 0.25,
}
BUSY_SHARES = {"walk": 0.17, "drive": 0.2, "pan": 0.08, "fixed": 0.55}


class Wobble:
    """A smooth random vector of unit size, with frequencies between the two given."""

    def __init__(self, palette: Palette, low: float, high: float) -> None:
        self._rates = np.array([palette.between(low, high) for _ in range(9)]).reshape(3, 3)
        self._phases = palette.rng.uniform(0, 2 * math.pi, (3, 3))

    def __call__(self, seconds: float) -> np.ndarray:
        return 0.8 * np.sin(2 * math.pi * self._rates * seconds + self._phases).sum(axis=1)


@dataclass
class Shoot:
    """A camera and its course. `distance` is that of the things it is pointed at, in metres."""

    kind: str
    height: float
    distance: float
    focal: float
    angles: np.ndarray  # Yaw, pitch and roll.
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))
    turning: Callable[[float], np.ndarray] = lambda _: np.zeros(3)
    sway: Callable[[float], np.ndarray] = lambda _: np.zeros(3)
    target: Callable[[float], np.ndarray] | None = None
    zoom: float = 0.0
    distortion: float = 0.0
    readout: float = 0.0

    @property
    def stands(self) -> bool:
        return not self.velocity.any()

    def position(self, seconds: float) -> np.ndarray:
        return self.velocity * seconds + self.sway(seconds) + (0, 0, self.height)

    def pose(self, seconds: float) -> np.ndarray:
        position, angles = self.position(seconds), self.angles + self.turning(seconds)
        if self.target:
            angles[:2] += _bearing(self.target(seconds) - position)
            angles[:2] -= _bearing(self.target(0) - self.position(0))
        return looking(position, *angles)

    def sweep(self, seconds: float) -> np.ndarray:
        """Radians a second at which the optical axis turns to the right and down."""
        return (self.pose(seconds)[:3, :3].T @ self.pose(seconds + 0.01)[:3, 2])[:2] / 0.01

    def lens(self, seconds: float) -> Lens:
        focal = self.focal * math.exp(self.zoom * math.sin(seconds))
        skew = self.readout * self.sweep(seconds)
        return Lens(WIDTH, HEIGHT, focal, self.distortion, (skew[0], skew[1]))


def _bearing(offset: np.ndarray) -> np.ndarray:
    x, y, z = offset
    return np.array([math.atan2(y, x + 1e-9), math.atan2(-z, math.hypot(x, y))])


def random_shoot(
    palette: Palette, is_busy: bool, kind: str | None = None, topic: str | None = None
) -> Shoot:
    """A camera that goes around a thing from nearby, `inspect`, comes only when asked for."""
    rng, between, chance = palette.rng, palette.between, palette.chance
    shares = BUSY_SHARES if is_busy else SHARES
    kind = kind or str(rng.choice(list(shares), p=list(shares.values())))
    if kind in ("walk", "drive"):
        height = rng.uniform(1.1, 1.9) if chance(0.8) else between(0.2, 1.1)
        yaw = rng.normal(0, 0.15) if chance(0.82) else palette.heading()
        speed = between(0.3, 1.9) if kind == "walk" else between(5 if is_busy else 1, 13)
        speed = between(12, 33) if kind == "drive" and chance(0.2) else speed
        focal = WIDTH * between(0.5, 1.2 if is_busy else 1.5)
        distance = focal * 1.7 / (rng.uniform(45, 110) if kind == "walk" else rng.uniform(30, 75))
        distance = focal * 1.7 / rng.uniform(24, 55) if topic == "town" else distance
        shoot = Shoot(kind, height, distance, focal, np.array([yaw, *rng.normal(0, (0.07, 0.02))]))
        shoot.velocity = np.array([speed, 0, 0])
    elif kind == "hand":
        height, distance = between(0.6, 1.8), between(1, 4)
        angles = np.array(
            [
                palette.heading(),
                rng.uniform(0.3, 1) * math.atan2(height, distance),
                rng.normal(0, 0.1),
            ]
        )
        shoot = Shoot(kind, height, distance, WIDTH * between(0.6, 1.2), angles)
        shoot.velocity = rng.normal(0, (1, 1, 0.3)) * between(0.03, 0.5)
    elif kind == "inspect":
        focal, pitch = WIDTH * between(0.6, 2), rng.uniform(0.2 if chance(0.4) else 0.9, 1.45)
        reach = max(focal / between(45, 170), 2.2)
        height, distance = 0.5 + reach * math.sin(pitch), reach * math.cos(pitch)
        angles = np.array([rng.uniform(-1.6, 1.6), pitch, rng.normal(0, 0.1)])
        shoot = Shoot(kind, height, distance, focal, angles)
        shoot.velocity = rng.normal(0, (1, 1, 0.5)) * reach * between(0.03, 0.4)
    elif topic == "motorway":
        focal, pitch = WIDTH * between(0.9, 3), rng.uniform(0.2, 0.9)
        reach = focal * 2 / between(9, 70)
        angles = np.array([rng.normal(0, 0.25), pitch, rng.normal(0, 0.04)])
        shoot = Shoot(kind, reach * math.sin(pitch), reach * math.cos(pitch), focal, angles)
    else:
        shoot = _onlooker(palette, kind, is_busy)
    _add_motion(palette, shoot)
    shoot.distortion = rng.uniform(-0.04, 0.2) * chance(0.4) * min(WIDTH / shoot.focal, 1) ** 2
    shoot.readout = rng.uniform(0.005, 0.03) * chance(0.5)
    return shoot


def _onlooker(palette: Palette, kind: str, is_busy: bool) -> Shoot:
    """From any height, at the distance that gives a person the wanted size in the picture."""
    rng, between = palette.rng, palette.between
    focal = WIDTH * between(0.7, 2.5)
    sizes = {"follow": between(40, 200), "fly": between(12, 45)}
    pixels = sizes.get(kind, between(14, 60 if is_busy else 150))
    if kind != "fly" and not is_busy and palette.chance(0.25 if kind == "follow" else 0.12):
        pixels = between(10, 40) if palette.chance(0.45) else between(150, 380)
    reach = focal * 1.7 / pixels
    if kind == "fly" or palette.chance(0.2 if kind == "follow" else 0.85 if is_busy else 0.6):
        pitch = rng.uniform(0.2, 1.5 if kind == "fly" else 0.75)
        height, distance = 0.8 + reach * math.sin(pitch), reach * math.cos(pitch)
    else:
        height, distance = rng.uniform(0.6, 2.2), reach
        pitch = math.atan2(height - 0.9, reach) + rng.normal(0, 20) / focal
    angles = np.array([rng.uniform(-1.6, 1.6), pitch, rng.normal(0, 0.04)])
    shoot = Shoot(kind, height, distance, focal, angles)
    if kind == "fly":
        shoot.velocity = rng.normal(0, (1, 1, 0.2)) * reach * between(0.01, 0.25)
    return shoot


def _add_motion(palette: Palette, shoot: Shoot) -> None:
    """Sizes are chosen in pixels, so that long lenses do not shake out of all proportion."""
    between, chance, kind = palette.between, palette.chance, shoot.kind
    shake = between(0.05, 1) if kind in ("drive", "fly", "inspect") else between(0.15, 3)
    if kind == "fixed":
        shake = between(0.2, 8) * chance(0.35)
    pan = {"fixed": 0, "pan": between(8, 200), "hand": between(10, 150)}.get(kind, between(2, 80))
    pan *= 0.25 if kind in ("drive", "walk") and chance(0.6) else 1
    pan *= between(2, 7) if kind in ("pan", "hand") and chance(0.2) else 1
    jitter, drift = Wobble(palette, 0.7, 6), Wobble(palette, 0.04, 0.3)
    axes = np.array([1, 0.3, 0.25 if kind == "hand" else 0.05]) * pan / shoot.focal
    shaking, start = np.array([1, 1, 0.5]) * shake / shoot.focal, drift(0)
    shoot.turning = lambda t: shaking * jitter(t) + axes * (drift(t) - start)
    if kind in ("walk", "hand") or (kind in ("follow", "pan") and chance(0.4)):
        steps, size = Wobble(palette, 0.5, 2), between(0.002, 0.02)
        shoot.sway = lambda t: size * steps(t)
    if kind in ("pan", "follow", "fixed") and chance(0.12):
        shoot.zoom = palette.rng.normal(0, 0.3)
