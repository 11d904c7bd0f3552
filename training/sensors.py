"""What a real camera and a real depth sensor make of a perfect rendering."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from movdet_ros.motion.warping import remapped
from movdet_ros.motion.working_image import grid
from movdet_ros.simulation.rendering.palette import Palette
from training.cameras import HEIGHT, WIDTH, Wobble


class ColourSensor:
    """One camera's faults and one scene's weather, the same kind in each of its frames."""

    def __init__(self, palette: Palette, is_crisp: bool) -> None:
        """Small movers teach little unless the picture `is_crisp`."""
        rng, between, chance = palette.rng, palette.between, palette.chance
        self._rng, self._palette = rng, palette
        self._gains = rng.normal(1, 0.05, 3) * (
            between(30, 70) if chance(0.06) else between(80, 160)
        )
        self._metered = 0.0
        self._gamma, self._contrast = rng.uniform(0.65, 1.1), rng.uniform(-0.1, 0.7)
        self._flicker = between(0.003, 0.08) * chance(0.5)
        self._exposure = Wobble(palette, 0.2, 4)
        self._switch = (rng.uniform(-0.3, 0.5), between(0.4, 2)) if chance(0.05) else (math.inf, 1)
        self._bands = (
            (rng.uniform(0.03, 0.2), between(1, 6), rng.uniform(3, 30)) if chance(0.06) else None
        )
        self._beams = [
            (rng.normal(0.15, 0.45), Wobble(palette, 0.05, 0.5), between(0.05, 0.4))
            for _ in range(rng.choice([1, 1, 2, 4]) * chance(0.1))
        ]
        self._beam_edge = rng.uniform(0.25, 1)
        # Each flake's place, velocity and radius, in pixels. The nearer, the larger and faster.
        radii = 0.5 + rng.exponential(between(0.2, 1), (int(between(25, 400)) * chance(0.04), 1))
        falls = rng.normal((rng.normal(0, 0.5), 1), 0.2, (len(radii), 2)) * between(25, 250)
        self._flakes = rng.uniform(0, 1e3, (len(radii), 2)), falls * radii, radii[:, 0]
        # Pixels by which rows shift, waves in a frame, and the vibration's frequency.
        self._jello = (
            (between(0.3, 2) * rng.uniform(0.2, 1, 2), between(0.6, 5), rng.uniform(20, 200))
            if chance(0.07)
            else None
        )
        self._dots = (between(25, 250), between(15, 130)) if chance(0.03) else None
        self._dot_seed = int(rng.integers(1 << 30))
        self._veil = rng.uniform(0.25, 0.65) * chance(0.06)
        self._dirt = _dirt(palette) if chance(0.04) else None
        self._drops = int(between(8, 150)) * chance(0.05)
        self._fall = rng.normal((0, 1), (0.25, 0)) * between(1, 35)
        self._softness = between(0.3, 1.3) if chance(0.5) else 0.0
        self._sharpening = rng.uniform(0.2, 1) * chance(0.35)
        self.shutter = between(0.002, 0.03)
        self._noise = between(0.15, 3) if chance(0.9) else between(3, 14)
        self._quality = int(rng.uniform(35, 95)) * chance(0.6)
        self._is_grey = chance(0.12) or self._dots is not None
        self._bar = (rng.integers(4), rng.integers(2, 24)) if chance(0.06) else None
        self._caption = (rng.integers(0, 220), rng.integers(12, 236)) if chance(0.05) else None
        # A simulator, or a codec that skips what has not changed, repeats its pixels exactly.
        if chance(0.15):
            self._noise = self._flicker = 0.0
        if is_crisp:
            self._gains *= between(105, 150) / self._gains.mean()
            self._gamma, self._contrast = rng.uniform(0.9, 1.2), rng.uniform(0.2, 0.8)
            self._softness, self._noise = min(self._softness, 0.5), min(self._noise, 2)
            self._veil = 0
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
        curve += self._veil * (0.55 - curve)
        image = cv2.LUT(image, (255 * curve).clip(0, 255).astype(np.uint8))
        image = self._blurred(image, sweep * self.shutter, followed)
        if self._drops:
            image = cv2.add(image, self._rain(image.shape))
        if len(self._flakes[0]):
            image = cv2.add(image, self._snow(image.shape, seconds))
        if self._jello:
            image = self._wobbled(image, seconds)
        if self._dirt is not None:
            image = cv2.multiply(image, cv2.resize(self._dirt, image.shape[1::-1]), dtype=cv2.CV_8U)
        if self._dots:
            image = cv2.add(image, self._projected(image.shape))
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
        """Mains bands, and the beams of torches or the shadows of clouds."""
        down, across = (np.linspace(0, 1, side, dtype=np.float32) for side in light.shape[:2])
        if self._bands:
            depth, count, rate = self._bands
            light = (
                light
                * (1 + depth * np.sin(2 * np.pi * count * down + rate * seconds))[:, None, None]
            )
        for strength, path, radius in self._beams:
            x, y = 0.5 + 0.3 * path(seconds)[:2]
            spot = np.outer(
                *(np.exp(-(((at - c) / radius) ** 2)) for at, c in ((down, y), (across, x)))
            )
            gain = np.exp(1.5 * strength * np.minimum(spot / self._beam_edge, 1))
            light = light * cv2.merge([gain.astype(np.float32)] * 3)
        return light.astype(np.float32, copy=False)

    def _blurred(
        self, image: np.ndarray, smear: np.ndarray, followed: np.ndarray | None
    ) -> np.ndarray:
        if (length := np.hypot(*smear)) > 1.2:
            smeared = cv2.filter2D(image, -1, _streak(smear * min(12 / length, 1)))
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

    def _snow(self, shape: tuple[int, ...], seconds: float) -> np.ndarray:
        (starts, falls, radii), layer = self._flakes, np.zeros(shape, np.uint8)
        places = (starts + falls * seconds) % shape[1::-1]
        ends = np.stack([places, places + falls * self.shutter], 1).astype(int).tolist()
        for (start, end), radius in zip(ends, radii, strict=True):
            cv2.line(layer, start, end, [130 / (1 + radius / 3)] * 3, max(int(2 * radius), 1))
        return cv2.GaussianBlur(layer, (5, 5), 0.9)

    def _wobbled(self, image: np.ndarray, seconds: float) -> np.ndarray:
        """A rolling shutter reads each row at another phase of a vibration."""
        assert self._jello
        (across, down), waves, rate = self._jello
        phase = 2 * np.pi * (rate * seconds + waves * np.linspace(0, 1, len(image)))
        shifts = np.stack([across * np.sin(phase), down * np.cos(phase)], 1).astype(np.float32)
        return remapped(image, grid(image.shape[1::-1], 1) + shifts[:, None])

    def _projected(self, shape: tuple[int, ...]) -> np.ndarray:
        """A depth camera's infrared dots, which keep their pixels."""
        assert self._dots
        (pixels_each, level), rng = self._dots, np.random.default_rng(self._dot_seed)
        lit, sigma = rng.random(shape[:2]) < 1 / pixels_each, rng.uniform(0.5, 1)
        dots = 2 * np.pi * sigma**2 * cv2.GaussianBlur(lit.astype(np.float32), (0, 0), sigma)
        return cv2.merge([cv2.convertScaleAbs(np.minimum(dots, 1), alpha=level)] * 3)

    def _overprint(self, image: np.ndarray, seconds: float) -> None:
        if self._bar:
            np.rot90(image, self._bar[0])[: self._bar[1]] = 8
        if self._caption:
            corner = list(map(int, self._caption))
            cv2.putText(image, f"CAM 2 12:{int(seconds) % 60:02}", corner, 0, 0.4, (250,) * 3)


