"""Random materials, with colours and contrasts in about the proportions of real scenes."""

from __future__ import annotations

import colorsys
import math

import numpy as np

from movdet_ros.simulation.rendering.parts import Material
from movdet_ros.simulation.rendering.textures import MAKERS, Textures


class Palette:
    """One scene's source of chance and of materials."""

    def __init__(self, rng: np.random.Generator, textures: Textures) -> None:
        self.rng, self.textures = rng, textures

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def between(self, low: float, high: float) -> float:
        """Uniform in the logarithm, as sizes and speeds are."""
        return low * (high / low) ** self.rng.random()

    def colour(self, vivid: float = 0.3) -> tuple[float, float, float]:
        """BGR. Most things are nearly grey, and `vivid` is the share that is not."""
        rng = self.rng
        saturation = rng.uniform(0.3, 0.95) if self.chance(vivid) else rng.uniform(0, 0.25)
        hue = rng.choice([0.08, 0.6, rng.random()]) + rng.normal(0, 0.03)
        return colorsys.hsv_to_rgb(hue % 1, saturation, rng.uniform(0.15, 0.95))[::-1]

    def material(
        self,
        size: float,
        *kinds: str,
        colour: tuple[float, float, float] | None = None,
        contrast: float | None = None,
    ) -> Material:
        """For a surface about `size` metres across."""
        return Material(
            *(colour or self.colour()),
            self.textures.pick(self.rng, *(kinds or MAKERS)),
            size * self.between(0.5, 4),
            self.between(0.08, 1.3) if contrast is None else contrast,
            self.textures.pick(self.rng, "grain"),
            size * self.between(0.25, 3),
            self.between(0.02, 0.45),
        )

    def cloth(self) -> Material:
        blue, green, red = self.colour(0.4)
        shade = 0.35 if self.chance(0.4) else 1
        colour = shade * blue, shade * green, shade * red
        if self.chance(0.25):
            return self.material(0.6, colour=colour)
        return self.material(1.2, "grain", colour=colour, contrast=self.rng.uniform(0.1, 0.6))

    def skin(self) -> Material:
        tone = self.rng.uniform(0.3, 0.95)
        return self.material(0.4, "grain", colour=(0.58 * tone, 0.7 * tone, tone), contrast=0.3)

    def paint(self) -> Material:
        plain = self.material(3, colour=self.colour(0.4), contrast=self.between(0.02, 0.7))
        return plain._replace(gloss=self.rng.uniform(0, 0.25))

    def dark(self, gloss: float = 0.0) -> Material:
        level = self.rng.uniform(0.03, 0.18)
        return self.material(1, colour=(level, level, level))._replace(gloss=gloss)

    def foliage(self, size: float) -> Material:
        hue, light = self.rng.uniform(0.1, 0.36), self.rng.uniform(0.15, 0.65)
        colour = colorsys.hsv_to_rgb(hue, self.rng.uniform(0.3, 0.8), light)[::-1]
        leaves = self.material(
            size, "grain", "leaves", colour=colour, contrast=self.between(0.4, 1.5)
        )
        return leaves._replace(grain_contrast=self.between(0.2, 0.9))

    def heading(self) -> float:
        return self.rng.uniform(-math.pi, math.pi)
