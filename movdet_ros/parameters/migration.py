"""Parameters that earlier releases wrote into users' files, and what has become of them."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import cache
from typing import Any

from movdet_ros.core.settings import Spec
from movdet_ros.motion.settings import KEY_INTERVAL

LOG = logging.getLogger(__name__)
# Its default becomes that of `key_interval`, and other values keep their ratio to the default.
FRAME_GAP = Spec(0.2, "Age of the frame that a moving camera compared with.", 0, 2, "s")


def migrated(values: Mapping[str, Any]) -> dict[str, Any]:
    current = dict(values)
    if "frame_gap" in current:
        gap = FRAME_GAP.accept("frame_gap", current.pop("frame_gap"))
        interval = current.setdefault(
            "key_interval", round(KEY_INTERVAL * gap / FRAME_GAP.default, 6)
        )
        _say_once(f"frame_gap is retired; using key_interval: {interval} in its place")
    if current.pop("colour_gate.learn_above", None) is not None:
        _say_once(
            "colour_gate.learn_above is retired; box_head.learn_above now guards the learning"
        )
    return current


@cache
def _say_once(message: str) -> None:
    LOG.warning(message)
