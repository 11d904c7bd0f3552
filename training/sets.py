"""The still parts of a training scene: ground, walls, light and mirrors. Streets run along x."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from movdet_ros.simulation.rendering import things
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import BLOCK, ROUND, Figure, Material, placed
from movdet_ros.simulation.rendering.shading import Light
from training.cameras import Shoot

KINDS = ("street", "hall", "field", "water")
SHARES = {
    "walk": (0.35, 0.5, 0.15, 0),
    "drive": (0.8, 0.05, 0.15, 0),
    "hand": (0.1, 0.8, 0.1, 0),
    "fly": (0.3, 0, 0.55, 0.15),
    "inspect": (0.3, 0.3, 0.4, 0),
}
OTHER_SHARES = (0.4, 0.16, 0.32, 0.12)
PLACES = {"water": "water", "harbour": "water", "shore": "water", "plain": "field"}
PLACES |= {"road": "street", "roadside": "street", "motorway": "street"}
SUNNY_AMBIENT = 0.4  # No other scene has less.


class Set(NamedTuple):
    """`sides` are the y of the right and the left edge of the open ground."""

    kind: str
    scenery: Figure
    sides: tuple[float, float]
    light: Light
    mirror: tuple[float, float, float, float] | None


def random_set(palette: Palette, shoot: Shoot, is_sunny: bool, topic: str | None) -> Set:
    rng, scenery = palette.rng, Figure()
    kind = str(rng.choice(KINDS, p=SHARES.get(shoot.kind, OTHER_SHARES)))
    kind = "street" if (is_sunny or topic in ("sky", "wind")) and kind == "hall" else kind
    if topic in ("large", "garden"):
        kind = str(rng.choice(["street", "field"]))
    kind = PLACES.get(topic or "", "street" if topic == "town" and kind == "field" else kind)
    ahead = shoot.distance * math.sin(shoot.angles[0]) * rng.uniform(1.1, 2.2)
    room = (1, 6) if kind == "hall" else (7, 20) if topic in ("large", "motorway") else (3, 14)
    sides = min(ahead, 0) - palette.between(*room), max(ahead, 0) + palette.between(*room)
    ground = _ground(palette, kind, math.hypot(shoot.distance, shoot.height))
    if shoot.kind == "inspect" and palette.chance(0.5):
        # A carpet or a poster gives a flawless flow, in which the least parallax stands out.
        ground = palette.material(shoot.height, contrast=rng.uniform(0.6, 1.3))
    if topic == "plain" or (topic in ("motorway", "shore") and palette.chance(0.6)):
        # Snow, sand or asphalt, on which the flow finds next to nothing.
        pale = tuple(rng.uniform(0.4, 1) * rng.uniform(0.92, 1.05, 3))
        ground = palette.material(shoot.distance, "grain", "patches", colour=pale)
        ground = ground._replace(
            pattern_contrast=palette.between(0.02, 0.25), grain_contrast=palette.between(0.01, 0.15)
        )
    scenery.add(BLOCK, (0, 0, -1), (900, 900, 1), ground)
    if palette.chance(0.08 if kind == "water" else 0.3):
        _litter(palette, scenery, shoot)
    mirror = (0.0, 0.0, 1.0, 0.0) if ground.mirror else None
    if kind in ("street", "hall"):
        glass = rng.uniform(0.15, 0.55) * (not mirror and palette.chance(0.25))
        has_windows = topic == "town" and not (mirror or glass)
        mirror = (0.0, 1.0, 0.0, -sides[0]) if glass or has_windows else mirror
        if has_windows:
            _windows(palette, scenery, sides[0])
        for side, y in zip((-1, 1), sides, strict=True):
            if topic in ("road", "roadside") and palette.chance(0.7):
                _avenue(palette, scenery, side * palette.between(4, 9))
            else:
                _frontage(palette, scenery, y, side, shoot, kind == "hall", glass * (side < 0))
        if kind == "street":
            _markings(palette, scenery, sides)
        else:
            _ceiling(palette, scenery, shoot)
    else:
        sides = -1e3, 1e3
    if kind != "hall" and (topic != "plain" or palette.chance(0.5)):
        _skyline(palette, scenery, shoot)
    light = _light(palette, kind)
    if is_sunny:
        light = light._replace(strength=1.0, ambient=rng.uniform(0.13, SUNNY_AMBIENT))
    if topic == "motorway" and palette.chance(0.4):
        x, y, z = light.sun  # A low sun, with shadows that are longer than the cars.
        low = np.array([x, y, 0.3 * z]) / math.hypot(x, y, 0.3 * z)
        light = light._replace(sun=tuple(low), strength=1.0, ambient=rng.uniform(0.4, 0.7))
    if kind != "hall" and palette.chance({"plain": 0.5, "motorway": 0.25}.get(topic or "", 0.06)):
        fog = math.hypot(shoot.distance, shoot.height) * palette.between(0.4, 3)
        light = light._replace(haze=fog, strength=0.0, ambient=1.0, sky=(light.sky[0],) * 3)
    return Set(kind, scenery, sides, light, mirror)


def _ground(palette: Palette, kind: str, reach: float) -> Material:
    rng, size = palette.rng, max(reach / 2, 1.5) * palette.between(0.5, 3)
    if kind == "water":
        colour = tuple(rng.uniform(0.1, 0.55) * rng.uniform((0.5, 0.75, 0.5), (1.1, 1, 0.9)))
        waves = palette.material(
            size / 2, "grain", colour=colour, contrast=palette.between(0.05, 0.8)
        )
        return waves._replace(
            grain_contrast=palette.between(0.05, 0.7),
            drift=size * palette.between(0.01, 0.3),
            mirror=rng.uniform(0.1, 0.6) * palette.chance(0.6),
        )
    if kind == "field" and palette.chance(0.7):
        return palette.foliage(size)._replace(pattern_contrast=palette.between(0.1, 0.9))
    grey = rng.uniform(0.25, 0.8) * rng.uniform(0.9, 1.1, 3)
    colour = palette.colour() if palette.chance(0.25) else tuple(grey)
    kinds = ("grain", "tiles") if palette.chance(0.75) else ()
    floor = palette.material(size, *kinds, colour=colour, contrast=palette.between(0.04, 0.8))
    is_wet = palette.chance(0.45 if kind == "hall" else 0.08)
    return floor._replace(mirror=rng.uniform(0.1, 0.45) * is_wet)


def _frontage(
    palette: Palette,
    scenery: Figure,
    y: float,
    side: int,
    shoot: Shoot,
    indoors: bool,
    glass: float,
) -> None:
    """Houses or a wall, with doors, windows and signs on them."""
    rng, x = palette.rng, -palette.between(8, 20)
    wall = palette.material(4)
    while x < 40 + 2 * shoot.distance:
        length = rng.uniform(2, 8) + 0.12 * abs(x)
        if not indoors or palette.chance(0.5):
            wall = palette.material(6, "tiles", "tiles", "grain", "leaves")
        height = shoot.height + 6 if indoors else rng.uniform(1.5, 9)
        face = y + side * rng.uniform(0, 0.6 if indoors else 3) * (not glass)
        if indoors or palette.chance(0.8):
            material = wall._replace(mirror=glass, glow=0.01 * indoors)
            scenery.add(BLOCK, (x + length, face + 4 * side, height), (length, 4, height), material)
            for _ in range(rng.integers(0, 7) * (x < 30)):
                half = rng.uniform(0.2, 1.4), palette.between(0.02, 0.4), rng.uniform(0.2, 1.2)
                up = half[2] if palette.chance(0.5) else rng.uniform(1, 4)
                sign = palette.material(2)._replace(glow=rng.uniform(0, 0.7) * palette.chance(0.2))
                scenery.add(BLOCK, (x + rng.uniform(0, 2 * length), face, up), half, sign)
        x += 2 * length
    if indoors:
        end = shoot.distance * palette.between(1.5, 6) + 2
        scenery.add(
            BLOCK, (side * end, 0, 5), (0.2, 40, 5 + shoot.height), wall._replace(glow=0.01)
        )


def _windows(palette: Palette, scenery: Figure, y: float) -> None:
    """A front with panes. What a pane reflects shifts against its frame, as a mover would."""
    rng, storeys = palette.rng, palette.rng.integers(1, 4)
    wall = palette.material(6, "tiles", "grain")
    scenery.add(BLOCK, (25, y - 1, 1.6 * storeys), (35, 1, 1.6 * storeys), wall)
    pane = palette.dark()._replace(mirror=rng.uniform(0.35, 0.95))
    half, frame = rng.uniform((0.3, 0.02, 0.5), (1.1, 0.03, 1.1)), palette.paint()
    for x in np.arange(rng.uniform(1, 4), 45, 2 * half[0] + rng.uniform(0.6, 3)):
        for up in 1.5 + 3 * np.arange(storeys):
            scenery.add(BLOCK, (x, y - 0.01, up), np.add(half, (0.08, 0, 0.08)), frame)
            scenery.add(BLOCK, (x, y, up), half, pane)


def _avenue(palette: Palette, scenery: Figure, y: float) -> None:
    """Trees beside the road, and perhaps a crash barrier before them."""
    rng, trees = palette.rng, [things.plant(palette) for _ in range(3)]
    for x in np.cumsum(rng.uniform(2, 14, 10)):
        tree = trees[rng.integers(3)]
        tree = tree.scaled(palette.between(2.5, 10) / tree.size()[2])
        aside = y + math.copysign(rng.uniform(0.3, 1) * tree.size()[1], y)
        scenery.include(tree, placed((x, aside, 0), palette.heading()))
    if palette.chance(0.5):
        scenery.add(BLOCK, (60, y, 0.55), (80, 0.05, 0.17), palette.material(3, "tiles", "grain"))


def _litter(palette: Palette, scenery: Figure, shoot: Shoot) -> None:
    """Stains, stones and drain covers: small and distinct, as a far mover is."""
    rng, reach = palette.rng, math.hypot(shoot.distance, shoot.height)
    middle = shoot.distance * np.array([math.cos(shoot.angles[0]), math.sin(shoot.angles[0])])
    materials = [palette.material(1, colour=palette.colour(0.5)) for _ in range(3)]
    for _ in range(rng.integers(5, 50)):
        half = reach / shoot.focal * palette.between(1.5, 10) * rng.uniform(0.5, 1, 3)
        half[2] *= 1 if palette.chance(0.4) else 0.03
        spot = middle + rng.normal(0, 100 * reach / shoot.focal, 2)
        scenery.add(ROUND, (*spot, 0), half, materials[rng.integers(3)], 1)


def _markings(palette: Palette, scenery: Figure, sides: tuple[float, float]) -> None:
    rng = palette.rng
    paint = palette.material(2, "grain", colour=(rng.uniform(0.3, 0.9), 0.85, 0.9), contrast=0.2)
    for y in rng.uniform(*sides, rng.integers(0, 4)):
        dash = rng.choice([0.8, 1.5, 40])
        for x in np.arange(-10, 70, 4 * dash):
            scenery.add(BLOCK, (x + dash, y, -0.01), (dash, 0.07, 0.015), paint)
    for y in sides[: rng.integers(0, 3)]:
        kerb = palette.material(3, "tiles", "grain", contrast=palette.between(0.05, 0.5))
        scenery.add(BLOCK, (40, y, -0.01), (70, rng.uniform(0.5, 2.5), 0.04), kerb)


def _ceiling(palette: Palette, scenery: Figure, shoot: Shoot) -> None:
    rng = palette.rng
    height = shoot.height + rng.uniform(0.9, 4)
    scenery.add(BLOCK, (0, 0, height + 1), (200, 200, 1), palette.material(5)._replace(glow=0.3))
    lamp = palette.material(1, colour=(1, 1, 1), contrast=0.1)._replace(glow=1.0)
    y, half = rng.normal(0, 1.5), (*rng.uniform(0.08, 0.6, 2), 0.05)
    for x in np.arange(0, 30, rng.uniform(2, 6)):
        scenery.add(BLOCK, (x, y, height), half, lamp)


def _skyline(palette: Palette, scenery: Figure, shoot: Shoot) -> None:
    """Woods, hills and houses behind the action."""
    rng, is_town = palette.rng, palette.chance(0.4)
    for _ in range(rng.integers(2, 16)):
        distance = shoot.distance * palette.between(1.6, 7) + 8 + 25 * (not shoot.stands)
        bearing = shoot.angles[0] + rng.normal(0, 0.25 + 160 / shoot.focal)
        half = distance * rng.uniform((0.05, 0.05, 0.04), 0.25)
        spot = placed(
            (distance * math.cos(bearing), distance * math.sin(bearing), 0), palette.heading()
        )
        if is_town or palette.chance(0.15):
            scenery.add(
                BLOCK,
                spot[:3, 3],
                half,
                palette.material(half[0], "tiles", "leaves"),
                0,
                spot[:3, :3],
            )
        elif palette.chance(0.5):
            scenery.add(
                ROUND, spot[:3, 3], half * (2, 2, 1), palette.foliage(half[0]), 1, spot[:3, :3]
            )
        else:
            tree = things.plant(palette)
            scenery.include(tree.scaled(1.5 * half[2] / tree.size()[2]), spot)


def _light(palette: Palette, kind: str) -> Light:
    rng, bearing = palette.rng, palette.heading()
    rise = rng.uniform(0.9, 1.5) if kind == "hall" else rng.uniform(0.3, 1.3)
    sun = math.cos(rise) * math.cos(bearing), math.cos(rise) * math.sin(bearing), math.sin(rise)
    strength = palette.between(0.1, 0.35 if kind == "hall" else 1.0) * palette.chance(0.7)
    blue, level = rng.uniform(0, 0.35), rng.uniform(0.6, 1.1)
    sky = level, level * (1 - blue / 2), level * (1 - blue)
    clouds = palette.textures.pick(rng, "grain", "patches")
    return Light(sun, strength, 1.1 - 0.7 * strength, sky, clouds, palette.between(150, 3000))
