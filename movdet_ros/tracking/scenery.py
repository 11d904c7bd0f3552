"""What the view looked like when a track began. A box that still looks like that holds nothing."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.motion.camera_motion import carried
from movdet_ros.tracking.timeline import Moment

SLACK = 3
ALIKE = 0.85
FLAT_LEVELS = 5


class Scenery:
    def __init__(self, moment: Moment) -> None:
        self._thumbnail = moment.thumbnail
        self._camera = np.eye(3)

    def follow(self, moment: Moment) -> None:
        self._camera = moment.camera @ self._camera

    def shows(self, moment: Moment, box: Box) -> bool:
        """Whether the box holds only what was at that place of the world before."""
        height, width = self._thumbnail.shape
        shrink = width / moment.frame.width, height / moment.frame.height
        box = box.clipped(*moment.frame.size).grown(0.8)
        now = moment.thumbnail[box.rescaled(*shrink).pixels()]
        then = carried(box, np.linalg.inv(self._camera)).rescaled(*shrink)
        if min(now.shape) < 3 or not then.inside(Box(0, 0, width, height)) > 0.9:
            return False
        step = then.w / now.shape[1], then.h / now.shape[0]
        to_then = np.array(
            [[step[0], 0, then.x - SLACK * step[0]], [0, step[1], then.y - SLACK * step[1]]]
        )
        before = cv2.warpAffine(
            self._thumbnail,
            to_then,
            (now.shape[1] + 2 * SLACK, now.shape[0] + 2 * SLACK),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        if cv2.matchTemplate(before, now, cv2.TM_SQDIFF).min() < FLAT_LEVELS**2 * now.size:
            return True
        return bool(
            now.std() > FLAT_LEVELS
            and cv2.matchTemplate(before, now, cv2.TM_CCOEFF_NORMED).max() > ALIKE
        )
