"""Long vehicles and what stands beside a road. Each has many unlike parts, and is one thing."""

from __future__ import annotations

import numpy as np

from movdet_ros.simulation.rendering.creatures import person
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import BLOCK, CYCLE, ROUND, Figure, placed, turned
from movdet_ros.simulation.rendering.things import wheel


def _cabin(palette: Palette, figure: Figure, centre: np.ndarray, half: np.ndarray) -> None:
    """A box with a row of windows, or with lettering."""
    rng, glass = palette.rng, palette.dark(0.2)
    is_plain = palette.chance(0.6)
    walls = palette.paint() if is_plain else palette.material(2 * half[0], "marks", "leaves")
    figure.add(BLOCK, centre, half, walls, rng.uniform(0, 0.08))
    count = min(int(half[0] / rng.uniform(0.3, 0.9)) + 1, 8) * palette.chance(0.75)
    pane = half * (rng.uniform(0.5, 0.95) / max(count, 1), 1.01, rng.uniform(0.2, 0.45))
    for place in (np.arange(count) + 0.5) / max(count, 1) * 2 - 1:
        figure.add(BLOCK, centre + half * (place, 0, 0.35), pane, glass)


def lorry(palette: Palette) -> Figure:
    """A bus, a tram, or a lorry with its cab and trailers."""
    rng, figure, tyre, hub = palette.rng, Figure(), palette.dark(), palette.material(0.6)
    lengths = rng.uniform(2, 6, rng.choice([1, 1, 2]))
    if palette.chance(0.5):
        lengths = np.append(lengths, rng.uniform(0.8, 1.3))
    rear = -lengths.sum()
    for length in lengths:
        half = np.array([length - 0.1, 1.2, rng.uniform(0.9, 1.6)])
        _cabin(palette, figure, np.array([rear + length, 0, half[2] + 0.45]), half)
        for x in (rear + 0.4 * length, rear + 1.6 * length)[: 1 + (length > 1.5)]:
            for y in (-1.1, 1.1):
                wheel(figure, x, y, 0.48, tyre, hub)
        rear += 2 * length
    figure.add(BLOCK, (0, 0, 0.5), (lengths.sum() - 0.2, 1, 0.15), tyre)
    return figure


def ship(palette: Palette) -> Figure:
    """A launch, a trawler or a barge, with cabins, a rail, masts and its crew."""
    rng, figure, spars = palette.rng, Figure(), palette.paint()
    length, deck = rng.uniform(3, 8), rng.uniform(0.5, 1.3)
    beam = length * rng.uniform(0.15, 0.3)
    hull = palette.material(length, contrast=palette.between(0.05, 0.6))
    figure.add(ROUND, (0, 0, deck / 2), (length, beam, deck / 2), hull, rng.uniform(0, 0.3))
    figure.add(ROUND, (0, 0, deck), (length + 0.1, beam + 0.05, 0.08), palette.paint())
    for x in rng.uniform(-0.55, 0.55, rng.integers(1, 4)) * length:
        half = np.array([length * rng.uniform(0.1, 0.35), 0.6 * beam, rng.uniform(0.3, 1)])
        _cabin(palette, figure, np.array([x, 0, deck + half[2]]), half)
    for x in np.linspace(-0.8, 0.8, rng.integers(0, 7)) * length:
        figure.add(BLOCK, (x, 0, deck + 0.7), (0.04, 0.04, rng.uniform(0.5, 1)), spars)
    if palette.chance(0.4):
        figure.add(BLOCK, (-0.2 * length, 0, deck + 1.5), (0.6 * length, 0.7 * beam, 0.05), spars)
    for x in rng.uniform(-0.8, 0.8, rng.integers(0, 3)) * length:
        figure.include(person(palette, 0), placed((x, 0, deck - 0.5), palette.heading()))
    return figure


def signboard(palette: Palette) -> Figure:
    """On two legs, facing along x."""
    rng, figure, legs = palette.rng, Figure(), palette.dark()
    width, height, clearance = rng.uniform((0.4, 0.3, 0.5), (2, 1.2, 3.5))
    face = palette.material(2 * width, "marks", "leaves", colour=palette.colour(0.6), contrast=1)
    figure.add(BLOCK, (0, 0, clearance + height), (0.04, width, height), face._replace(glow=0.2))
    for y in (-0.7 * width, 0.7 * width):
        figure.add(BLOCK, (0, y, clearance / 2), (0.03, 0.03, clearance / 2), legs)
    return figure


def sapling(palette: Palette) -> Figure:
    """A tree with the sky between its twigs. Each tuft of leaves swings by itself."""
    rng, figure, bark = palette.rng, Figure(), palette.dark()
    leaves = palette.foliage(0.6)._replace(holes=rng.uniform(0.35, 0.55))
    if palette.chance(0.4):
        leaves = palette.material(0.6, "leaves", colour=palette.colour(0.8))._replace(holes=0.45)
    figure.limb(np.zeros(3), (0, 0, 3.5), 0.06, bark)
    for _ in range(rng.integers(8, 22)):
        fork = np.array([0, 0, rng.uniform(1, 3)])
        beat = CYCLE[:, None] * rng.integers(1, 3) + rng.uniform(0, 6, 3)
        tip = fork + rng.normal((0, 0, 0.5), (0.8, 0.8, 0.4)) + np.sin(beat) * rng.uniform(0, 0.12)
        figure.limb(fork, tip, 0.012, bark)
        half = palette.between(0.1, 0.4) * rng.uniform(0.6, 1, 3)
        figure.add(ROUND, tip, half, leaves, 1, turned(2, palette.heading()))
    return figure
