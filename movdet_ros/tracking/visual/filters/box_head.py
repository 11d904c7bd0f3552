"""A small Siamese network that fits a box to its target, where a filter has found it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.core.state import TrackerResult, TrackState
from movdet_ros.networks.crops import (
    KEY_CHANNELS,
    SEARCH_CELLS,
    SEARCH_CONTEXT,
    SEARCH_SIDE,
    TEMPLATE_CELLS,
)
from movdet_ros.networks.embedding import embed
from movdet_ros.networks.onnx_session import OnnxSession

NO_TEMPLATE = np.zeros((1, KEY_CHANNELS, TEMPLATE_CELLS**2), np.float32)
# Each cell's centre (xy, cell), in cells from the middle of the crop.
PLACES = np.indices((SEARCH_CELLS,) * 2)[::-1].reshape(2, -1) + 0.5 - SEARCH_CELLS / 2
PRIOR = np.exp(-(PLACES**2).sum(axis=0) / (2 * 4.0**2))
VOTING_CELLS = 1.5  # The cells within this distance of the best one vote on the box.
# Expected IoUs. Below the first, a second place is tried; below the other, the head sees nothing.
SURE_FIT, NO_FIT = 0.55, 0.2
SAME_PLACE = 0.55  # IoU.
CENTRE_SHARE = 0.7  # The head's say in the centre, where the filter agrees with it.
SMALLEST_SIDE = 6
# The first box's say in the aspect ratio. Without it, limbs and neighbours widen the box by steps.
ASPECT_PRIOR = 0.25
LENIENCE = 0.1  # The fit may exceed the similarity to the first view by this much.
# A fit above the first value, at the second's IoU with the filter's box, stands for so many more
# frames. It ends sooner if the response falls to this share, or the target leaves its place.
CONFIRMING_FIT, CONFIRMING_IOU, SPARED_FRAMES, SPARED_RESPONSE = 0.5, 0.8, 2, 0.8


@dataclass(frozen=True)
class BoxHeadSettings(Settings):
    learn_above: float = setting(0.4, "Expected IoU of the fitted box needed to learn.", 0, 1)


class BoxHead:
    """Its template is the first view alone, so it does not drift with the filter."""

    def __init__(self, settings: BoxHeadSettings, size_gain: float) -> None:
        self._settings, self._size_gain = settings, size_gain

    def init(self, frame: Frame, box: Box) -> None:
        self._template, self._first_view = template_of(frame, box), embed(frame, [box])[0]
        self._aspect = box.w / box.h
        self._last, self._spared = TrackerResult(box, TrackState.TRACKING, 0), 0

    def refine(
        self, frame: Frame, found: TrackerResult, expected: Box, *, may_rest: bool
    ) -> TrackerResult:
        """The filter's result, with the fitted box and the state that the two agree on."""
        last = self._last
        is_steady = found.state.update and found.response > SPARED_RESPONSE * last.response
        if may_rest and self._spared and is_steady and found.box.iou(last.box) > SAME_PLACE:
            self._spared -= 1
            return replace(found, deformation=last.deformation)
        self._last = result = self._fitted(frame, found, expected)
        is_sure = result.state.update and (result.deformation or 0) > CONFIRMING_FIT
        self._spared = SPARED_FRAMES * (is_sure and result.box.iou(found.box) > CONFIRMING_IOU)
        return result

    def _fitted(self, frame: Frame, found: TrackerResult, expected: Box) -> TrackerResult:
        box, fit = fit_box(frame, found.box, self._template)
        if fit < SURE_FIT and found.box.iou(expected) < SAME_PLACE:
            other = fit_box(frame, expected, self._template)
            box, fit = other if other[1] > fit else (box, fit)
        if not found.state.update:
            # The head matches shape only. If the filter's response is weak, the appearance must
            # agree too.
            fit = min(fit, float((embed(frame, [box])[0] * self._first_view).sum()) + LENIENCE)
        is_fit = fit >= self._settings.learn_above
        if found.state.update and not is_fit:
            box = found.box.blended(box, fit * (box.iou(found.box) > 0.4))
            return TrackerResult(box, TrackState.OCCLUDED, found.response, fit, is_deformed=True)
        if fit < NO_FIT and not found.state.flag:
            return TrackerResult(expected, TrackState.LOST, found.response, fit)
        agree = found.state.update and box.iou(found.box) > SAME_PLACE
        centre = found.box.blended(box, CENTRE_SHARE if agree else 1).centre
        widening = (self._aspect * box.h / box.w) ** ASPECT_PRIOR
        box = box._replace(w=box.w * min(widening, 1), h=box.h / max(widening, 1))
        sides = np.clip(expected.blended(box, self._size_gain * fit)[2:], SMALLEST_SIDE, None)
        box = Box.around(*centre, *np.minimum(sides, np.maximum(frame.size, expected[2:])))
        state = TrackState.TRACKING if is_fit else TrackState.OCCLUDED
        return TrackerResult(box, state, found.response, fit, is_deformed=not is_fit)


@cache
def _network() -> OnnxSession:
    return OnnxSession(Path(__file__).with_suffix(".onnx"), 1)


def template_of(frame: Frame, box: Box) -> np.ndarray:
    return _network()(_crop(frame, box), NO_TEMPLATE)[1]


def fit_box(frame: Frame, box: Box, template: np.ndarray) -> tuple[Box, float]:
    """The template's target near this box, and the IoU that the network expects it to have."""
    maps = _network()(_crop(frame, box), template)[0].reshape(5, -1)
    scores = expit(maps[0])
    best = (scores * PRIOR).argmax()
    weights = scores**2 * (((PLACES - PLACES[:, best, None]) ** 2).sum(axis=0) < VOTING_CELLS**2)
    maps[1:3] += PLACES
    dx, dy, wider, taller = (maps[1:] * weights).sum(axis=1) / (weights.sum() + 1e-30)
    cell = SEARCH_CONTEXT / SEARCH_CELLS
    centre = box.shifted(dx * cell * box.w, dy * cell * box.h).centre
    fitted = Box.around(*centre, box.w * math.exp(wider / 2), box.h * math.exp(taller / 2))
    return fitted, float(scores[best])


def _crop(frame: Frame, box: Box) -> np.ndarray:
    return frame.patch(box.grown(SEARCH_CONTEXT), (SEARCH_SIDE, SEARCH_SIDE))[None]
