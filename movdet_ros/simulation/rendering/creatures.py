"""Figures with limbs. One cycle of a figure is two steps."""

from __future__ import annotations

import numpy as np

from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import (
    BLOCK,
    CYCLE,
    PHASES,
    ROUND,
    Figure,
    placed,
    turned,
)


def _swung(joint: np.ndarray, length: float, angle: np.ndarray, out: float = 0.0) -> np.ndarray:
    """The end of a limb that hangs from the joint, swung ahead by `angle` and to the left."""
    ahead, left = np.sin(angle) * np.cos(out), np.full(PHASES, np.sin(out))
    return joint + length * np.stack([ahead, left, -np.cos(angle) * np.cos(out)], axis=1)


def person(palette: Palette, stride: float = 0.35, seated: bool = False) -> Figure:
    """About 1.7 m tall. `stride` is the thighs' swing in radians: 0 stands, and 0.8 runs."""
    rng, figure = palette.rng, Figure()
    top, trousers, skin, shoes = palette.cloth(), palette.cloth(), palette.skin(), palette.cloth()
    trousers = top if palette.chance(0.15) else trousers
    build, lean = rng.uniform(0.9, 1.35), rng.normal(0.04 + 0.4 * seated + 0.3 * stride**2, 0.06)
    hips = np.zeros((PHASES, 3))
    hips[:, 1] = 0.05 * stride * np.cos(CYCLE)
    hips[:, 2] = 0.9 - 0.25 * stride**2 * np.sin(CYCLE) ** 2
    spine = np.array([np.sin(lean), 0, np.cos(lean)])
    neck = hips + 0.54 * spine
    figure.limb(hips + 0.05 * spine, neck - 0.04 * spine, 0.125 * build, top, 1.5)
    figure.add(ROUND, neck - 0.08 * spine, (0.09 * build, 0.21 * build, 0.09), top, 1)
    figure.add(ROUND, hips, (0.12 * build, 0.17 * build, 0.13), trousers, 1)
    figure.limb(neck, neck + 0.08 * spine, 0.05, skin)
    head = neck + (0.02, 0, 0.16)
    figure.add(ROUND, head, (0.095, 0.08, 0.115), skin, 1)
    hair, long = (
        palette.dark() if palette.chance(0.7) else palette.cloth(),
        0.08 * palette.chance(0.3),
    )
    figure.add(ROUND, head + (-0.025, 0, 0.03 - long), (0.1, 0.092, 0.1 + long), hair, 1)
    sleeves, shins = (own if palette.chance(0.75) else skin for own in (top, trousers))
    is_lively = stride > 0.55
    for side in (-1, 1):
        swing, rate = side * np.sin(CYCLE), side * np.cos(CYCLE)
        thigh = stride * (swing + 0.25) + rng.normal(0.95 * seated, 0.05)
        bend = stride * (0.3 + 1.9 * np.maximum(rate, 0)) + 1.1 * seated
        hip, apart = (
            hips + (0, side * 0.085 * build, 0),
            side * rng.uniform(-0.02, 0.08 + 0.2 * seated),
        )
        knee = _swung(hip, 0.43, thigh, apart)
        ankle = _swung(knee, 0.41, thigh - bend)
        figure.limb(hip, knee, 0.088 * build, trousers)
        figure.limb(knee, ankle, 0.065 * build, shins)
        figure.add(ROUND, ankle + (0.05, 0, -0.02), (0.135, 0.05, 0.045), shoes, 1)
        shoulder = neck - 0.07 * spine + (0, side * 0.195 * build, 0)
        arm = -rng.uniform(0.2, 1) * stride * swing + rng.normal(
            0.7 * seated, 0.1 + 0.4 * is_lively
        )
        elbow = _swung(shoulder, 0.29, arm, side * rng.uniform(0.03, 0.18 + 0.8 * is_lively))
        wrist = _swung(elbow, 0.27, arm + (1.4 if palette.chance(0.3) else 0.25))
        figure.limb(shoulder, elbow, 0.054 * build, top)
        figure.limb(elbow, wrist, 0.043 * build, sleeves)
        figure.add(ROUND, wrist, (0.04, 0.035, 0.06), skin, 1)
    if palette.chance(0.3):
        hem = rng.uniform(0.12, 0.3)
        figure.add(ROUND, hips - (0, 0, hem - 0.12), (0.16 * build, 0.21 * build, hem), top, 0.3)
    if palette.chance(0.4):
        at = [(-0.2, 0, 0.3), (0, 0.27, -0.3), (0, -0.24, 0.05)][rng.integers(3)]
        half = rng.uniform((0.08, 0.06, 0.12), (0.16, 0.15, 0.24))
        figure.add(rng.integers(2), hips + at, half, palette.cloth(), 0.3)
    return figure.scaled(rng.uniform(0.9, 1.08))


