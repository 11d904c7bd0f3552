"""Renders several views of one target: at other times, from other sides, and turned."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.outputs.files import replacing
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import BLOCK
from movdet_ros.simulation.rendering.stage import RAYS, Actor, Lens, looking
from movdet_ros.simulation.rendering.textures import Textures
from training.scenes import TrainingScene
from training.sensors import ColourSensor

VIEWS, TARGETS = 5, 100  # Of a target, and in a shard.
TILE, CONTEXT = 176, 3.3  # A view's side in pixels, and about so many boxes that it spans.
CAMERAS = "walk", "fixed", "follow", "walk", "hand", "fixed", "drive"
MOST_PER_SCENE = 8
PART_SHARE = 0.3  # Users also box a head, a torso or a door.
LEAST_VISIBLE = 0.4
# A tile is BGR and the target's mask. A box is its centre and sides, in shares of the tile.
RECORD = np.dtype(
    [
        ("tiles", "u1", (VIEWS, TILE, TILE, 4)),
        ("boxes", "f4", (VIEWS, 4)),
        ("visible", "f4", (VIEWS,)),
    ]
)
View = tuple[np.ndarray, tuple[float, ...], float]


def write_shard(folder: Path, seed: int, number: int) -> Path:
    """Unless it is there already. The targets of one scene follow one another."""
    if not (path := folder / f"shard-{number:04}.npy").exists():
        cv2.setNumThreads(1)
        records = np.zeros(TARGETS, RECORD)
        for index, views in zip(range(TARGETS), _targets(seed, number), strict=False):
            records[index] = tuple(zip(*views, strict=True))
        with replacing(path) as scratch:
            np.save(scratch, records)
    return path


def _targets(seed: int, number: int) -> Iterator[list[View]]:
    textures = Textures(np.random.default_rng((seed, number)), 6)
    for index, camera in enumerate(itertools.cycle(CAMERAS)):
        palette = Palette(np.random.default_rng((seed, number, index)), textures)
        is_busy = camera in ("walk", "fixed") and palette.chance(0.6)
        scene = TrainingScene(palette, is_busy, camera=camera)
        for actor in palette.rng.permutation(len(scene.movers))[:MOST_PER_SCENE]:
            views = list(itertools.islice(_views(palette, scene, int(actor)), VIEWS))
            if len(views) == VIEWS:
                yield views


def _views(palette: Palette, scene: TrainingScene, index: int) -> Iterator[View]:
    """Those of a few tries in which the target shows."""
    rng, actor = palette.rng, scene.movers[index]
    parts = _some_parts(palette, actor)
    is_whole = bool(parts.all())
    span, orbit = palette.between(0.1, 1.5), palette.between(0.05, 2.5 if is_whole else 0.7)
    tilt = palette.between(0.02, 0.15) if palette.chance(0.8) else palette.between(0.15, 1)
    pixels, sensor = rng.uniform(16, 68), ColourSensor(palette, palette.chance(0.7))
    offset = scene.shoot.position(0) - actor.centre(0)
    distance = min(float(np.linalg.norm(offset)), actor.size.max() * palette.between(2.5, 8))
    distance = max(distance, 2 * actor.size.max())
    bearing, rise = math.atan2(offset[1], offset[0]), math.atan2(offset[2], math.hypot(*offset[:2]))
    misses = 0
    while misses < 4:
        seconds, azimuth = rng.normal(0, span), bearing + rng.normal(0, orbit)
        elevation = float(np.clip(rise + rng.normal(0, 0.1 * min(orbit, 1)), -0.05, 1.4))
        frames = actor.frames(seconds)[parts]
        away = math.cos(elevation) * np.array([math.cos(azimuth), math.sin(azimuth), 0])
        position = frames[:, :3, 3].mean(axis=0) + distance * (away + (0, 0, math.sin(elevation)))
        position[2] = max(position[2], 0.2)
        pose = looking(position, azimuth + math.pi, elevation, rng.normal(0, tilt))
        slopes = _bounds(np.linalg.inv(pose) @ frames, actor.parts["solid"][parts])
        # The camera aims a little off the box, so that the tile's rim does not give it away.
        aim = np.add(slopes.centre, rng.normal(0, 0.15, 2) * slopes[2:])
        pose[:3, :3] = pose[:3, :3] @ cv2.Rodrigues(np.array([-aim[1], aim[0], 0]))[0]
        slopes = _bounds(np.linalg.inv(pose) @ frames, actor.parts["solid"][parts])
        focal = pixels * math.exp(rng.normal(0, 0.25)) / slopes.side
        sides = CONTEXT * np.exp(rng.normal(0, 0.08, 2)) * focal * slopes[2:]
        width, height = (4 * np.clip(sides // 4, 7, 100)).astype(int).tolist()
        rendering = scene.stage.render(seconds, pose, Lens(width, height, focal))
        mask = (rendering.owners[::RAYS, ::RAYS] == index + 1).astype(np.uint8)
        box, visible = rendering.sightings[index]
        if not is_whole:
            box = slopes.rescaled(focal, focal).shifted(width / 2, height / 2)
            visible = min(1.6 * mask[box.pixels()].sum() / box.area, 1)
        if visible < LEAST_VISIBLE or min(box.w, box.h) < 3:
            misses += 1
            continue
        sweep = rng.normal(0, 10 * pixels, 2) * palette.chance(0.25)
        image = sensor.expose(rendering.image, seconds, sweep, None)
        share = box.rescaled(1 / width, 1 / height)
        tile = cv2.resize(np.dstack([image, 255 * mask]), (TILE, TILE))
        yield tile, (*share.centre, share.w, share.h), visible


def _some_parts(palette: Palette, actor: Actor) -> np.ndarray:
    """All of them, or those around one, which is often the highest."""
    centres = actor.frames(0)[:, :3, 3]
    if not palette.chance(PART_SHARE):
        return np.ones(len(centres), bool)
    seed = centres[:, 2].argmax() if palette.chance(0.6) else palette.rng.integers(len(centres))
    reach = actor.size.max() * palette.between(0.06, 0.35)
    return np.asarray(np.linalg.norm(centres - centres[seed], axis=1) < reach)


def _bounds(frames: np.ndarray, solids: np.ndarray) -> Box:
    """Of parts in the optical frame, in slopes x / z and y / z."""
    axes, depths = frames[:, :2, :3], np.maximum(frames[:, 2:3, 3], 0.1)
    reach = np.where(solids[:, None] == BLOCK, abs(axes).sum(axis=2), np.linalg.norm(axes, axis=2))
    low = ((frames[:, :2, 3] - reach) / depths).min(axis=0)
    return Box(*low, *(((frames[:, :2, 3] + reach) / depths).max(axis=0) - low))
