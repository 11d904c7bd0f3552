"""A small RGB-D view of a wall at 6 m with one walker, which costs nearly nothing to make."""

from functools import cache

import numpy as np
from footage import frame_with, ground

from movdet_ros import Box
from movdet_ros.outputs.obstacles import obstacle_points

RATE, WALL = 15, 6.0
K = np.array([[250.0, 0, 159.5], [0, 250, 119.5], [0, 0, 1]])


def walker(index):
    return Box(30 + abs((4 * index + 220) % 440 - 220), 70, 40, 100)


@cache
def _grain(sigma, index):
    return np.random.default_rng(index).normal(0, sigma, (240, 320, 3)).round().astype(np.int16)


def with_noise(frame, sigma, index):
    return (frame + _grain(sigma, index)).clip(0, 255).astype(np.uint8) if sigma else frame


def view(index, *boxes, metres=2.0, noise=1.5):
    """The arguments of `Pipeline.process`."""
    depth = np.full((240, 320), WALL, np.float32)
    for box in boxes:
        depth[box.pixels()] = metres
    frame = frame_with(*boxes) if boxes else ground()
    frame = with_noise(frame, noise, index)
    return {"frame": frame, "seconds": index / RATE, "depth": depth, "camera": K}


def scan_from(depth, row=150):
    """Every third pixel of one row, as points."""
    columns = np.arange(0, 320, 3)
    z = depth[row, columns]
    return np.column_stack([(columns - 159.5) / 250 * z, (row - 119.5) / 250 * z, z])


def with_scan(given):
    points = scan_from(given["depth"])
    noise = np.random.default_rng(round(100 * given["seconds"])).normal(1, 0.002, (len(points), 1))
    return given | {"depth": None, "points": points * noise}


def nearest(result):
    """How far ahead the cloud begins."""
    return obstacle_points(result, 0)["z"].min(initial=np.inf)
