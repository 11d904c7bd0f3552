"""Detections that belong to no track yet, and the evidence that turns them into one."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.motion.camera_motion import carried
from movdet_ros.tracking.association import assign, closeness
from movdet_ros.tracking.manager_settings import ManagerSettings

FEWEST_HITS, LEAST_HIT_SHARE = 3, 0.6
LEAST_CLOSENESS = 0.25
LEAST_STRAIGHTNESS = 0.35
LEAST_TRAVEL = 0.004  # Of the frame's size.
DOUBTFUL_SCORE = 0.5
LONGEST_GAP = 0.15
LONGEST_WAIT = 3.0


@dataclass
class Candidate:
    """`origin` is where it was first seen, kept in step with the camera."""

    box: Box
    score: float
    origin: Box
    first_seen: float
    last_seen: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    path: float = 0.0
    hits: int = 1
    rounds: int = 1
    missed: int = 0

    def expected(self, seconds: float) -> Box:
        return self.box.shifted(*self.velocity * (seconds - self.last_seen))

    def see(self, detection: Detection, seconds: float) -> None:
        self.path += math.dist(detection.box.centre, self.box.centre)
        self.box, self.score, self.last_seen = *detection, seconds
        self.velocity = np.subtract(self.box.centre, self.origin.centre) / (
            seconds - self.first_seen
        )
        self.hits, self.missed = self.hits + 1, 0

    @property
    def travel(self) -> float:
        return math.dist(self.box.centre, self.origin.centre)

    def is_alive(self, seconds: float, settings: ManagerSettings) -> bool:
        gone = self.missed > 1 and seconds - self.last_seen > LONGEST_GAP
        stale = seconds - self.first_seen > settings.confirm_time + LONGEST_WAIT
        return not (gone or stale)

    def is_proven(self, frame_side: float, settings: ManagerSettings) -> bool:
        """Seen often and long enough, and going somewhere. Ripples and leaves go nowhere."""
        patience = settings.confirm_time * (1 if self.score > DOUBTFUL_SCORE else 2)
        if self.missed or self.last_seen - self.first_seen < patience - 1e-6:
            return False
        if settings.confirm_time and self.hits < max(FEWEST_HITS, LEAST_HIT_SHARE * self.rounds):
            return False
        if not settings.confirm_travel:
            return True
        needed = max(settings.confirm_travel * self.box.side, LEAST_TRAVEL * frame_side)
        return self.travel >= max(needed, min(LEAST_STRAIGHTNESS * self.path, 4 * needed))


class Candidates:
    def __init__(self) -> None:
        self._waiting: list[Candidate] = []

    def observe(
        self,
        detections: list[Detection],
        seconds: float,
        camera: np.ndarray,
        frame_side: float,
        settings: ManagerSettings,
    ) -> list[Candidate]:
        """Returns those now confirmed, best first. `camera` is the motion since the last call."""
        for candidate in self._waiting:
            candidate.box, candidate.origin = (
                carried(b, camera) for b in (candidate.box, candidate.origin)
            )
            candidate.rounds, candidate.missed = candidate.rounds + 1, candidate.missed + 1
        expected = [candidate.expected(seconds) for candidate in self._waiting]
        pairs = assign(closeness(expected, [d.box for d in detections]), LEAST_CLOSENESS)
        for index, found in pairs.items():
            self._waiting[index].see(detections[found], seconds)
        self._waiting = [c for c in self._waiting if c.is_alive(seconds, settings)] + [
            Candidate(box, score, box, seconds, seconds)
            for index, (box, score) in enumerate(detections)
            if index not in pairs.values()
        ]
        confirmed = [c for c in self._waiting if c.is_proven(frame_side, settings)]
        self._waiting = [c for c in self._waiting if not any(c is other for other in confirmed)]
        return sorted(confirmed, key=lambda candidate: -candidate.score)
