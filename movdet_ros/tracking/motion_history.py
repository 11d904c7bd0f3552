"""A track's estimates through the buffered frames, so that a late measurement counts in its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from movdet_ros.tracking.kalman import AGILE, STEADY, Estimate
from movdet_ros.tracking.measurement import Measurement, Source
from movdet_ros.tracking.timeline import BufferedFrame


class Step(NamedTuple):
    """`clear` goes on from clear views alone. Scenery or a neighbour that hides a part of the
    target drags `estimate` off, and then the target reappears where `clear` expects it."""

    estimate: Estimate
    clear: Estimate

    def predicted(self, to: BufferedFrame) -> Step:
        return Step(
            self.estimate.predicted(to.elapsed, to.camera, AGILE),
            self.clear.predicted(to.elapsed, to.camera, STEADY),
        )

    def corrected(self, measurement: Measurement, size: tuple[int, int]) -> Step:
        def one(estimate: Estimate) -> Estimate:
            box, velocity = measurement.box, measurement.detection.velocity
            if measurement.source is not Source.FILTER:
                estimate, box = estimate.completed(box, size)
            return estimate.updated(box, measurement.error).with_velocity(velocity)

        return Step(one(self.estimate), one(self.clear) if measurement.is_clear else self.clear)


class MotionHistory:
    """Each list of `frames` runs from that of the measurement to the newest."""

    def __init__(self, frames: Sequence[BufferedFrame], first: Measurement) -> None:
        start = Estimate.at(first.box, first.error, first.detection.velocity)
        self.steps = {frames[0].seconds: Step(start, start)}
        self._measurements: dict[float, list[Measurement]] = {}
        self._replay(frames)

    def predict(self, to: BufferedFrame, keep_from: float) -> None:
        self.now: Step = self.now.predicted(to)
        self.steps[to.seconds] = self.now
        while (oldest := next(iter(self.steps))) < keep_from:
            del self.steps[oldest]
            self._measurements.pop(oldest, None)

    def correct(self, frames: Sequence[BufferedFrame], measurement: Measurement) -> None:
        seconds, size = frames[0].seconds, frames[0].frame.size
        self.steps[seconds] = self.steps[seconds].corrected(measurement, size)
        self._measurements.setdefault(seconds, []).append(measurement)
        self._replay(frames)

    def replace(self, frames: Sequence[BufferedFrame], estimate: Estimate) -> None:
        self.steps[frames[0].seconds] = Step(estimate, estimate)
        self._replay(frames)

    def _replay(self, frames: Sequence[BufferedFrame]) -> None:
        self.now = self.steps[frames[0].seconds]
        for frame in frames[1:]:
            self.now = self.now.predicted(frame)
            for measurement in self._measurements.get(frame.seconds, ()):
                self.now = self.now.corrected(measurement, frame.frame.size)
            self.steps[frame.seconds] = self.now
