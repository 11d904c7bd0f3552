"""The colour of each pixel, from the parts that its rays met."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from movdet_ros.simulation.rendering.parts import BLOCK
from movdet_ros.simulation.rendering.textures import LEVEL_STARTS, LEVELS, SIDE
from movdet_ros.simulation.rendering.visibility import direction

Colour = tuple[float, float, float]


class Light(NamedTuple):
    """`sun` points at the sun, in the world. `haze` is the distance in metres that fades to sky."""

    sun: tuple[float, float, float] = (-0.4, 0.45, 0.8)
    strength: float = 0.5
    ambient: float = 0.6
    sky: Colour = (0.95, 0.85, 0.75)
    clouds: int = 0
    haze: float = 500.0


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shade(
    depth: np.ndarray,
    nearest: np.ndarray,
    inverses: np.ndarray,
    parts: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    texels: np.ndarray,
    to_world: np.ndarray,
    light: Light,
    seconds: float,
    rays: int,
) -> np.ndarray:
    """BGR in [0, 1] and above, from `rays` by `rays` rays a pixel. Each part is shaded once."""
    height, width = depth.shape[0] // rays, depth.shape[1] // rays
    image = np.empty((height, width, 3), np.float32)
    pixel = rays * (
        across[len(across) // 2, width * rays // 2 + 1]
        - across[len(across) // 2, width * rays // 2]
    )
    normals = np.empty((len(parts), 3, 3))
    halves = np.empty((len(parts), 3))
    for index in range(len(parts)):
        for axis in range(3):
            a, b, c = inverses[index, axis, 0], inverses[index, axis, 1], inverses[index, axis, 2]
            halves[index, axis] = 1 / (math.sqrt(a * a + b * b + c * c) + 1e-9)
            for row in range(3):
                normals[index, row, axis] = (
                    to_world[row, 0] * a + to_world[row, 1] * b + to_world[row, 2] * c
                )
    for y in range(height):
        for x in range(width):
            blue = green = red = 0.0
            done = 0
            for ray in range(rays * rays):
                if done >> ray & 1:
                    continue
                row, column = y * rays + ray // 2, x * rays + ray % 2
                index, count, u, v, nearness = nearest[row, column], 0, 0.0, 0.0, 0.0
                for other in range(ray, rays * rays):
                    row, column = y * rays + other // 2, x * rays + other % 2
                    if nearest[row, column] == index:
                        done, count = done | 1 << other, count + 1
                        u, v = u + across[row, column], v + down[row, column]
                        nearness += 1 / depth[row, column]
                u, v = u / count, v / count
                view = _unit(direction(to_world, u, v))
                if index < 0:
                    colour = _sky(view, light, texels)
                else:
                    hit = u, v, count / nearness, pixel
                    colour = _surface(
                        index, hit, view, inverses, normals, halves, parts, texels, light, seconds
                    )
                blue, green = blue + count * colour[0], green + count * colour[1]
                red += count * colour[2]
            share = 1 / (rays * rays)
            image[y, x, 0], image[y, x, 1], image[y, x, 2] = (
                blue * share,
                green * share,
                red * share,
            )
    return image


@njit(inline="always")
def _unit(vector: Colour) -> Colour:
    x, y, z = vector
    scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-18)
    return x * scale, y * scale, z * scale


@njit(inline="always")
def _texel(texels: np.ndarray, texture: int, s: float, t: float, footprint: float) -> Colour:
    """In [-1, 1]. The place and the pixel's footprint are in repeats of the texture."""
    level, spanned = 0, footprint * SIDE
    while spanned > 1.2 and level < LEVELS - 1:
        level, spanned = level + 1, spanned / 2
    side, start = SIDE >> level, LEVEL_STARTS[level]
    s, t = (s + 4096) * side - 0.5, (t + 4096) * side - 0.5
    column, row = int(s), int(t)
    right, lower = s - column, t - row
    blue = green = red = 0.0
    for corner in range(4):
        dx, dy = corner & 1, corner >> 1
        at = np.uint64(start + ((row + dy) & (side - 1)) * side + ((column + dx) & (side - 1)))
        weight = (right if dx else 1 - right) * (lower if dy else 1 - lower)
        blue += weight * texels[np.uint64(texture), at, 0]
        green += weight * texels[np.uint64(texture), at, 1]
        red += weight * texels[np.uint64(texture), at, 2]
    return blue / 128 - 1, green / 128 - 1, red / 128 - 1


