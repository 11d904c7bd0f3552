"""What moves and is no mover: waves, wakes, spray and smoke. It is painted over a rendering."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from movdet_ros.motion.working_image import grid
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.stage import RAYS, Actor, Lens, Rendering
from training.cameras import Shoot

SIDE, GRAIN = 256, 12  # Texels of the noise, and of one of its waves.


@cache
def _noise(roughness: int) -> np.ndarray:
    """Four tiling fields of unit variance. The rougher, the more of the finer octaves they have."""
    white = np.random.default_rng(roughness).standard_normal((SIDE, SIDE, 4), np.float32)
    noise = sum(
        gaussian_filter(white, (sigma, sigma, 0), mode="wrap") * sigma ** (3 - 0.8 * roughness)
        for sigma in (0.7, 1.5, 3)
    )
    return np.asarray(noise / np.std(noise))


class Turbulence:
    """A pattern that drifts and changes its shape, since its two layers go different ways."""

    def __init__(self, palette: Palette, drift: float, churn: float) -> None:
        """`drift` is in waves a second, and `churn` in radians a second."""
        rng = palette.rng
        self._noise, self._churn = _noise(int(rng.integers(3))), churn
        self._starts = rng.uniform(0, SIDE, (2, 2))
        self._velocities = GRAIN * drift * (rng.normal(0, 0.7, 2) + rng.normal(0, 0.4, (2, 2)))

    def __call__(self, x: np.ndarray, y: np.ndarray, seconds: float) -> np.ndarray:
        """Of unit variance, for places that count in waves."""
        total = np.zeros_like(x)
        for layer, (dx, dy) in enumerate((self._starts + self._velocities * seconds).tolist()):
            places = GRAIN * x + dx, GRAIN * y + dy
            fields = cv2.remap(self._noise, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            turn = self._churn * seconds + layer
            total += 0.7 * math.cos(turn) * fields[..., 2 * layer]
            total += 0.7 * math.sin(turn) * fields[..., 2 * layer + 1]
        return total


class Water:
    """The ground as a surface of waves, with rings and wakes around the `swimmers`."""

    def __init__(
        self, palette: Palette, shoot: Shoot, swimmers: Sequence[Actor], is_calm: bool
    ) -> None:
        rng, between, chance = palette.rng, palette.between, palette.chance
        reach = math.hypot(shoot.distance, shoot.height)
        self._yaw, self._swimmers = shoot.angles[0], swimmers[:3]
        # Waves have a height, so from a low camera they do not look as flat as the ground does.
        self._wave = reach / shoot.focal * between(6, 45) * np.array([1.0, 1])
        self._wave[0] *= (reach / shoot.height) ** rng.uniform(0.1, 0.55)
        self._ripples = Turbulence(palette, between(0.2, 4), between(1, 12))
        self._swell = Turbulence(palette, between(0.03, 0.7), between(0.2, 3))
        self._froth = Turbulence(palette, between(0.05, 2), between(0.5, 8))
        self._bend, self._gain = between(0.7, 6), between(0.5, 4)
        self._sheen = between(0.12, 1) * rng.uniform((0.95, 0.85, 0.75), 1).astype(np.float32)
        self._rings = between(0.5, 2.5) * chance(0.5)
        self._wake = between(0.8, 2.5) * chance(0.55)
        self._surf = rng.uniform(0.6, 1.6) * chance(0.3)
        self._surf_way = rng.normal(0, (0.2, 0.04)), between(0.1, 0.8)
        if is_calm:
            self._sheen *= between(0.08, 0.5)
            self._gain, self._surf = self._gain / 2, self._surf / 2

    def paint(self, rendering: Rendering, seconds: float, pose: np.ndarray, lens: Lens) -> None:
        image, depth = rendering.image, rendering.depth
        rays = cv2.merge([*(r[::RAYS, ::RAYS] for r in lens.rays()), np.ones_like(depth)])
        east, north, up = cv2.split(cv2.transform(rays, pose[:3, :3]))
        flat = np.float32(pose[2, 3]) / np.maximum(-up, np.float32(1e-3))
        is_water = (abs(depth - flat) < 0.02 * flat) & (rendering.owners[::RAYS, ::RAYS] == 0)
        east, north = east * flat + float(pose[0, 3]), north * flat + float(pose[1, 3])
        x, y = (
            a / float(b) for a, b in zip(_along(east, north, self._yaw), self._wave, strict=True)
        )
        x, y = x.clip(-2000, 2000), y.clip(-2000, 2000)
        # Waves that are finer than a pixel average out.
        fineness = abs(cv2.Sobel(x, -1, 0, 1, scale=1 / 8))
        swell = self._swell(x / 5, y / 5, seconds) / (1 + fineness)
        slope = self._ripples(x, y, seconds) / (1 + 3 * fineness)
        (towards, aslant), rate = self._surf_way
        crests = (float(towards) * x + float(aslant) * y + 0.12 * swell + rate * seconds) % 1
        foam = self._surf * (1 - crests) ** 2 / (1 + fineness)
        for swimmer in self._swimmers:
            rings, wake = self._around(swimmer, east, north, slope, seconds)
            slope, foam = slope + rings / (1 + 5 * fineness), foam + wake
        wet = is_water.astype(np.float32)
        places = grid(depth.shape[::-1], 1) + self._bend * cv2.merge([slope, slope + swell])
        bent, from_water = (cv2.remap(a, places, None, cv2.INTER_LINEAR) for a in (image, wet))  # type: ignore[call-overload]
        cv2.copyTo(bent, (wet * from_water > 0.99).view(np.uint8), image)
        shine = wet * (0.5 + 0.5 * np.tanh(self._gain * (slope + 0.7 * swell - 0.3)))
        image += cv2.merge([shine * level for level in self._sheen])
        if self._surf or self._wake:
            froth = 0.3 * self._froth(2 * x, 2 * y, seconds) / (1 + 5 * fineness)
            _blend(image, wet * (2 * (foam * (1 + froth) + 0.3 * froth) - 0.7).clip(0, 0.9), 1.1)

    def _around(
        self, swimmer: Actor, east: np.ndarray, north: np.ndarray, slope: np.ndarray, seconds: float
    ) -> tuple[np.ndarray, np.ndarray]:
        (x, y, _), (vx, vy, _) = swimmer.centre(seconds).tolist(), swimmer.velocity(seconds)
        size = max(float(swimmer.size[:2].mean()), 0.5)
        ahead, aside = _along((east - x) / size, (north - y) / size, math.atan2(vy, vx))
        away, behind = cv2.magnitude(ahead, aside), np.maximum(-ahead, 0)
        rings = self._rings * np.sin(20 * away - 12 * seconds + slope) / (1 + (away / 1.5) ** 4)
        off_track = (aside**2 + np.maximum(ahead, 0) ** 2) / (0.45 + 0.12 * behind) ** 2
        return rings, self._wake / ((1 + off_track**2) * (1 + 0.3 * behind))


class Plume:
    """Smoke, dust or spray of about `radius` metres, whose middle follows `path`."""

    def __init__(
        self, palette: Palette, path: Callable[[float], np.ndarray], radius: float, is_spray: bool
    ) -> None:
        rng, between = palette.rng, palette.between
        self._path, self._radii = path, radius * np.exp(rng.normal((0.2, -0.1), 0.3))
        self._waves = between(3, 10) if is_spray else between(0.8, 3)
        self._billows = Turbulence(palette, self._waves * between(0.2, 2), between(1, 14))
        self._level = rng.uniform(0.8, 1.3) if is_spray else between(0.25, 1.2)
        self._density, self._contrast = between(0.5, 2), rng.uniform(0.15, 0.6)

    def paint(self, rendering: Rendering, seconds: float, pose: np.ndarray, lens: Lens) -> None:
        *across, distance = (self._path(seconds) - pose[:3, 3]) @ pose[:3, :3]
        if distance < self._radii.max():
            return
        centre = lens.matrix[:2, 2] + lens.focal * np.array(across) / distance
        radii = lens.focal * self._radii / distance
        left, top = np.maximum(centre - 2 * radii, 0).astype(int)
        right, bottom = np.maximum(centre + 2 * radii, 0).astype(int)
        window = np.s_[top:bottom, left:right]
        if not (depth := rendering.depth[window]).size:
            return
        places = (grid((lens.width, lens.height), 1)[window] - centre) / radii
        x, y = cv2.split(places.astype(np.float32))
        billows = self._billows(self._waves * x, self._waves * y, seconds)
        cover = np.exp(-x * x - y * y) * (1 + self._contrast * billows) - 0.1
        before = np.where(depth > 0, (depth - float(distance)) / float(self._radii[0]) + 0.3, 1)
        cover = (self._density * cover).clip(0, 0.92) * before.clip(0, 1)
        _blend(rendering.image[window], cover, self._level * (1 + 0.08 * billows[..., None]))


def _along(x: np.ndarray, y: np.ndarray, heading: float) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = math.cos(heading), math.sin(heading)
    return cos * x + sin * y, cos * y - sin * x


def _blend(image: np.ndarray, cover: np.ndarray, level: float | np.ndarray) -> None:
    image += cv2.merge([cover.astype(np.float32, copy=False)] * 3) * (level - image)
