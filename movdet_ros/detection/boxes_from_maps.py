"""From the network's maps to boxes: the cells of one mover vote on its box."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.motion.working_image import CELL

LEAST_MASK = 0.1
SAME_MOVER = 0.4  # Two cells lie on one mover if their boxes have this IoU.
# The share of the movers' cells within a box that must have voted for it, for its full score.
OWN_SHARE = 0.8
MOST_BOXES = 400
# A cell is on a silhouette if its mask reaches this share of the highest within so many cells.
SILHOUETTE_LEVEL, SILHOUETTE_WINDOW = 0.65, np.ones((9, 9), np.uint8)
HAZE_LEVEL = 0.55  # As a share of a mover's peak mask. Fainter cells do not extend its box.
# Cells. For a smaller mover, the voted box is more exact than the mask.
LEAST_COMPLETED_SIDE = 12
OWN_MOVER_SCORE = 0.38  # A weaker box on another's silhouette is a part of that mover.


class Proposal(NamedTuple):
    """In working pixels from the image's corner. `flow` is the mean of its cells'."""

    box: Box
    score: float
    flow: np.ndarray


def propose(
    mask: np.ndarray, reach: np.ndarray, quality: np.ndarray, flow: np.ndarray, least: float = 0.0
) -> list[Proposal]:
    """From the fields of an `Answer`, and the flow of each cell. Each scores above `least`."""
    is_believed = mask > LEAST_MASK
    cells = np.flatnonzero(is_believed)
    cells = cells[np.argsort(-(mask * quality).take(cells), kind="stable")]
    votes, owners = _voted(*_gathered(cells, mask, reach, quality, flow))
    _down_weight_unsupported(votes, cv2.integral(mask * is_believed))
    is_bright = is_believed & (mask > SILHOUETTE_LEVEL * cv2.dilate(mask, SILHOUETTE_WINDOW))
    silhouettes = cv2.connectedComponents(is_bright.view(np.uint8))[1].take(cells)
    is_part = _complete(votes, cells, owners, silhouettes, mask)
    kept = votes[~is_part & (votes[:, 4] > least)]
    return [
        Proposal(
            Box(left, top, right - left, bottom - top).rescaled(CELL, CELL), score, np.array(own)
        )
        for left, top, right, bottom, score, *own, _ in kept.tolist()
    ]


@njit(cache=True, nogil=True)
def _gathered(
    cells: np.ndarray, mask: np.ndarray, reach: np.ndarray, quality: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A row for each of the cells: the corners of its box, and its values in the maps."""
    (rows, cols), count = mask.shape, len(cells)
    corners, reaches = np.empty((count, 4)), np.empty((count, 4), reach.dtype)
    flows = np.empty((count, 2), flow.dtype)
    for index in range(count):
        row, col = divmod(cells[index], cols)
        for axis, (place, limit) in enumerate(((col + 0.5, cols), (row + 0.5, rows))):
            near, far = reach[axis, row, col], reach[axis + 2, row, col]
            reaches[index, axis], reaches[index, axis + 2] = near, far
            corners[index, axis] = min(max(place - near, 0), limit)
            corners[index, axis + 2] = min(max(place + far, 0), limit)
            flows[index, axis] = flow[row, col, axis]
    return corners, reaches, mask.ravel()[cells], quality.ravel()[cells], flows


@njit(cache=True, nogil=True, boundscheck=True)
def _down_weight_unsupported(votes: np.ndarray, sums: np.ndarray) -> None:
    """Lowers the score of a box that few of the moving cells within it voted for."""
    for vote in votes:
        left, top, right, bottom = round(vote[0]), round(vote[1]), round(vote[2]), round(vote[3])
        inside = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
        vote[4] *= min(vote[7] / max(OWN_SHARE * inside, 1), 1)


@njit(cache=True, nogil=True)
def _complete(
    votes: np.ndarray,
    cells: np.ndarray,
    owners: np.ndarray,
    silhouettes: np.ndarray,
    mask: np.ndarray,
) -> np.ndarray:
    """Grows a large mover's box to its silhouette, since cells underrate a long or sprawling thing.

    `owners` and `silhouettes` hold each cell's vote and connected component. Returns which votes
    were parts of another.
    """
    is_part, beliefs = np.zeros(len(votes), np.bool_), mask.ravel()[cells]
    if not len(votes):
        return is_part
    counts = np.zeros((len(votes), silhouettes.max() + 1), np.int32)
    for cell in np.flatnonzero((owners >= 0) & (silhouettes > 0)):
        counts[owners[cell], silhouettes[cell]] += 1
    homes = counts.argmax(axis=1)
    for home in np.unique(homes[homes > 0]):
        members = np.flatnonzero(homes == home)
        members = members[np.argsort(-votes[members, 4])]
        best = votes[members[0]]
        is_large = (best[2] - best[0]) * (best[3] - best[1]) >= LEAST_COMPLETED_SIDE**2
        if is_large and not (votes[members[1:], 4] > OWN_MOVER_SCORE).any():
            level = HAZE_LEVEL * beliefs[owners == members[0]].max()
            for cell in cells[(silhouettes == home) & (beliefs > level)]:
                row, col = divmod(cell, mask.shape[1])
                best[0], best[1] = min(best[0], col + 0.5), min(best[1], row + 0.5)
                best[2], best[3] = max(best[2], col + 0.5), max(best[3], row + 0.5)
            is_part[members[1:]] = True
    return is_part


@njit(cache=True, nogil=True, error_model="numpy")
def _voted(
    corners: np.ndarray, reach: np.ndarray, mask: np.ndarray, quality: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of corners, score, flow and the number of cells, and the row of each cell or -1.

    The cells come best first.
    """
    owners, found, count = np.full(len(mask), -1), np.zeros((MOST_BOXES, 8)), 0
    for seed in range(len(mask)):
        if owners[seed] >= 0 or count == MOST_BOXES:
            continue
        mover, weights, cells, belief, votes = found[count], np.zeros(4), 0.0, 0.0, 0.0
        for cell in range(seed, len(mask)):
            if owners[cell] < 0 and (cell == seed or _iou(corners, seed, cell) > SAME_MOVER):
                owners[cell], score = count, mask[cell] * quality[cell]
                for side in range(4):
                    # Weight each side by the cell's nearness to it and by its mask.
                    weight = score**2 * mask[cell] ** 3 / (abs(reach[cell, side]) + 2)
                    mover[side] += weight * corners[cell, side]
                    weights[side] += weight
                # The mask weighs more in the score than the expected IoU does.
                belief += score**2 * mask[cell] ** 2 * np.sqrt(quality[cell])
                cells, votes = cells + mask[cell], votes + score**2
                mover[5] += score**2 * flow[cell, 0]
                mover[6] += score**2 * flow[cell, 1]
        mover[:4] /= weights
        mover[5:7] /= votes
        mover[4], mover[7] = belief / votes, cells
        count += 1
    return found[:count], owners


@njit(inline="always")
def _iou(corners: np.ndarray, first: int, second: int) -> float:
    shared = own = other = 1.0
    for axis in range(2):
        a, b = corners[first, axis], corners[first, axis + 2]
        c, d = corners[second, axis], corners[second, axis + 2]
        shared, own, other = (
            shared * max(min(b, d) - max(a, c), 0.0),
            own * (b - a),
            other * (d - c),
        )
    return shared / (own + other - shared + 1e-9)