def _dirt(palette: Palette) -> np.ndarray:
    """The share of the light that gets past specks, drops and scratches on the lens."""
    rng, clear = palette.rng, np.ones((HEIGHT, WIDTH), np.float32)
    for start in rng.uniform(0, (WIDTH, HEIGHT), (int(palette.between(2, 80)), 2)):
        end = start + rng.normal(0, palette.between(0.5, 20), 2)
        first, last = np.array([start, end]).astype(int).tolist()
        cv2.line(clear, first, last, (rng.uniform(0.2, 1.5),), int(palette.between(1, 14)))
    return cv2.merge([cv2.GaussianBlur(clear, (0, 0), palette.between(0.6, 4))] * 3)


def _streak(smear: np.ndarray) -> np.ndarray:
    reach = (smear / 2).round().astype(int)
    middle = abs(reach)
    kernel = np.zeros(2 * middle[::-1] + 1, np.float32)
    cv2.line(kernel, (middle - reach).tolist(), (middle + reach).tolist(), (1,))
    return kernel / kernel.sum()


def blur_mover(light: np.ndarray, mask: np.ndarray, smear: np.ndarray) -> None:
    """Smears the masked pixels in place. What they hide is guessed from beside them."""
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    kernel = _streak(smear * min(24 / np.hypot(*smear), 1))
    down, across = kernel.shape
    window = np.s_[max(y - down, 0) : y + h + down, max(x - across, 0) : x + w + across]
    part, own = light[window], cv2.merge([mask[window].astype(np.float32)] * 3)
    mover, rest, cover = (cv2.filter2D(a, -1, kernel) for a in (part * own, part * (1 - own), own))
    part[:] = mover + np.where(own > 0, rest, (1 - cover) * part)


class DepthSensor:
    """A stereo camera: noise is even in inverse depth, edges swell, and there are holes."""

    def __init__(self, palette: Palette, distance: float) -> None:
        self._rng = palette.rng
        self.delay = palette.rng.normal(0, 0.015) * palette.chance(0.5)
        self.delay -= palette.between(0.03, 0.15) * palette.chance(0.15)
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
