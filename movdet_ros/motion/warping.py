"""Bilinear sampling of maps along a flow or at given places. Edge pixels stand in for the outside.

`cv2.remap` takes three times as long, since it looks up and blends each pixel by itself. Here only
the look-up is scalar, and a row's places and blends use the processor's vector instructions.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numba import njit

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


def warp(image: np.ndarray, flow: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An earlier map of any resolution, brought to the present along a flow of any resolution.

    The flow counts in the pixels of an image of this `size`. The map may have several planes.
    """
    height, width = image.shape[-2:]
    return sampled(image, places_along(flow, (height, width), width / size[0]))


def remapped(image: np.ndarray, places: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """OpenCV's own, for places (rows, cols, xy) and channels that come last."""
    return cv2.remap(image, places, None, how, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def sampled(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The values of a map or of planes (..., height, width), in bytes or float32, at the pixels
    `places`, which are planes (xy, rows, cols)."""
    planes = np.ascontiguousarray(image).reshape(-1, *image.shape[-2:])
    found = (_of_bytes if image.dtype == np.uint8 else _of_floats)(planes, places)
    return found.reshape(*image.shape[:-2], *places.shape[1:])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def places_along(flow: np.ndarray, shape: tuple[int, int], gain: float) -> np.ndarray:
    """Each pixel of a map of this shape, plus the flow there times `gain`."""
    (rows, cols), (height, width) = flow.shape[:2], shape
    wide = np.empty((2, rows, width), np.float32)
    for x in range(width):
        col, right, share = _between(x, cols, width)
        for row in range(rows):
            for axis in range(2):
                near = flow[row, col, axis]
                wide[axis, row, x] = near + share * (flow[row, right, axis] - near)
    places, factor = np.empty((2, height, width), np.float32), np.float32(gain)
    for y in range(height):
        row, below, share = _between(y, rows, height)
        for axis in range(2):
            upper, lower, goal = wide[axis, row], wide[axis, below], places[axis, y]
            for x in range(width):
                own = np.float32(y) if axis else np.float32(np.int32(x))
                goal[x] = own + factor * (upper[x] + share * (lower[x] - upper[x]))
    return places


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def places_under(homography: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Where it takes each pixel of a map of this shape."""
    places = np.empty((2, shape[0], shape[1]), np.float32)
    a, b, c, d, e, f, g, h, i = homography.astype(np.float32).ravel()
    for row in range(shape[0]):
        for col in range(shape[1]):
            x, y = np.float32(np.int32(col)), np.float32(row)
            scale = ONE / (g * x + h * y + i)
            places[0, row, col] = (a * x + b * y + c) * scale
            places[1, row, col] = (d * x + e * y + f) * scale
    return places


@njit(cache=True, nogil=True)
def are_inside(places: np.ndarray) -> np.ndarray:
    """Whether each place lies on a map that is as large as their own."""
    right, bottom = np.float32(places.shape[2] - 0.5), np.float32(places.shape[1] - 0.5)
    xs, ys = places[0], places[1]
    return (xs > -HALF) & (xs < right) & (ys > -HALF) & (ys < bottom)


@njit(inline="always")
def _between(index: int, coarse: int, fine: int) -> tuple[int, int, np.float32]:
    """The two coarse samples around a fine one, and the second's weight."""
    place = min(max((index + 0.5) * coarse / fine - 0.5, 0), coarse - 1)
    return int(place), min(int(place) + 1, coarse - 1), np.float32(place - int(place))


@njit(inline="always")
def _locate(
    xs: np.ndarray, ys: np.ndarray, width: int, height: int, corners: np.ndarray, shares: np.ndarray
) -> None:
    """The index of the pixel above and left of each place, and the place's offsets from that."""
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    for i in range(len(xs)):
        # In this form, a place that is no number becomes the first pixel.
        x, y = (xs[i] if xs[i] > ZERO else ZERO), (ys[i] if ys[i] > ZERO else ZERO)
        x, y = (x if x < last_x else last_x), (y if y < last_y else last_y)
        left, top = min(np.floor(x), last_x - ONE), min(np.floor(y), last_y - ONE)
        corners[i] = np.int32(top * np.float32(width) + left)
        shares[0, i], shares[1, i] = x - left, y - top


@njit(inline="always")
def _blend(taps: tuple[Any, Any, Any, Any], x: np.float32, y: np.float32) -> np.float32:
    a, b, c, d = np.float32(taps[0]), np.float32(taps[1]), np.float32(taps[2]), np.float32(taps[3])
    upper = a + x * (b - a)
    return upper + y * (c + x * (d - c) - upper)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _of_floats(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    (count, height, width), (rows, cols) = planes.shape, places.shape[1:]
    found, taps = np.empty((count, rows, cols), np.float32), np.empty((4, cols), np.float32)
    corners, shares = np.empty(cols, np.uint32), np.empty((2, cols), np.float32)
    for row in range(rows):
        _locate(places[0, row], places[1, row], width, height, corners, shares)
        for index in range(count):
            flat = planes[index].ravel()
            a, b, c, d = flat, flat[1:], flat[width:], flat[width + 1 :]
            for i in range(cols):
                at = corners[i]
                taps[0, i], taps[1, i], taps[2, i], taps[3, i] = a[at], b[at], c[at], d[at]
            for i in range(cols):
                four = taps[0, i], taps[1, i], taps[2, i], taps[3, i]
                found[index, row, i] = _blend(four, shares[0, i], shares[1, i])
    return found


@njit(cache=True, nogil=True, fastmath={"contract"})
def _of_bytes(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each pixel is packed with three neighbours into one word, so one look-up gets all four."""
    (count, height, width), (rows, cols) = planes.shape, places.shape[1:]
    flat, words = planes.ravel(), np.empty(planes.size, np.uint32)
    a, b, c, d = flat, flat[1:], flat[width:], flat[width + 1 :]
    for i in range(len(d)):
        words[i] = a[i] | b[i] << 8 | c[i] << 16 | d[i] << 24
    found, taps = np.empty((count, rows, cols), np.uint8), np.empty(cols, np.uint32)
    corners, shares = np.empty(cols, np.uint32), np.empty((2, cols), np.float32)
    for row in range(rows):
        _locate(places[0, row], places[1, row], width, height, corners, shares)
        for index in range(count):
            own = words[index * height * width :]
            for i in range(cols):
                taps[i] = own[corners[i]]
            for i in range(cols):
                w = taps[i]
                four = np.uint8(w), np.uint8(w >> 8), np.uint8(w >> 16), np.uint8(w >> 24)
                found[index, row, i] = np.int32(_blend(four, shares[0, i], shares[1, i]) + HALF)
    return found
