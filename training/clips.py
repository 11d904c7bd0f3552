"""Plays a training scene through the product's own cue code, and labels some of its frames."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.camera import Camera
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.cues import CueMaker, packed
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.working_image import CELL, halved
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import placed, turned
from movdet_ros.simulation.rendering.stage import RAYS, Lens, Rendering
from training.scenes import TrainingScene
from training.sensors import ColourSensor, DepthSensor, blur_mover

SETTINGS = DetectorSettings(key_interval=0)
TRAVELLING = "walk", "drive", "hand"
MOST_MOVERS, MOST_BLURRED = 64, 6
UNSURE = 255  # In `owners`: neither a mover nor certainly none.
LEAST_VISIBLE, LEAST_PIXELS, MOST_OF_VIEW = 0.27, 14, 0.75
LEAST_SHIFT = 0.12  # Pixels a step that a mover's speed must amount to, at its distance.


class Example(NamedTuple):
    """`cover` is the share that movers fill, of 255, in each quarter of a cell. `owners` is each
    cell's row of `boxes`.

    Boxes are left, top, right and bottom in cells, as if nothing hid the mover. Row 0 is unused.
    """

    image: np.ndarray
    cues: np.ndarray
    cover: np.ndarray
    owners: np.ndarray
    boxes: np.ndarray


def _schedule(palette: Palette, scene: TrainingScene) -> tuple[np.ndarray, set[int]]:
    """The frames' times, and which of them become examples."""
    kind, step = scene.shoot.kind, palette.between(0.07, 0.18)
    if palette.chance(0.12):
        step = palette.between(0.03, 0.4)
    if scene.topic == "fast" or palette.chance(0.15):
        # Key frames that come early. The first steps are long, and age the background.
        frames = palette.rng.choice([1, 1, 1, 2, 3], 7)
        frames[:2] = palette.rng.choice([3, 3, 10] if kind == "fixed" else [1, 3, 3])
        times = np.cumsum([0, *frames]) * palette.between(0.025, 0.05)
        return times - times[5], {3, 4, 5, 6, 7}
    if palette.chance(0.25 if kind in ("follow", "pan", "fixed") else 0.1):
        gap = palette.between(0.033, 0.4 if scene.shoot.stands else 0.2)
        if kind == "fixed" and palette.chance(0.2):
            gap = palette.between(0.5, 2)
        return gap * np.array([-1.0, 0, 1]), {1, 2}
    times = step * np.arange(-3.0, 5)
    if kind == "fixed" and palette.chance(0.75):
        # A few frames far apart give the background model its age cheaply.
        count = palette.rng.integers(2, 7)
        gap = max(palette.between(0.3, 1.2), step)
        early = times[0] - gap * np.arange(count, 0, -1)
        return np.concatenate([early, 1.3 * times[:7]]), set(range(count + 2, count + 7))
    return times, {1 + palette.chance(0.7), 3, 4, 5, 6, 7}


