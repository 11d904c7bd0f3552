"""What a real camera and a real depth sensor make of a perfect rendering."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from movdet_ros.simulation.rendering.palette import Palette
from training.cameras import Wobble


class ColourSensor:
    """One camera's faults and one scene's weather, the same kind in each of its frames."""

    def __init__(self, palette: Palette, is_crisp: bool) -> None:
        """Small movers teach little unless the picture `is_crisp`."""
        rng, between, chance = palette.rng, palette.between, palette.chance
        self._rng, self._palette = rng, palette
        self._gains = rng.normal(1, 0.05, 3) * (
            between(30, 70) if chance(0.08) else between(75, 150)
        )
        self._metered = 0.0
        self._gamma, self._contrast = rng.uniform(0.65, 1.05), rng.uniform(-0.1, 0.5)
        self._flicker = between(0.003, 0.08) * chance(0.5)
        self._exposure = Wobble(palette, 0.2, 4)
        self._switch = (rng.uniform(-0.3, 0.5), between(0.4, 2)) if chance(0.05) else (math.inf, 1)
        self._bands = (
            (rng.uniform(0.03, 0.2), between(1, 6), rng.uniform(3, 30)) if chance(0.06) else None
        )
        self._beam = (
            (rng.normal(0, 0.35), Wobble(palette, 0.05, 0.4), between(0.08, 0.5))
            if chance(0.08)
            else None
        )
        self._drops = int(between(8, 150)) * chance(0.05)
        self._fall = rng.normal((0, 1), (0.25, 0)) * between(1, 35)
        self._softness = between(0.3, 1.3) if chance(0.5) else 0.0
        self._sharpening = rng.uniform(0.2, 1) * chance(0.35)
        self._shutter = between(0.002, 0.03)
        self._noise = between(0.15, 3) if chance(0.9) else between(3, 14)
        self._quality = int(rng.uniform(35, 95)) * chance(0.6)
        self._is_grey = chance(0.12)
        self._bar = (rng.integers(4), rng.integers(2, 24)) if chance(0.06) else None
        self._caption = (rng.integers(0, 220), rng.integers(12, 236)) if chance(0.05) else None
        if is_crisp:
            self._gains *= between(105, 150) / self._gains.mean()
            self._gamma, self._contrast = rng.uniform(0.9, 1.2), rng.uniform(0.2, 0.8)
            self._softness, self._noise = min(self._softness, 0.5), min(self._noise, 2)
        cv2.setRNGSeed(int(rng.integers(1 << 30)))

    def expose(
        self,
        light: np.ndarray,
        seconds: float,
        sweep: np.ndarray,
        followed: np.ndarray | None,
        dimming: float = 1,
    ) -> np.ndarray:
        """`sweep` is the picture's motion in pixels a second. The `followed` mask stays sharp."""
        gain = dimming * (1 + self._flicker * self._exposure(seconds)[0])
        gain *= self._switch[1] if seconds > self._switch[0] else 1
        light = self._lit(light, seconds)
        self._metered = self._metered or float(light[::8, ::8].mean()) + 0.02
        image = cv2.transform(light, np.diag(gain * self._gains / self._metered))
        image = cv2.convertScaleAbs(np.maximum(image, 0))
        levels = (np.arange(256) / 255) ** self._gamma
        curve = levels - self._contrast * np.sin(2 * np.pi * levels) / 7
        image = cv2.LUT(image, (255 * curve).clip(0, 255).astype(np.uint8))
        image = self._blurred(image, sweep * self._shutter, followed)
        if self._drops:
            image = cv2.add(image, self._rain(image.shape))
        if self._is_grey:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        noise = cv2.randn(np.empty(image.shape[:2], np.float32), 0, self._noise)  # type: ignore[call-overload]
        image = cv2.add(image, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
        self._overprint(image, seconds)
        if self._quality:
            data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
            image = cv2.imdecode(data, cv2.IMREAD_COLOR)
        return image

    def _lit(self, light: np.ndarray, seconds: float) -> np.ndarray:
        """Mains bands, and a torch's beam or a cloud's shadow."""
        down, across = (np.linspace(0, 1, side, dtype=np.float32) for side in light.shape[:2])
        if self._bands:
            depth, count, rate = self._bands
            light = (
                light
                * (1 + depth * np.sin(2 * np.pi * count * down + rate * seconds))[:, None, None]
            )
        if self._beam:
            strength, path, radius = self._beam
            x, y = 0.5 + 0.3 * path(seconds)[:2]
            spot = np.outer(
                *(np.exp(-(((at - c) / radius) ** 2)) for at, c in ((down, y), (across, x)))
            )
            light = light * np.exp(2 * strength * np.minimum(spot, 0.6))[..., None]
        return light.astype(np.float32, copy=False)

    def _blurred(
        self, image: np.ndarray, smear: np.ndarray, followed: np.ndarray | None
    ) -> np.ndarray:
        if (length := np.hypot(*smear)) > 1.2:
            reach = (smear / 2 * min(12 / length, 1)).round().astype(int)
            middle = abs(reach)
            kernel = np.zeros(2 * middle[::-1] + 1, np.float32)
            cv2.line(kernel, (middle - reach).tolist(), (middle + reach).tolist(), (1,))
            smeared = cv2.filter2D(image, -1, kernel / kernel.sum())
            image = (
                smeared if followed is None else cv2.copyTo(image, followed.view(np.uint8), smeared)
            )
        if self._softness:
            return cv2.GaussianBlur(image, (0, 0), self._softness)
        soft = cv2.GaussianBlur(image, (3, 3), 0)
        return cv2.addWeighted(image, 1 + self._sharpening, soft, -self._sharpening, 0)

    def _rain(self, shape: tuple[int, ...]) -> np.ndarray:
        rng, layer = self._rng, np.zeros(shape, np.uint8)
        for start in rng.uniform(-20, shape[1::-1], (self._drops, 2)):
            start, end = (
                np.array([start, start + self._fall * rng.uniform(0.4, 1.3)]).astype(int).tolist()
            )
            cv2.line(layer, start, end, [rng.uniform(20, 130)] * 3, int(rng.choice([1, 1, 1, 2])))
        return cv2.GaussianBlur(layer, (3, 3), 0)

    def _overprint(self, image: np.ndarray, seconds: float) -> None:
        if self._bar:
            np.rot90(image, self._bar[0])[: self._bar[1]] = 8
        if self._caption:
            corner = list(map(int, self._caption))
            cv2.putText(image, f"CAM 2 12:{int(seconds) % 60:02}", corner, 0, 0.4, (250,) * 3)


class DepthSensor:
    """A stereo camera: noise is even in inverse depth, edges swell, and there are holes."""

    def __init__(self, palette: Palette, distance: float) -> None:
        self._rng = palette.rng
        self.delay = palette.rng.normal(0, 0.015) * palette.chance(0.5)
        self._noise = palette.between(0.002, 0.03) / distance
        self._range = distance * palette.between(1.2, 10)
        self._holes = palette.rng.uniform(0.6, 2.6)
        self._swelling = int(palette.rng.choice([1, 2, 3, 4]))

    def measure(self, depth: np.ndarray) -> np.ndarray:
        """From true depth at the size that is wanted."""
        exact = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
        inverse: Any = cv2.dilate(exact, np.ones((self._swelling,) * 2, np.uint8))
        shadowed = np.roll(inverse, -2, axis=1) > 1.3 * inverse
        inverse += self._noise * (self._smooth(depth, 3) + 0.5 * self._smooth(depth, 12))
        inverse *= np.exp(0.5 * self._smooth(depth, 3) * (self._smooth(depth, 4) > 2.1))
        known = (inverse > 1 / self._range) & ~shadowed & (self._smooth(depth, 8) < self._holes)
        return np.divide(1, inverse, out=np.zeros_like(depth), where=known & (depth > 0))

    def _smooth(self, like: np.ndarray, grain: int) -> np.ndarray:
        shape = like.shape[0] // grain, like.shape[1] // grain
        return 1.3 * cv2.resize(self._rng.standard_normal(shape, np.float32), like.shape[::-1])
