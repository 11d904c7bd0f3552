"""One target: a filter, and whichever gates and assist wrap it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from movdet_ros.core.boxes import Box, checked_box
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.core.state import TrackerResult, TrackState
from movdet_ros.tracking.visual.deformation_gate import DeformationGate
from movdet_ros.tracking.visual.filters.base import Filter, Match
from movdet_ros.tracking.visual.filters.box_head import BoxHead
from movdet_ros.tracking.visual.filters.cnn_windows import CnnFilter, Order
from movdet_ros.tracking.visual.motion_assist import MotionAssist
from movdet_ros.tracking.visual.occlusion_gate import OcclusionGate


class Tracker:
    """`init` once, then `update` per frame.

    A track manager calls `start`, `look` and `accept` instead. They put the learning off until
    `train`, or until the next look, so that the manager can do it when it would otherwise wait.
    """

    def __init__(
        self,
        appearance: Filter,
        gate: OcclusionGate | None = None,
        deformation: DeformationGate | None = None,
        assist: MotionAssist | None = None,
        box_head: BoxHead | None = None,
    ) -> None:
        self._box_head = box_head
        self._filter, self._gate = appearance, gate
        self._deformation, self._assist = deformation, assist
        self._learners = [part for part in (appearance, deformation, assist) if part]
        self._cnn_filter = appearance if isinstance(appearance, CnnFilter) else None
        self._size: tuple[int, int] | None = None
        self._pending: list[Callable[[], None]] = []

    def init(self, frame: np.ndarray | Frame, box: Iterable[float]) -> None:
        self.start(Frame.of(frame), box)
        self.train()

    def start(self, frame: Frame, box: Iterable[float]) -> None:
        self._box = checked_box(box, *frame.size)
        self._size = frame.size
        self._pending = [partial(part.init, frame, self._box) for part in self._learners]
        if self._box_head:
            self._pending.append(partial(self._box_head.init, frame, self._box))
        if self._gate:
            self._gate.reset()

    def update(self, frame: np.ndarray | Frame) -> TrackerResult:
        frame = Frame.of(frame)
        if self._size is None:
            raise InputError("call init(frame, box) before update(frame)")
        if frame.size != self._size:
            raise InputError(f"the frame's size changed from {self._size} to {frame.size}")
        result = self.look(frame, self._box, may_rest=True)
        self.accept(frame, result)
        self.train()
        return result

    @property
    def thresholds(self) -> tuple[float, float] | None:
        """The responses above which the gate now lets the filter learn, and follow."""
        return self._gate.thresholds() if self._gate else None

    def orders(self, expected: Box) -> list[Order]:
        """The CNN features that `look` will need first, for a manager that batches them."""
        self.train()
        return [self._cnn_filter.order(expected)] if self._cnn_filter else []

    def look(
        self,
        frame: Frame,
        expected: Box,
        *,
        widen: bool = True,
        refine: bool = True,
        may_rest: bool = False,
    ) -> TrackerResult:
        """Where the target is, searching around `expected`. Learns nothing.

        The box head `may_rest` while it only confirms the filter. A track manager does not let it,
        since hidden targets are then regained less often.
        """
        self.train()
        match = self._filter.locate(frame, expected)
        state = self._gate.judge(match.response) if self._gate else TrackState.TRACKING
        if self._gate and not state.flag and widen:
            afar = self._search_wider(frame, expected, self._gate)
            if afar and self._gate.believes_afar(afar.response):
                match, state = afar, self._gate.judge(afar.response)
        if not state.update:
            # A half-hidden target looks smaller than it is.
            match = replace(match, box=Box.around(*match.box.centre, expected.w, expected.h))
        result = TrackerResult(match.box if state.flag else expected, state, match.response)
        if self._box_head and refine:
            result = self._box_head.refine(frame, result, expected, may_rest=may_rest)
        if not result.state.flag:
            return result
        if self._deformation:
            measure = self._deformation.measure(frame, match)
            result = replace(result, deformation=measure)
            if not self._deformation.allows_learning(measure):
                result = replace(result, state=TrackState.OCCLUDED, is_deformed=True)
        box = result.box
        if self._assist:
            box = self._assist.refine(frame, box, self._filter.window(box))
        return replace(result, box=touching(box, frame))

    def accept(self, frame: Frame, result: TrackerResult) -> None:
        """Takes the result as true, and learns from it if its state says so."""
        self._box = result.box
        if self._gate:
            self._gate.record(result.response, result.state)
        if result.state.update:
            self._pending += [partial(part.learn, frame, result.box) for part in self._learners]
        elif self._deformation and result.is_deformed:
            self._pending.append(partial(self._deformation.hold_back))

    def train(self) -> None:
        while self._pending:
            self._pending.pop(0)()

    def warm_up(self) -> None:
        """Compiles and loads what the first frames would otherwise wait for. Forgets the target."""
        noise = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
        self.init(noise, (40, 40, 40, 40))
        self.update(noise)
        self._size = None

    def _search_wider(self, frame: Frame, box: Box, gate: OcclusionGate) -> Match | None:
        window = self._filter.window(box)
        places = [box.shifted(dx * window.w, dy * window.h) for dx, dy in gate.wider_search()]
        matches = [self._filter.locate(frame, p) for p in places if p.clipped(*frame.size).area]
        if not matches:
            return None
        # The window's taper weakens a match near its rim, so look once more from the centre.
        return self._filter.locate(frame, max(matches, key=lambda match: match.response).box)


def touching(box: Box, frame: Frame) -> Box:
    """Keeps the box's centre in the frame, since a filter outside it could never recover."""
    cx, cy = box.centre
    sides = min(max(box.w, 1), 4 * frame.width), min(max(box.h, 1), 4 * frame.height)
    return Box.around(min(max(cx, 0), frame.width), min(max(cy, 0), frame.height), *sides)
