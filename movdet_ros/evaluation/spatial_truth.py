"""A sequence's optional `depth/`, `camera.txt`, `poses.txt` and `world.txt`."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import numpy as np

from movdet_ros.core.camera import Camera
from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.evaluation.annotations import read_rows
from movdet_ros.numerics.transforms import rigid
from movdet_ros.sources.decoding import unpack_depth
from movdet_ros.sources.factory import images_in

# By frame and id: the centre and the velocity.
World = dict[tuple[int, int], np.ndarray]


def _table(path: Path, columns: str) -> np.ndarray:
    rows = []
    for row in read_rows(path, columns.split()):
        if len(row.cells) != len(columns.split()) or not np.isfinite(row.numbers()).all():
            raise row.error(f"expected the numbers {columns}")
        rows.append(row.numbers())
    if not rows:
        raise InputError(f"{path}, line 1: expected the numbers {columns}")
    return np.array(rows)


def read_poses(folder: Path) -> list[np.ndarray]:
    if not (path := folder / "poses.txt").is_file():
        return []
    table = _table(path, "timestamp tx ty tz qx qy qz qw")
    if np.any(abs(np.linalg.norm(table[:, 4:], axis=1) - 1) > 0.01):
        raise InputError(f"{path} holds a quaternion whose length is not 1")
    return [rigid(row[1:4], row[4:]) for row in table]


def read_world(folder: Path) -> World:
    path = folder / "world.txt"
    table = _table(path, "frame id x y z vx vy vz") if path.is_file() else ()
    return {(int(row[0]), int(row[1])): row[2:] for row in table}


def with_depth(footage: Footage, folder: Path, poses: list[np.ndarray]) -> Footage:
    """The footage itself where the folder has no depth. Files and poses are one for each frame."""
    if not (folder / "depth").is_dir():
        return footage
    fx, fy, cx, cy = _table(folder / "camera.txt", "fx fy cx cy")[0]
    camera, files = (
        Camera(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])),
        images_in(folder / "depth"),
    )

    def shots() -> Generator[RecordedFrame, None, None]:
        for index, shot in enumerate(footage.shots()):
            if index >= len(files) or index >= len(poses or files):
                raise InputError(f"{folder} has no depth or no pose for frame {index + 1}")
            depth, pose = unpack_depth(files[index].read_bytes()), poses[index] if poses else None
            yield shot._replace(
                depth=depth,
                camera=camera.checked((shot.image.shape[1], shot.image.shape[0])),
                pose=pose,
            )

    return replace(footage, shots=shots, has_depth=True)
