"""Which part each ray meets first. Each part is tried only on the rays within its bounds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit

from movdet_ros.simulation.rendering.parts import BLOCK
from movdet_ros.simulation.rendering.textures import SIDE

# Single precision throughout, so that the loops over a row vectorise.
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
NEAR, MISS = np.float32(0.05), np.float32(1e9)
Number = Any  # A scalar of the precision that Numba infers.


@njit(cache=True, nogil=True, error_model="numpy")
def cast(
    frames: np.ndarray,
    parts: np.ndarray,
    owners: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    texels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`frames` take unit solids to the optical frame, where a ray is (`across`, `down`, 1).

    Returns each ray's depth and part (-1 for none), the parts' inverse frames, and for each owner
    above 0 its left, top, right, bottom and area in rays, as if nothing hid it. An owner's parts
    must follow one another.
    """
    height, width = across.shape
    depth, nearest = np.full((height, width), MISS), np.full((height, width), -1, np.int32)
    counted = np.zeros((height, width), np.int16)
    extents = np.zeros((owners.max() + 1, 5), np.int32)
    extents[:, 0], extents[:, 1] = width, height
    inverses = np.zeros((len(frames), 3, 4), np.float32)
    columns, rows, hits = _envelope(across.T), _envelope(down), np.empty(width, np.float32)
    for index in range(len(frames)):
        low_u, high_u, low_v, high_v = _bounds(frames[index])
        left, right = np.searchsorted(columns[1], low_u), np.searchsorted(columns[0], high_u)
        top, bottom = np.searchsorted(rows[1], low_v), np.searchsorted(rows[0], high_v)
        if left >= right or top >= bottom:
            continue
        inverses[index] = np.linalg.inv(frames[index])[:3]
        part, owner, inverse = parts[index], owners[index], inverses[index]
        own = hits[: right - left]
        for y in range(top, bottom):
            u, v = across[y, left:right], down[y, left:right]
            if part.solid == BLOCK:
                _meet_block(inverse, part.form, u, v, own)
            else:
                _meet_round(inverse, part.form, np.float32(frames[index, 2, 3]), u, v, own)
            if part.holes > 0:
                _cut_holes(inverse, frames[index], part, texels[part.pattern], u, v, own)
            _keep_nearer(own, index, depth[y, left:right], nearest[y, left:right])
            if owner > 0:
                _extend(extents[owner], owner, own, counted[y, left:right], left, y)
    return depth, nearest, inverses, extents


