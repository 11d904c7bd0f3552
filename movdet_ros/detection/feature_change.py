"""Eq. 1 on CNN maps, on the device that holds them."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional

from movdet_ros.detection.view import CELL, on_cells
from movdet_ros.motion.camera_motion import is_still
from movdet_ros.networks.replay import Replayed


def feature_change(
    current: torch.Tensor, earlier: torch.Tensor, homography: np.ndarray
) -> np.ndarray:
    """For maps (h, w, C) of stride `CELL`, with the earlier map warped in place of the image.

    Only what has appeared counts, which leaves out the ghost where the target was.
    """
    inputs = [current, earlier]
    if not is_still(homography):
        width, height = CELL * (current.shape[1] - 1), CELL * (current.shape[0] - 1)
        normalised = np.array([[2 / width, 0, -1], [0, 2 / height, -1], [0, 0, 1]])
        to_source = normalised @ np.linalg.inv(homography) @ np.diag([CELL, CELL, 1])
        inputs.append(torch.from_numpy(to_source.astype(np.float32)))
    (change,) = appeared(current.device, *inputs)
    return on_cells(change.cpu().numpy(), CELL)


@Replayed
def appeared(
    current: torch.Tensor, earlier: torch.Tensor, to_source: torch.Tensor | None = None
) -> list[torch.Tensor]:
    """`to_source` takes a cell to its place in the earlier map, which spans -1 to 1."""
    now, before = current.float(), earlier.float()
    if to_source is None:
        return [(now - before).clamp_(min=0).square_().sum(2)]
    y, x = (torch.arange(count, device=now.device)[:, None] for count in now.shape[:2])
    points = y[:, None] * to_source[:, 1] + x * to_source[:, 0] + to_source[:, 2]
    grid = points[..., :2] / points[..., 2:]
    before = functional.grid_sample(
        before.permute(2, 0, 1)[None], grid[None], padding_mode="border", align_corners=True
    )[0].permute(1, 2, 0)
    return [(now - before).clamp_(min=0).square_().sum(2) * (grid.abs().amax(2) <= 1.01)]
