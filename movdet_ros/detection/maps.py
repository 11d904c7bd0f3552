"""The cues that say most, and the network's answer, as maps for people to look at."""

from __future__ import annotations

import numpy as np

from movdet_ros.core.analysis import Maps
from movdet_ros.detection.cues import Cues

HALF_BRIGHT = 8.0  # In the cues' own unit, which is about their noise.


def maps_for_people(fine: Cues, cells: Cues, mask: np.ndarray) -> Maps:
    unexplained = np.where(cells["has_depth"] > 0, cells["off_rigid"], cells["steady_off_line"])
    cues = {
        "flow off the camera's plane": cells["off_plane"],
        "flow that no still point has": unexplained,
        "change from the background": fine["change"],
    }
    return {name: cue / (cue + HALF_BRIGHT) for name, cue in cues.items()} | {"mover": mask}
