"""From the network's maps to boxes: the cells of one mover vote on its box."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box, shares_inside
from movdet_ros.motion.working_image import CELL

LEAST_MASK = 0.1
SAME_MOVER = 0.4  # Two cells lie on one mover if their boxes have this IoU.
# The share of the movers' cells within a box that must have voted for it, for its full score.
OWN_SHARE = 0.8
MOST_BOXES = 400
PART_INSIDE = 0.7  # The share of a part's box that lies within its mover's.
PART_FLOW = 0.5  # Their flows differ by at most this share of the mover's.
WHOLE_SCORE = 0.25  # A box with a lower score absorbs no parts.


class Proposal(NamedTuple):
    """In working pixels from the image's corner. `flow` is the mean of its cells'."""

    box: Box
    score: float
    flow: np.ndarray


def propose(
    mask: np.ndarray, reach: np.ndarray, quality: np.ndarray, flow: np.ndarray
) -> list[Proposal]:
    """From the fields of an `Answer`, and the flow of each cell."""
    is_believed = mask > LEAST_MASK
    cells = np.flatnonzero(is_believed)
    cells = cells[np.argsort(-(mask * quality).take(cells), kind="stable")]
    votes = _voted(*_gathered(cells, mask, reach, quality, flow))
    _doubt_outsiders(votes, cv2.integral(mask * is_believed))
    return [
        Proposal(
            Box(left, top, right - left, bottom - top).rescaled(CELL, CELL), score, np.array(own)
        )
        for left, top, right, bottom, score, *own, _ in votes[~_are_parts(votes)].tolist()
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
def _doubt_outsiders(votes: np.ndarray, sums: np.ndarray) -> None:
    """Cells that disagree with the rest of their mover make a box too, but hold little of it."""
    for vote in votes:
        left, top, right, bottom = round(vote[0]), round(vote[1]), round(vote[2]), round(vote[3])
        inside = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
        vote[4] *= min(vote[7] / max(OWN_SHARE * inside, 1), 1)


def _are_parts(votes: np.ndarray) -> np.ndarray:
    """A rider, a window or a leg lies within its mover's box and goes the same way."""
    boxes, flow = np.hstack([votes[:, :2], votes[:, 2:4] - votes[:, :2]]), votes[:, 5:7]
    areas, apart = boxes[:, 2] * boxes[:, 3], np.linalg.norm(flow[:, None] - flow, axis=2)
    is_whole = (areas > areas[:, None]) & (votes[:, 4] > WHOLE_SCORE)
    is_whole &= apart < PART_FLOW * np.linalg.norm(flow, axis=1)
    return np.asarray((is_whole & (shares_inside(boxes, boxes) > PART_INSIDE)).any(axis=1))


@njit(cache=True, nogil=True, error_model="numpy")
def _voted(
    corners: np.ndarray, reach: np.ndarray, mask: np.ndarray, quality: np.ndarray, flow: np.ndarray
) -> np.ndarray:
    """Rows of corners, score, flow and the number of cells, for cells that come best first."""
    is_taken, found, count = np.zeros(len(mask), np.bool_), np.zeros((MOST_BOXES, 8)), 0
    for seed in range(len(mask)):
        if is_taken[seed] or count == MOST_BOXES:
            continue
        mover, weights, cells, belief, votes = found[count], np.zeros(4), 0.0, 0.0, 0.0
        for cell in range(seed, len(mask)):
            if not is_taken[cell] and (cell == seed or _iou(corners, seed, cell) > SAME_MOVER):
                is_taken[cell], score = True, mask[cell] * quality[cell]
                for side in range(4):
                    # A cell knows best the side that it is near to.
                    weight = score**2 / (abs(reach[cell, side]) + 2)
                    mover[side] += weight * corners[cell, side]
                    weights[side] += weight
                # That something moves counts for more than how well its box is known.
                belief += score**2 * mask[cell] ** 2 * np.sqrt(quality[cell])
                cells, votes = cells + mask[cell], votes + score**2
                mover[5] += score**2 * flow[cell, 0]
                mover[6] += score**2 * flow[cell, 1]
        mover[:4] /= weights
        mover[5:7] /= votes
        mover[4], mover[7] = belief / votes, cells
        count += 1
    return found[:count]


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
