"""The usual OpenCV answer to this task: MOG2, morphology, and linking by overlap."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from movdet_ros.core.boxes import Box, overlaps
from movdet_ros.core.reports import TrackId
from movdet_ros.evaluation.mot_sequences import Labelled
from movdet_ros.evaluation.tracking_peers import OpenCvTracker
from movdet_ros.tracking.association import assign

SMALLEST_SHARE = 0.001
LINK_OVERLAP = 0.2
HITS_TO_CONFIRM, MISSES_TO_END = 3, 5


@dataclass
class Link:
    number: int
    box: Box
    hits: int = 1
    misses: int = 0


class Mog2Chain:
    def __init__(self) -> None:
        self._model = cv2.createBackgroundSubtractorMOG2()
        self._links: list[Link] = []
        self._numbers = itertools.count(1)

    def detect(self, image: np.ndarray) -> list[Box]:
        mask = (self._model.apply(image) == 255).view(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        return [Box(*map(float, row[:4])) for row in stats if row[4] >= SMALLEST_SHARE * mask.size]

    def process(self, image: np.ndarray) -> Labelled:
        boxes = self.detect(image)
        pairs = assign(overlaps([link.box for link in self._links], boxes), LINK_OVERLAP)
        for index, link in enumerate(self._links):
            link.misses += 1
            if index in pairs:
                link.box, link.hits, link.misses = boxes[pairs[index]], link.hits + 1, 0
        self._links = [link for link in self._links if link.misses < MISSES_TO_END]
        self._links += [
            Link(next(self._numbers), box) for i, box in enumerate(boxes) if i not in pairs.values()
        ]
        return [
            (link.number, link.box)
            for link in self._links
            if link.hits >= HITS_TO_CONFIRM and not link.misses
        ]


class CsrtPerTarget:
    """The cost of doing our job with OpenCV: MOG2, and one CSRT for each annotated target."""

    def __init__(self) -> None:
        self._chain = Mog2Chain()
        self._trackers: dict[TrackId, OpenCvTracker] = {}

    def process(self, image: np.ndarray, truth: Labelled) -> None:
        self._chain.detect(image)
        known, self._trackers = self._trackers, {}
        for number, box in truth:
            if number in known:
                self._trackers[number] = known[number]
                known[number].update(image)
            else:
                self._trackers[number] = OpenCvTracker("opencv-csrt")
                self._trackers[number].init(image, box)
