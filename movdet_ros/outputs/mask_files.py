"""Masks as a folder of PNG files, named by their frames' numbers."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

MASKS = "masks"


def mask_name(number: int) -> str:
    return f"{number:06}.png"


def write_mask(folder: Path, number: int, mask: np.ndarray) -> None:
    folder.mkdir(exist_ok=True)
    # `imwrite` would not say that the disk is full.
    (folder / mask_name(number)).write_bytes(cv2.imencode(".png", mask)[1].tobytes())
