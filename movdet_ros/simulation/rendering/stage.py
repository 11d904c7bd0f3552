"""A world of actors, and its picture, depth and ground truth from any pose. Its z is up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.simulation.rendering.parts import PART, PHASES, Figure, placed, turned
from movdet_ros.simulation.rendering.shading import Light, shade
from movdet_ros.simulation.rendering.textures import Textures
from movdet_ros.simulation.rendering.visibility import MISS, cast

RAYS = 2  # Per pixel and axis.
# The optical frame's axes in the frame of a body whose x is ahead and whose z is up.
OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
Rays = tuple[np.ndarray, np.ndarray]
GROUND = 0  # The first part of the scenery takes the shadows.


class Actor:
    """A figure on a `path` from seconds to its pose. `gait` gives the cycles done by that time."""

    def __init__(
        self,
        figure: Figure,
        path: Callable[[float], np.ndarray],
        gait: Callable[[float], float] = lambda _: 0.0,
    ) -> None:
        self.path, self.gait = path, gait
        self.parts, self.size = np.array(figure.parts, PART), figure.size()
        self._frames = np.array(figure.frames)

    def frames(self, seconds: float) -> np.ndarray:
        phase, share = divmod(self.gait(seconds) * PHASES, 1)
        before, after = (self._frames[:, (int(phase) + step) % PHASES] for step in (0, 1))
        return self.path(seconds) @ (before + share * (after - before))

    def centre(self, seconds: float) -> np.ndarray:
        return (self.path(seconds) @ (0, 0, self.size[2] / 2, 1))[:3]

    def velocity(self, seconds: float) -> np.ndarray:
        return (self.centre(seconds + 0.01) - self.centre(seconds - 0.01)) / 0.02


@dataclass(frozen=True)
class Lens:
    """`focal` is in pixels. `skew` is a rolling shutter's turn from the top row to the bottom."""

    width: int
    height: int
    focal: float
    distortion: float = 0.0
    skew: tuple[float, float] = (0.0, 0.0)

    @property
    def matrix(self) -> np.ndarray:
        cx, cy = (self.width - 1) / 2, (self.height - 1) / 2
        return np.array([[self.focal, 0, cx], [0, self.focal, cy], [0, 0, 1]])

    @lru_cache(maxsize=4)  # noqa: B019
    def rays(self) -> Rays:
        u, v = (
            ((np.arange(RAYS * side, dtype=np.float32) + 0.5) / RAYS - side / 2)
            / np.float32(self.focal)
            for side in (self.width, self.height)
        )
        v, rim = v[:, None], np.float32(self.distortion) / (u[0] ** 2 + v[0] ** 2)
        stretch, rows = (1 + rim * u * u) + rim * v * v, v / (2 * v[-1])
        return u * stretch + np.float32(self.skew[0]) * rows, v * stretch + np.float32(
            self.skew[1]
        ) * rows


class Sighting(NamedTuple):
    """An actor's box within the frame as if nothing hid it, and the share of it that shows."""

    box: Box
    visible: float


class Rendering(NamedTuple):
    """`image` is BGR in [0, 1] and above. `depth` is in metres, and 0 on the sky.

    `owners` holds 1 + the actor's index for each ray, and 0 on the scenery.
    """

    image: np.ndarray
    depth: np.ndarray
    owners: np.ndarray
    sightings: list[Sighting]


