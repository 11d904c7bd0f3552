"""Vehicles, furniture, plants and things without a name. One cycle is one turn of a wheel."""

from __future__ import annotations

import numpy as np

from movdet_ros.simulation.rendering.creatures import person
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import (
    BLOCK,
    CYCLE,
    ROUND,
    Figure,
    Material,
    placed,
    turned,
)

ACROSS = turned(0, np.pi / 2)
ROLLING = turned(1, CYCLE) @ ACROSS


def wheel(figure: Figure, x: float, y: float, radius: float, tyre: Material, hub: Material) -> None:
    figure.add(ROUND, (x, y, radius), (radius, radius, 0.3 * radius), tyre, 0.1, ROLLING)
    figure.add(
        ROUND, (x, y, radius), (0.62 * radius, 0.62 * radius, 0.32 * radius), hub, 0, ROLLING
    )


def car(palette: Palette) -> Figure:
    """From a small car to a bus."""
    rng, figure = palette.rng, Figure()
    paint, glass, tyre = palette.paint(), palette.dark(rng.uniform(0.05, 0.4)), palette.dark()
    is_van = palette.chance(0.25)
    length = rng.uniform(2.2, 5) if is_van else rng.uniform(1.7, 2.4)
    width, waist = rng.uniform(0.8, 0.95) + 0.15 * is_van, rng.uniform(0.8, 1) + 0.4 * is_van
    body = (0, 0, 0.1 + waist / 2)
    figure.add(BLOCK, body, (length - 0.12, width, waist / 2 - 0.12), paint, 0.06)
    figure.add(ROUND, body, (length + 0.05, waist / 2, width - 0.03), paint, 0.2, ACROSS)
    cabin, taper = (0.95, 0.06) if is_van else (rng.uniform(0.55, 0.78), rng.uniform(0.18, 0.35))
    rise, x = (
        rng.uniform(0.22, 0.3) * (1 + is_van),
        -rng.uniform(0.2, 0.9) * (0.95 - cabin) * length,
    )
    half = np.array([cabin * length, 0.93 * width, rise])
    windows = paint if is_van and palette.chance(0.4) else glass
    figure.add(BLOCK, (x, 0, waist + rise - 0.03), half, windows, taper)
    figure.add(BLOCK, (x, 0, waist + 2 * rise), (*(half[:2] * (1.02 - taper)), 0.035), paint, 0.1)
    figure.add(BLOCK, (x, 0, waist + rise), (0.06, half[1] + 0.01, rise), paint, taper)
    figure.add(BLOCK, (0, 0, 0.2), (length - 0.2, width - 0.1, 0.17), tyre)
    figure.add(BLOCK, (0, 0, 0.45), (length + 0.06, 0.5 * width, 0.08), palette.material(0.5))
    hub = palette.material(0.6, contrast=0.9)
    for end in (-1, 1):
        colour = (0.9, 0.9, 0.9) if end > 0 else (0.1, 0.1, 0.7)
        lamp = palette.material(0.5, colour=colour)._replace(glow=rng.uniform(0.05, 0.6))
        for side in (-1, 1):
            wheel(
                figure, end * 0.63 * length, side * (width - 0.07), 0.33 + 0.1 * is_van, tyre, hub
            )
            at = (end * (length - 0.14), side * 0.72 * width, 0.72 * waist)
            figure.add(ROUND, at, (0.14, 0.2, 0.09), lamp, 1)
    return figure


def cycle(palette: Palette) -> Figure:
    """A bicycle or a motorcycle, mostly with its rider."""
    figure, paint, tyre = Figure(), palette.paint(), palette.dark()
    has_motor = palette.chance(0.4)
    for x in (-0.55, 0.58):
        if has_motor:
            wheel(figure, x, 0, 0.3, tyre, palette.material(0.5))
        else:
            rim = np.stack([x + 0.33 * np.cos(CYCLE), 0 * CYCLE, 0.35 + 0.33 * np.sin(CYCLE)], 1)
            for start, end in zip(rim, np.roll(rim, 1, axis=0), strict=True):
                figure.limb(start, end, 0.028, tyre)
        for joint in ((-0.2, 0, 0.85), (0, 0, 0.3)) if x < 0 else ((0.38, 0, 1.05), (-0.2, 0, 0.8)):
            figure.limb(np.array([x, 0, 0.35]), joint, 0.14 if has_motor else 0.025, paint)
    if has_motor:
        figure.add(ROUND, (-0.1, 0, 0.6), (0.75, 0.24, 0.27), paint, 1)
    if palette.chance(0.85):
        figure.include(person(palette, 0.3 * (not has_motor), seated=True), placed((-0.2, 0, 0.05)))
    return figure


def boat(palette: Palette) -> Figure:
    rng, figure = palette.rng, Figure()
    length, hull = rng.uniform(1.5, 3.5), palette.paint()
    figure.add(ROUND, (0, 0, 0.1), (length, rng.uniform(0.4, 1), rng.uniform(0.3, 0.7)), hull, 0.3)
    for x in rng.uniform(-0.7, 0.7, rng.integers(0, 4)) * length:
        figure.include(person(palette, 0.2, seated=True), placed((x, 0, -0.45)))
    if palette.chance(0.4):
        figure.add(BLOCK, (0, 0, 0.9), rng.uniform(0.4, 0.9, 3), palette.material(1.5), 0.2)
    return figure