@njit(cache=True, nogil=True)
def _envelope(slopes: np.ndarray) -> np.ndarray:
    """The least and the greatest slope of each line of rays, which a lens bends."""
    envelope, last = np.empty((2, len(slopes))), slopes.shape[1] - 1
    for line in range(len(slopes)):
        ends = slopes[line, 0], slopes[line, last // 2], slopes[line, last]
        envelope[0, line], envelope[1, line] = min(ends), max(ends)
    return envelope


@njit(cache=True, nogil=True, error_model="numpy")
def _bounds(frame: np.ndarray) -> tuple[float, float, float, float]:
    """The slopes that the unit cube spans, where it lies beyond the near plane."""
    corners = np.empty((8, 3))
    for corner in range(8):
        for row in range(3):
            corners[corner, row] = frame[row, 3]
            for axis in range(3):
                corners[corner, row] += frame[row, axis] * (2 * (corner >> axis & 1) - 1)
    low_u = low_v = np.inf
    high_u = high_v = -np.inf
    for corner in range(8):
        x, y, z = corners[corner]
        for axis in range(3):
            far_x, far_y, far_z = corners[corner ^ (1 << axis)]
            if max(z, far_z) > NEAR:
                share = (NEAR - z) / (far_z - z) if z < NEAR else 0.0
                u = (x + share * (far_x - x)) / max(z, NEAR)
                v = (y + share * (far_y - y)) / max(z, NEAR)
                low_u, high_u = min(low_u, u), max(high_u, u)
                low_v, high_v = min(low_v, v), max(high_v, v)
    return low_u, high_u, low_v, high_v


@njit(inline="always")
def direction(inverse: np.ndarray, u: float, v: float) -> tuple[float, float, float]:
    """A ray's direction in the unit solid's frame."""
    return (
        inverse[0, 0] * u + inverse[0, 1] * v + inverse[0, 2],
        inverse[1, 0] * u + inverse[1, 1] * v + inverse[1, 2],
        inverse[2, 0] * u + inverse[2, 1] * v + inverse[2, 2],
    )


@njit(inline="always")
def _clipped(enter: Number, leave: Number, room: Number, rate: Number) -> tuple[Number, Number]:
    """The span of depths that also lies in the half space `rate * depth <= room`."""
    limit = room / rate
    return max(enter, limit if rate < ZERO else -MISS), min(leave, limit if rate >= ZERO else MISS)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _meet_block(
    inverse: np.ndarray, taper: float, u: np.ndarray, v: np.ndarray, hits: np.ndarray
) -> None:
    x, y, z, lean = inverse[0, 3], inverse[1, 3], inverse[2, 3], HALF * taper
    half_width = ONE - lean * (z + ONE)
    for i in range(len(hits)):
        dx, dy, dz = direction(inverse, u[i], v[i])
        enter, leave = _clipped(-MISS, MISS, ONE - z, dz)
        enter, leave = _clipped(enter, leave, ONE + z, -dz)
        enter, leave = _clipped(enter, leave, half_width - x, lean * dz + dx)
        enter, leave = _clipped(enter, leave, half_width + x, lean * dz - dx)
        enter, leave = _clipped(enter, leave, half_width - y, lean * dz + dy)
        enter, leave = _clipped(enter, leave, half_width + y, lean * dz - dy)
        hits[i] = enter if (enter < leave) & (enter > NEAR) else MISS


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _meet_round(
    inverse: np.ndarray, bulge: float, start: Number, u: np.ndarray, v: np.ndarray, hits: np.ndarray
) -> None:
    """Rays begin at the depth `start`, near the solid, or single precision would not do."""
    for i in range(len(hits)):
        dx, dy, dz = direction(inverse, u[i], v[i])
        x, y, z = inverse[0, 3] + start * dx, inverse[1, 3] + start * dy, inverse[2, 3] + start * dz
        a, b = dx * dx + dy * dy + bulge * dz * dz, x * dx + y * dy + bulge * z * dz
        square = b * b - a * (x * x + y * y + bulge * z * z - ONE)
        root = np.sqrt(max(square, ZERO))
        enter, leave = _clipped((-b - root) / a, (root - b) / a, ONE - z, dz)
        enter, leave = _clipped(enter, leave, ONE + z, -dz)
        meets = (square > ZERO) & (enter < leave) & (start + enter > NEAR)
        hits[i] = start + enter if meets else MISS


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cut_holes(
    inverse: np.ndarray,
    frame: np.ndarray,
    part: np.record,
    texture: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    hits: np.ndarray,
) -> None:
    """The pattern lies in the solid's x-z plane, sheared by y so that no side is a streak."""
    scale = np.sqrt((frame[:3, :3] ** 2).sum(axis=0)) * SIDE / part.pattern_size
    for i in range(len(hits)):
        if hits[i] < MISS:
            dx, dy, dz = direction(inverse, u[i], v[i])
            shear = (inverse[1, 3] + hits[i] * dy) * scale[1]
            column = int((inverse[0, 3] + hits[i] * dx) * scale[0] + 0.8 * shear + 1e5) % SIDE
            row = int((inverse[2, 3] + hits[i] * dz) * scale[2] + 0.4 * shear + 1e5) % SIDE
            if texture[row * SIDE + column, 1] < 255 * part.holes:
                hits[i] = MISS


@njit(cache=True, nogil=True)
def _keep_nearer(hits: np.ndarray, index: int, depth: np.ndarray, nearest: np.ndarray) -> None:
    for i in range(len(hits)):
        nearest[i] = np.int32(index) if hits[i] < depth[i] else nearest[i]
        depth[i] = min(hits[i], depth[i])


@njit(cache=True, nogil=True)
def _extend(
    extent: np.ndarray, owner: int, hits: np.ndarray, counted: np.ndarray, left: Number, y: int
) -> None:
    for i in range(len(hits)):
        if hits[i] < MISS and counted[i] != owner:
            counted[i] = owner
            extent[0], extent[2] = min(extent[0], left + i), max(extent[2], left + i + 1)
            extent[1], extent[3] = min(extent[1], y), max(extent[3], y + 1)
            extent[4] += 1