def looking(position: object, yaw: float, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """The pose of an optical frame. Yaw is to the left, and pitch downwards."""
    return placed(position, turned(2, yaw) @ turned(1, pitch) @ turned(0, roll) @ OPTICAL)


class Stage:
    """`mirror` is a plane (normal, offset), in which materials with a `mirror` share reflect."""

    def __init__(
        self,
        scenery: Figure,
        actors: Sequence[Actor],
        textures: Textures,
        light: Light,
        mirror: tuple[float, float, float, float] | None = None,
    ) -> None:
        self.actors, self._texels, self._light, self._mirror = (
            actors,
            textures.texels,
            light,
            mirror,
        )
        self._scenery = np.array([frame[0] for frame in scenery.frames])
        groups = [np.array(scenery.parts, PART), *(actor.parts for actor in actors)]
        self._parts = np.concatenate(groups)
        self._owners = np.repeat(np.arange(len(groups), dtype=np.int16), list(map(len, groups)))

    def render(self, seconds: float, pose: np.ndarray, lens: Lens) -> Rendering:
        frames, rays = self._frames(seconds), lens.rays()
        depth, nearest, inverses, extents = cast(
            np.linalg.inv(pose) @ frames, self._parts, self._owners, *rays, self._texels
        )
        image = shade(
            depth,
            nearest,
            inverses,
            self._parts,
            *rays,
            self._texels,
            pose,
            self._light,
            seconds,
            RAYS,
        )
        if self._light.strength:
            self._add_shadows(image, nearest, frames, pose, _thinned(rays, RAYS))
        if self._mirror:
            self._add_reflection(image, nearest, frames, pose, _thinned(rays, 2 * RAYS), seconds)
        owners = np.append(self._owners, np.int16(0)).take(nearest)
        shown = np.bincount(owners[owners > 0], minlength=len(extents))
        sightings = [
            Sighting(Box(left, top, right - left, bottom - top), count / RAYS / area)
            if area
            else Sighting(Box(0, 0, 0, 0), 0.0)
            for (left, top, right, bottom, area), count in zip(extents / RAYS, shown, strict=True)
        ]
        return Rendering(image, _metres(depth[::RAYS, ::RAYS]), owners, sightings[1:])

    def depth(self, seconds: float, pose: np.ndarray, lens: Lens) -> np.ndarray:
        """Alone, for a depth camera whose exposure is not the colour camera's."""
        frames, rays = np.linalg.inv(pose) @ self._frames(seconds), _thinned(lens.rays(), RAYS)
        return _metres(cast(frames, self._parts, 0 * self._owners, *rays, self._texels)[0])

    def _frames(self, seconds: float) -> np.ndarray:
        return np.concatenate([self._scenery, *(actor.frames(seconds) for actor in self.actors)])

    def _add_shadows(
        self,
        image: np.ndarray,
        nearest: np.ndarray,
        frames: np.ndarray,
        pose: np.ndarray,
        rays: Rays,
    ) -> None:
        """A shadow is its part, pressed flat on the ground along the sun's rays."""
        light, flatten = self._light, np.eye(4)
        flatten[:3, 2] = -light.sun[0] / light.sun[2], -light.sun[1] / light.sun[2], 0.002
        casts = (frames[:, 2, 3] > 0) & (self._parts["glow"] == 0)
        if not casts.any():
            return
        flat = np.linalg.inv(pose) @ flatten @ frames[casts]
        shaded = (
            cast(flat, self._parts[casts], 0 * self._owners[casts], *rays, self._texels)[1] >= 0
        )
        on_ground = _per_pixel(nearest == GROUND, image)
        loss = light.strength / (light.strength + light.ambient)
        dimming = 1 - np.float32(loss) * on_ground * cv2.blur(shaded.astype(np.float32), (3, 2))
        cv2.multiply(image, cv2.merge([dimming] * 3), image)

    def _add_reflection(
        self,
        image: np.ndarray,
        nearest: np.ndarray,
        frames: np.ndarray,
        pose: np.ndarray,
        rays: Rays,
        seconds: float,
    ) -> None:
        plane, flip = np.array(self._mirror), np.eye(4)
        flip[:3] -= 2 * np.outer(plane[:3], plane)
        shows = (frames[:, :, 3] @ plane > 0) | (np.arange(len(frames)) == GROUND)
        shows &= self._parts["mirror"] == 0
        if not shows.any():
            return
        parts, pose = self._parts[shows], flip @ pose
        depth, met, inverses, _ = cast(
            np.linalg.inv(pose) @ frames[shows], parts, 0 * self._owners[shows], *rays, self._texels
        )
        seen = shade(
            depth, met, inverses, parts, *rays, self._texels, pose, self._light, seconds, 1
        )
        seen = cv2.resize(cv2.GaussianBlur(seen, (3, 3), 0), image.shape[1::-1])
        shares = np.append(self._parts["mirror"], np.float32(0))
        share = shares.take(nearest[::RAYS, ::RAYS])
        image[:] = cv2.blendLinear(seen, image, share, 1 - share)


def _thinned(rays: Rays, step: int) -> Rays:
    across, down = (r[step // 2 :: step, step // 2 :: step].copy() for r in rays)
    return across, down


def _per_pixel(mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_AREA)


def _metres(depth: np.ndarray) -> np.ndarray:
    return np.where(depth < MISS, depth, np.float32(0))