def crate(palette: Palette) -> Figure:
    """A box, a drum, a ball or a board, about 1 m in size."""
    rng, figure = palette.rng, Figure()
    half = np.array([palette.between(0.22, 0.7) for _ in range(3)])
    half[rng.integers(2)] *= 0.05 if palette.chance(0.3) else 1
    solid, form = [(BLOCK, 0), (BLOCK, 0), (BLOCK, 0), (ROUND, 0), (ROUND, 1)][rng.integers(5)]
    material = palette.material(palette.between(0.6, 5), colour=palette.colour(0.55))
    figure.add(solid, (0, 0, half[2]), half, material, form)
    return figure


def contraption(palette: Palette) -> Figure:
    """Unlike parts that hang together, some of which swing: a robot, a toy, a bag in the wind."""
    rng, figure, joint = palette.rng, Figure(), np.zeros((len(CYCLE), 3)) + (0, 0, 0.3)
    material, sway = palette.material(1), rng.choice([0, 0.1, 0.3])
    for _ in range(rng.integers(2, 8)):
        half = np.array([palette.between(0.08, 0.45) for _ in range(3)])
        material = palette.material(1) if palette.chance(0.5) else material
        tilt = rng.normal(0, 0.6) * palette.chance(0.5) + sway * np.sin(CYCLE + palette.heading())
        axes = turned(rng.integers(3), tilt)
        figure.add(rng.integers(2), joint, half, material, rng.random() * palette.chance(0.6), axes)
        joint = joint + axes @ (half * rng.uniform((-1, -1, -0.2), (1, 1, 1.1)))
    return figure


def furniture(palette: Palette) -> Figure:
    """A table, a chair or a bench, perhaps with things on it."""
    rng, figure, wood = palette.rng, Figure(), palette.material(1)
    x, y, height = rng.uniform((0.2, 0.2, 0.4), (0.5, 0.9, 0.9))
    figure.add(BLOCK, (0, 0, height), (x, y, 0.03), wood._replace(gloss=rng.uniform(0, 0.15)))
    for a, b in ((x, y), (x, -y), (-x, y), (-x, -y)):
        figure.add(BLOCK, (0.9 * a, 0.9 * b, height / 2), (0.025, 0.025, height / 2), wood)
    if palette.chance(0.4):
        figure.add(
            BLOCK,
            (-x, 0, height + 0.25),
            (0.025, y, 0.25),
            wood._replace(holes=0.4 * palette.chance(0.5)),
        )
    for _ in range(rng.integers(0, 4)):
        spot = placed((*rng.uniform((-x, -y), (x, y)), height), palette.heading())
        figure.include(crate(palette).scaled(palette.between(0.1, 0.5)), spot)
    return figure


def post(palette: Palette) -> Figure:
    """A bollard, a pillar or a mast, perhaps with a sign."""
    rng, figure = palette.rng, Figure()
    radius, height = palette.between(0.025, 0.3), palette.between(0.4, 3)
    figure.add(rng.integers(2), (0, 0, height), (radius, radius, height), palette.material(1))
    if palette.chance(0.4):
        sign = palette.material(0.8, "marks", "leaves", colour=palette.colour(0.8), contrast=1)
        figure.add(BLOCK, (0, 0, 1.8 * height), (radius + 0.02, *rng.uniform(0.15, 0.5, 2)), sign)
    return figure


def fence(palette: Palette) -> Figure:
    rng, figure, material = palette.rng, Figure(), palette.material(1, "tiles", "grain")
    length, height, bar = rng.uniform(1.5, 6), rng.uniform(0.35, 1.1), palette.between(0.012, 0.05)
    if palette.chance(0.4):
        see_through = material._replace(holes=0.5 * palette.chance(0.6))
        figure.add(BLOCK, (0, 0, height), (length, 0.04, height), see_through)
        return figure
    for level in np.linspace(2 * height, 0.2, rng.integers(1, 4)):
        figure.add(BLOCK, (0, 0, level), (length, bar, bar), material)
    for x in np.linspace(-length, length, rng.integers(3, 16)):
        figure.add(BLOCK, (x, 0, height), (bar, bar, height), material)
    return figure


def plant(palette: Palette, bend: float = 0.05) -> Figure:
    """A bush or a tree. In its cycle the boughs sway by `bend` times its radius."""
    rng, figure = palette.rng, Figure()
    radius = palette.between(0.3, 2)
    trunk = radius * rng.uniform(1, 2.5) * palette.chance(0.6)
    leaves = palette.foliage(1.5 * radius)._replace(holes=rng.uniform(0.35, 0.6))
    if trunk:
        bark = palette.material(1, "grain", colour=palette.dark()[:3])
        figure.limb(
            np.zeros(3), (*rng.normal(0, 0.1 * trunk, 2), trunk + radius), 0.12 * radius, bark
        )
    for _ in range(rng.integers(2, 6)):
        sway = np.sin(CYCLE[:, None] * rng.integers(1, 3) + rng.uniform(0, 6, 3)) * bend * radius
        centre = rng.normal(0, 0.4 * radius, 3) + (0, 0, trunk + 0.7 * radius) + sway
        figure.add(
            ROUND,
            centre,
            rng.uniform(0.45, 0.9, 3) * radius,
            leaves,
            1,
            turned(2, palette.heading()),
        )
    return figure