@njit(inline="always")
def _sky(view: Colour, light: Light, texels: np.ndarray) -> Colour:
    reach = 0.3 / (abs(view[2]) + 0.3)
    cloud = 0.1 * _texel(texels, light.clouds, view[0] * reach, view[1] * reach, 0.004)[1]
    return light.sky[0] + cloud, light.sky[1] + cloud, light.sky[2] + cloud


@njit(inline="always")
def _surface(
    index: int,
    hit: tuple[float, float, float, float],
    view: Colour,
    inverses: np.ndarray,
    normals: np.ndarray,
    halves: np.ndarray,
    parts: np.ndarray,
    texels: np.ndarray,
    light: Light,
    seconds: float,
) -> Colour:
    part, (u, v, z, pixel) = parts[index], hit
    m = inverses
    px = m[index, 0, 3] + z * (m[index, 0, 0] * u + m[index, 0, 1] * v + m[index, 0, 2])
    py = m[index, 1, 3] + z * (m[index, 1, 0] * u + m[index, 1, 1] * v + m[index, 1, 2])
    pz = m[index, 2, 3] + z * (m[index, 2, 0] * u + m[index, 2, 1] * v + m[index, 2, 2])
    if part.solid == BLOCK:
        lean = 0.5 * part.form
        side = (max(abs(px), abs(py)) + lean * (pz + 1) - 1) * min(
            halves[index, 0], halves[index, 1]
        )
        is_cap, along_x = (abs(pz) - 1) * halves[index, 2] > side, abs(px) > abs(py)
        nx, ny = math.copysign(along_x, px), math.copysign(not along_x, py)
        nz = lean
    else:
        is_cap, nx, ny, nz = abs(pz) > 0.998, px, py, part.form * pz
    if is_cap:
        nx, ny, nz = 0.0, 0.0, pz
    px, py, pz = px * halves[index, 0], py * halves[index, 1], pz * halves[index, 2]
    if abs(nz) > max(abs(nx), abs(ny)):
        s, t = px, py
    else:
        s, t = (py if abs(nx) > abs(ny) else px), -pz
    n = normals
    nx, ny, nz = _unit(
        (
            n[index, 0, 0] * nx + n[index, 0, 1] * ny + n[index, 0, 2] * nz,
            n[index, 1, 0] * nx + n[index, 1, 1] * ny + n[index, 1, 2] * nz,
            n[index, 2, 0] * nx + n[index, 2, 1] * ny + n[index, 2, 2] * nz,
        )
    )
    facing = nx * view[0] + ny * view[1] + nz * view[2]
    # Between the footprint's two axes: sharper than the longer one, with little aliasing.
    footprint, drift = z * pixel / math.sqrt(abs(facing) + 0.003), part.drift * seconds
    scale = 1 / part.pattern_size
    pattern = _texel(
        texels, part.pattern, (s + drift) * scale + 0.37 * index, t * scale, footprint * scale
    )
    scale = 1 / part.grain_size
    grain = _texel(texels, part.grain, s * scale, (t + drift) * scale, footprint * scale)
    sunlit = max(nx * light.sun[0] + ny * light.sun[1] + nz * light.sun[2], 0.0)
    lit = light.ambient * (0.7 + 0.2 * nz - 0.2 * facing) + light.strength * sunlit + part.glow
    shine = 0.0
    if part.gloss > 0:
        rx, ry = view[0] - 2 * facing * nx + 0.03 * s, view[1] - 2 * facing * ny + 0.03 * t
        rz = view[2] - 2 * facing * nz
        around = _texel(texels, light.clouds, 0.3 * (rx + ry), 0.3 * rz, 0.008)[1]
        shine = part.gloss * max(0.5 + 0.6 * rz + around, 0.0)
    clear = light.haze / (light.haze + z)
    first, second = part.pattern_contrast, part.grain_contrast
    blue = part.blue * (1 + first * pattern[0]) * (1 + second * grain[0]) * lit + shine
    green = part.green * (1 + first * pattern[1]) * (1 + second * grain[1]) * lit + shine
    red = part.red * (1 + first * pattern[2]) * (1 + second * grain[2]) * lit + shine
    return (
        clear * blue + (1 - clear) * light.sky[0],
        clear * green + (1 - clear) * light.sky[1],
        clear * red + (1 - clear) * light.sky[2],
    )
