"""Rigid transforms as 4x4 matrices."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation


def rigid(translation: Any, quaternion: Any) -> np.ndarray:
    """A 4x4 transform. The quaternion is x, y, z, w."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), translation
    return matrix


def scaled(step: np.ndarray, share: float) -> np.ndarray:
    """That share of a transform's turn and of its shift."""
    # SciPy's rotations take half a millisecond for this, on every frame.
    part, (turn, _) = np.eye(4), cv2.Rodrigues(step[:3, :3])
    part[:3, :3], part[:3, 3] = cv2.Rodrigues(share * turn)[0], share * step[:3, 3]
    return part