def animal(palette: Palette, stride: float = 0.35) -> Figure:
    """On four legs, with its back 1 m up."""
    rng, figure = palette.rng, Figure()
    coat = palette.material(1.2, "grain", "patches")
    other = coat if palette.chance(0.6) else palette.material(1, "grain", "patches")
    girth, length = rng.uniform(0.17, 0.32), rng.uniform(0.4, 0.65)
    body = np.tile([0, 0, 1 - girth], (PHASES, 1)) + np.outer(
        np.cos(2 * CYCLE), (0, 0, 0.06 * stride)
    )
    figure.add(
        ROUND,
        body,
        (0.85 * girth, girth, length + 0.15),
        coat,
        0.7,
        turned(0, np.pi / 2) @ turned(1, np.pi / 2),
    )
    withers = body + (length, 0, 0.05)
    head = _swung(
        withers, rng.uniform(0.25, 0.55), rng.uniform(0.8, 2.7) + 0.2 * stride * np.sin(2 * CYCLE)
    )
    figure.limb(withers, head, 0.6 * girth, coat)
    figure.limb(head, head + (rng.uniform(0.15, 0.3), 0, -0.12), rng.uniform(0.08, 0.13), other)
    rump = body + (-length - 0.1, 0, 0.5 * girth)
    figure.limb(
        rump,
        _swung(rump, rng.uniform(0.2, 0.6), -rng.uniform(0.2, 2) + stride * np.sin(CYCLE)),
        0.04,
        other,
    )
    for index, (end, side) in enumerate([(1, 1), (-1, -1), (1, -1), (-1, 1)]):
        phase, hip = CYCLE + index * np.pi / 2, body + (0.85 * end * length, 0.5 * side * girth, 0)
        knee = _swung(hip, 0.55 * (1 - girth), stride * np.sin(phase))
        hoof = _swung(
            knee, 0.45 * (1 - girth), stride * (np.sin(phase) - 1.5 * np.cos(phase).clip(0))
        )
        figure.limb(hip, knee, 0.4 * girth, coat)
        figure.limb(knee, hoof, 0.045, other)
    return figure


def rider(palette: Palette, stride: float = 0.35) -> Figure:
    """A person on a large animal."""
    figure = animal(palette, stride).scaled(1.5)
    figure.include(person(palette, 0, seated=True), placed((0, 0, 0.7)))
    return figure


def porter(palette: Palette, stride: float = 0.35) -> Figure:
    """A person who pushes a cart."""
    figure = Figure()
    figure.include(person(palette, stride), placed((-0.4, 0, 0)))
    half = palette.rng.uniform((0.25, 0.2, 0.2), (0.5, 0.35, 0.5))
    figure.add(BLOCK, (half[0], 0, half[2] + 0.1), half, palette.material(0.8))
    return figure


def bird(palette: Palette, stride: float = 0.35) -> Figure:
    figure, feathers = Figure(), palette.material(0.6, "grain", "patches")
    figure.add(ROUND, (0, 0, 0.3), (0.4, 0.12, 0.12), feathers, 1)
    for side in (-1, 1):
        lift = turned(0, side * (0.2 + 2 * stride * np.sin(CYCLE)))
        figure.add(
            ROUND, (0, 0, 0.3) + lift @ (0, side * 0.4, 0), (0.18, 0.42, 0.03), feathers, 1, lift
        )
    return figure


def waterfowl(palette: Palette, stride: float = 0.35) -> Figure:
    """A duck or a swan afloat, or a wader on its legs. It nods as it goes."""
    rng, figure, feathers = palette.rng, Figure(), palette.material(0.5, "grain", "patches")
    other = feathers if palette.chance(0.5) else palette.material(0.5, "grain")
    legs = rng.uniform(0.2, 0.7) * palette.chance(0.35)
    body = np.tile([0, 0, legs + 0.06], (PHASES, 1))
    figure.add(ROUND, body, rng.uniform((0.26, 0.14, 0.13), (0.38, 0.2, 0.2)), feathers, 1)
    figure.limb(body - (0.2, 0, 0), body + (-0.42, 0, rng.uniform(0, 0.16)), 0.06, feathers)
    chest = body + (0.22, 0, 0.04)
    head = _swung(chest, rng.uniform(0.16, 0.5), rng.uniform(2.2, 3) + 0.3 * stride * np.sin(CYCLE))
    figure.limb(chest, head, 0.05, other)
    figure.add(ROUND, head, (0.09, 0.06, 0.065), other, 1)
    figure.limb(head, head + (0.18, 0, -0.04), 0.022, palette.cloth())
    for side in (-1, 1) if legs else ():
        figure.limb(body, _swung(body, legs + 0.06, side * stride * np.sin(CYCLE)), 0.015, other)
    return figure
