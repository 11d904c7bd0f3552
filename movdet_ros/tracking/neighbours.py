"""What the other tracks tell of a track: that it is behind one of them, or is a part of one."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from movdet_ros.core.boxes import as_rows, shares_inside
from movdet_ros.tracking.life_cycle import FOLLOWED, Phase
from movdet_ros.tracking.track import Track

COVERED = 0.35  # The share of a track's box that a nearer one must overlap.
PART_INSIDE = 0.7  # The share of a part's box that lies within its mover's.
PART_AREA = 2.0  # The mover's box has at least this many times its area.
PART_SPEED = 0.4  # Their velocities differ by at most this share of the mover's.


def are_covered(tracks: Sequence[Track]) -> list[bool]:
    """A track is covered by one that reaches lower, and so is nearer. Where the two reach equally
    low, either may be in front."""
    if len(tracks) < 2:
        return [False] * len(tracks)
    boxes = as_rows([track.box for track in tracks])
    top, height, areas = boxes[:, 1], boxes[:, 3], boxes[:, 2] * boxes[:, 3]
    covers = (shares_inside(boxes, boxes) > COVERED) & [t.phase in FOLLOWED for t in tracks]
    covers &= top + height > (top + 0.9 * height)[:, None]
    # A user may have boxed a part of what moves, such as a face.
    covers &= ~np.array([[track.chosen] for track in tracks]) | (areas <= 3 * areas[:, None])
    np.fill_diagonal(covers, False)
    return covers.any(axis=1).tolist()


def find_parts(tracks: Sequence[Track], answered_at: float) -> set[Track]:
    """A rider or a leg lies within its mover's box, goes the same way, and is in plain view."""
    wholes = [t for t in tracks if t.phase in FOLLOWED and t.last_detected == answered_at]
    inside = shares_inside([t.box for t in tracks], [t.box for t in wholes]) > PART_INSIDE
    return {
        part
        for part, whole in ((tracks[row], wholes[col]) for row, col in np.argwhere(inside))
        if whole.box.area > PART_AREA * part.box.area
        and math.dist(part.velocity, whole.velocity) < PART_SPEED * math.hypot(*whole.velocity)
        and (part.hold.result.state.update if part.hold else part.phase is Phase.TENTATIVE)
    }
