"""Seeded, tiling textures with mip maps. A texel of 128 leaves a surface's colour as it is."""

from __future__ import annotations

import string
from collections.abc import Callable

import cv2
import numpy as np
from scipy import fft

SIDE = 256
LEVELS = 9
LEVEL_STARTS = np.cumsum([0, *((SIDE >> level) ** 2 for level in range(LEVELS))])
Rng = np.random.Generator


def _fractal(rng: Rng, slope: float, stretch: float = 1.0) -> np.ndarray:
    """Unit variance. The amplitude falls with frequency to the power of `slope`."""
    frequency = np.hypot(fft.fftfreq(SIDE)[:, None] * stretch, fft.rfftfreq(SIDE)) * SIDE
    spectrum = fft.rfft2(rng.standard_normal((SIDE, SIDE), np.float32))
    spectrum[0, 0] = 0
    noise = fft.irfft2(spectrum / (frequency + 2) ** slope)
    return (noise / noise.std()).astype(np.float32)


def _tone(rng: Rng, tint: float) -> list[float]:
    return (rng.uniform(10, 245) + rng.normal(0, tint, 3)).clip(0, 255).tolist()


def _canvas() -> np.ndarray:
    return np.full((SIDE, SIDE, 3), 128, np.uint8)


def _grain(rng: Rng) -> np.ndarray:
    noise = _fractal(rng, rng.uniform(0.6, 1.6), rng.choice([1, 1, 1, 0.25, 4]))
    tint = _fractal(rng, 1.6)[..., None] * rng.normal(0, 9, 3)
    return 128 + 50 * noise[..., None] + tint


def _patches(rng: Rng) -> np.ndarray:
    noise = np.tanh(rng.uniform(2, 9) * (_fractal(rng, rng.uniform(1.3, 2.2)) + rng.normal(0, 0.5)))
    return 128 + noise[..., None] * (95 + rng.normal(0, 18, 3))


def _dead_leaves(rng: Rng) -> np.ndarray:
    image, tint, is_square = _canvas(), rng.uniform(0, 45), rng.random() < 0.5
    for size in np.geomspace(rng.uniform(8, 70), 2, int(rng.uniform(30, 500))):
        centre, half = rng.integers(0, SIDE, 2), (size * rng.uniform(0.2, 1, 2)).astype(int)
        if is_square:
            corners = (centre - half).tolist(), (centre + half).tolist()
            cv2.rectangle(image, *corners, _tone(rng, tint), cv2.FILLED)
        else:
            outline = centre.tolist(), half.tolist(), rng.uniform(0, 180), 0, 360
            cv2.ellipse(image, *outline, _tone(rng, tint), cv2.FILLED)
    return image


def _tiles(rng: Rng) -> np.ndarray:
    """Bricks, slabs, planks or windows, by the width of the joints."""
    width, height = rng.choice([16, 32, 32, 64, 64, 128, 256], 2).tolist()
    image, tone = _canvas(), np.array(_tone(rng, 12))
    image[:] = 255 - tone.mean()
    joint = np.maximum(rng.choice([0.02, 0.06, 0.2, 0.4]) * np.array([width, height]), 1)
    variation, offset = rng.uniform(3, 45), rng.choice([0, 0, width // 2])
    for row, top in enumerate(range(0, SIDE, height)):
        for left in range(0, SIDE, width):
            tile = image[top + int(joint[1]) : top + height, left + int(joint[0]) : left + width]
            tile[:] = (tone + rng.normal(0, variation)).clip(0, 255)
        image[top : top + height] = np.roll(image[top : top + height], row % 2 * offset, axis=1)
    return image


def _marks(rng: Rng) -> np.ndarray:
    """Lines and lettering."""
    image, tint = _canvas(), rng.uniform(0, 70)
    for _ in range(rng.integers(3, 30)):
        start, weight = rng.integers(0, SIDE, 2).tolist(), int(rng.integers(1, 6))
        if rng.random() < 0.4:
            word = "".join(rng.choice(list(string.ascii_letters), 6))
            cv2.putText(image, word, start, 0, rng.uniform(0.4, 2), _tone(rng, tint), weight)
        else:
            end = np.where(rng.random(2) < 0.4, start, rng.integers(0, SIDE, 2)).tolist()
            cv2.line(image, start, end, _tone(rng, tint), weight)
    return image


MAKERS: dict[str, Callable[[Rng], np.ndarray]] = {
    "grain": _grain,
    "patches": _patches,
    "leaves": _dead_leaves,
    "tiles": _tiles,
    "marks": _marks,
}


class Textures:
    """`texels` is (texture, texel, BGR), with each texture's levels one after another."""

    def __init__(self, rng: Rng, of_each_kind: int) -> None:
        self._of_each_kind = of_each_kind
        self.texels = np.array(
            [_mip_map(make(rng)) for make in MAKERS.values() for _ in range(of_each_kind)]
        )

    def pick(self, rng: Rng, *kinds: str) -> int:
        kind = list(MAKERS).index(kinds[rng.integers(len(kinds))])
        return kind * self._of_each_kind + int(rng.integers(self._of_each_kind))


def _mip_map(image: np.ndarray) -> np.ndarray:
    levels = [cv2.GaussianBlur(image.clip(0, 255).astype(np.uint8), (3, 3), 0.5)]
    while len(levels) < LEVELS:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.concatenate([level.reshape(-1, 3) for level in levels])
