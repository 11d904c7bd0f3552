"""What a user means by one pixel: a track, or else the thing that stands out there."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.tracking.life_cycle import FOLLOWED
from movdet_ros.tracking.track import Track

NEAR_MISS = 1.3  # A click on a mover lags, so its box counts this much larger.
# Windows around the pixel, as shares of the frame's shorter side, and the side they are cut at.
WINDOWS, SIDE = (0.2, 0.45, 1.0), 64
PLAIN_SHARE = 0.12  # The box where nothing stands out.


def track_at(tracks: Sequence[Track], x: float, y: float) -> Track | None:
    """Of the boxes that hold the pixel, the one whose centre it is nearest to, in pixels."""

    def offsets(track: Track) -> tuple[float, float]:
        box = track.box
        dx, dy = abs(x - box.centre[0]), abs(y - box.centre[1])
        return 2 * max(dx / box.w, dy / box.h), dx + dy

    visible = {t: offsets(t) for t in tracks if t.phase in FOLLOWED or _is_standing_object(t)}
    hits = [track for track, (reach, _) in visible.items() if reach <= NEAR_MISS]
    return min(hits, key=lambda t: (visible[t][0] > 1, visible[t][1]), default=None)


def _is_standing_object(track: Track) -> bool:
    return bool(track.recognition and track.recognition.is_seen)


def thing_at(frame: Frame, x: float, y: float) -> Box:
    """By GrabCut, in the smallest window whose rim the thing does not reach."""
    for share in WINDOWS:
        side = share * min(frame.size)
        window = Box.around(x, y, side, side).clipped(*frame.size)
        if (pixels := frame.image[window.pixels()]).size == 0:
            continue
        scale = SIDE / window.w, SIDE / window.h
        seed = [
            min(int(s * (p - o)), SIDE - 1) for s, p, o in zip(scale, (x, y), window, strict=False)
        ]
        if found := _segment(cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA), *seed):
            return found.rescaled(1 / scale[0], 1 / scale[1]).shifted(window.x, window.y)
    side = max(PLAIN_SHARE * min(frame.size), 2)
    return Box.around(x, y, side, side).clipped(*frame.size)


def _segment(image: np.ndarray, x: int, y: int) -> Box | None:
    labels = np.full((SIDE, SIDE), cv2.GC_BGD, np.uint8)
    labels[2:-2, 2:-2] = cv2.GC_PR_BGD
    cv2.circle(labels, (x, y), SIDE // 8, (cv2.GC_PR_FGD,), cv2.FILLED)
    cv2.circle(labels, (x, y), 1, (cv2.GC_FGD,), cv2.FILLED)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, labels, None, None, None, 3, cv2.GC_INIT_WITH_MASK)  # type: ignore[call-overload]
    _, parts, extents, _ = cv2.connectedComponentsWithStats(labels & 1)
    box = Box(*map(float, extents[parts[y, x], :4]))
    is_whole = box.inside(Box(0, 0, SIDE, SIDE).inset(3)) == 1
    return box if is_whole and box.side > SIDE / 5 else None