def examples(
    palette: Palette, scene: TrainingScene, *, is_busy: bool, needs_depth: bool
) -> Iterator[Example]:
    shoot, (times, chosen) = scene.shoot, _schedule(palette, scene)
    colour, estimator, maker = (
        ColourSensor(palette, is_busy and palette.chance(0.8)),
        EgoMotionEstimator(SETTINGS),
        None,
    )
    has_depth = needs_depth or palette.chance(0.2 if shoot.kind in TRAVELLING else 0.1)
    depth_sensor = (
        DepthSensor(palette, math.hypot(shoot.distance, shoot.height)) if has_depth else None
    )
    has_pose, dimming = palette.chance(0.5), 0.03 if has_depth and palette.chance(0.1) else 1
    pace = palette.between(1, 8) if len(times) == 8 and palette.chance(0.5) else 1
    for index, seconds in enumerate(times.tolist()):
        pose, lens = shoot.pose(seconds), shoot.lens(seconds)
        rendering = scene.render(seconds)
        _blur_movers(scene, rendering, seconds, colour.shutter)
        followed = rendering.owners[::RAYS, ::RAYS] == 1 if shoot.target else None
        image = colour.expose(
            rendering.image, seconds, shoot.sweep(seconds) * lens.focal, followed, dimming
        )
        observation = Observation(Frame(image), seconds)
        if depth_sensor:
            late, half = (
                seconds + depth_sensor.delay,
                Lens(lens.width // 2, lens.height // 2, lens.focal / 2, lens.distortion),
            )
            depth = depth_sensor.measure(scene.stage.depth(late, shoot.pose(late), half))
            error = placed(palette.rng.normal(0, 0.005, 3), turned(1, palette.rng.normal(0, 0.003)))
            observation = Observation(
                observation.frame,
                seconds,
                depth,
                Camera(lens.matrix),
                pose @ error if has_pose else None,
            )
        motion = estimator.estimate(observation, trusting=True)
        if maker is None:
            maker = CueMaker(motion.now)
            continue
        cues = maker.cues(motion, SETTINGS.background_memory, pace)
        if index in chosen:
            labels = _labels(
                scene, rendering, seconds, seconds - times[index - 1], dimming < 1 and depth
            )
            yield Example(motion.now.image, packed(*cues), *labels)


def _blur_movers(
    scene: TrainingScene, rendering: Rendering, seconds: float, shutter: float
) -> None:
    """Each by its own motion in the picture, while the shutter is open."""
    views = [(t, np.linalg.inv(scene.shoot.pose(t))) for t in (seconds, seconds + shutter)]
    for index, mover in enumerate(scene.movers[:MOST_BLURRED]):
        if rendering.sightings[index].visible:
            start, end = (view[:3] @ (*mover.centre(t), 1) for t, view in views)
            smear = scene.shoot.focal * (end[:2] / end[2] - start[:2] / start[2])
            if np.hypot(*smear) > 2:
                blur_mover(rendering.image, rendering.owners[::RAYS, ::RAYS] == index + 1, smear)


def _labels(
    scene: TrainingScene,
    rendering: Rendering,
    seconds: float,
    step: float,
    only_depth: np.ndarray | bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mover that is too small, too slow or too hidden to tell is unsure, and so is one that has
    only just stopped. In the dark, so is whatever has no depth."""
    rows, boxes = (
        np.zeros(len(scene.stage.actors) + 1, np.uint8),
        np.zeros((MOST_MOVERS, 4), np.float32),
    )
    for index, (mover, stop) in enumerate(zip(scene.movers, scene.stops, strict=True)):
        box, visible = rendering.sightings[index]
        if not visible or seconds > stop + 1:
            continue
        distance = np.linalg.norm(mover.centre(seconds) - scene.shoot.position(seconds))
        shift = np.linalg.norm(mover.velocity(seconds)) * step * scene.shoot.focal / distance
        is_clear = visible > LEAST_VISIBLE and box.area > LEAST_PIXELS and shift > LEAST_SHIFT
        # A thing that is all of the view cannot be told from the world.
        is_clear &= np.mean(rendering.owners[::16, ::16] == index + 1) < MOST_OF_VIEW
        rows[index + 1] = index + 1 if is_clear and index + 1 < MOST_MOVERS else UNSURE
        if rows[index + 1] != UNSURE:
            boxes[index + 1] = np.array([box.x, box.y, box.x + box.w, box.y + box.h]) / CELL
    height, width = (side // (CELL * RAYS) for side in rendering.owners.shape)
    pixels = rows[rendering.owners[::RAYS, ::RAYS]]
    rays = pixels.reshape(height, CELL, width, CELL).swapaxes(1, 2).reshape(height, width, -1)
    cover = (rays > 0).mean(axis=2)
    # Of the movers in a cell, the median ray's.
    middle = (CELL**2 * (1 - cover / 2)).astype(int).clip(max=CELL**2 - 1)
    owners = np.take_along_axis(np.sort(rays, axis=2), middle[..., None], axis=2)[..., 0]
    if isinstance(only_depth, np.ndarray):
        owners[
            (cv2.resize(only_depth, (width, height), interpolation=cv2.INTER_NEAREST) == 0)
            & (owners > 0)
        ] = UNSURE
    return halved(255 * (pixels > 0).view(np.uint8)), owners, boxes
