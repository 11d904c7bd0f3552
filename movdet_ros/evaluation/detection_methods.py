"""The rows of a detection report: presets, peers, and the columns of the paper's Table 1."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.detection.base import Detector
from movdet_ros.detection.factory import build_detector
from movdet_ros.detection.paper.detector import Features, PaperDetector
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.evaluation import detection_peers as peers


class Column(NamedTuple):
    """One method of Table 1, with the AUC and P@30 that the paper reports on its own pairs."""

    features: str
    colour: bool
    location: bool
    optimise: bool
    auc: float
    precision: float


TABLE_1 = (
    Column("raw", False, False, False, 0.042, 0.098),
    Column("raw", True, True, True, 0.066, 0.122),
    Column("layer14", True, True, True, 0.457, 0.583),
    Column("layer3", True, True, True, 0.155, 0.296),
    Column("hog", True, True, True, 0.093, 0.173),
    Column("layer3+layer14", True, True, True, 0.167, 0.313),
    Column("layer3+layer14+hog", True, True, True, 0.169, 0.310),
    Column("layer14", False, False, True, 0.351, 0.422),
    Column("layer14", True, False, True, 0.442, 0.548),
    Column("layer14", False, True, True, 0.430, 0.553),
    Column("layer14", True, True, False, 0.172, 0.178),
)


class Method(NamedTuple):
    name: str
    best_box: Callable[[np.ndarray, np.ndarray], Box | None]
    is_preset: bool = False
    column: Column | None = None


def build_methods(
    settings: DetectorSettings, presets: list[str], *, ablation: bool, detr: bool
) -> list[Method]:
    chosen = dict.fromkeys(settings.changed({"preset": preset}) for preset in presets)
    methods = [
        Method(own.preset, partial(_best, build_detector(own)), is_preset=True) for own in chosen
    ]
    methods += [
        Method("frame difference", peers.frame_difference),
        Method("aligned difference", peers.aligned_difference),
        Method("optical flow", peers.optical_flow),
    ]
    if detr:
        methods.append(
            Method("DETR on the moving area", peers.ClassBoundPeer(PaperDetector(settings)))
        )
    if ablation:
        shared = SharedFeatures(settings)
        for number, column in enumerate(TABLE_1):
            switches = {f"paper.{name}": getattr(column, name) for name in Column._fields[:4]}
            detector = PaperDetector(settings.changed(switches))
            methods.append(
                Method(f"method {number}", partial(shared.best, detector), column=column)
            )
    return methods


def _best(detector: Detector, previous: np.ndarray, current: np.ndarray) -> Box | None:
    return next((found.box for found in detector.detect_pair(previous, current)), None)


class SharedFeatures:
    """Runs VGG16 once per frame for all eleven columns."""

    def __init__(self, settings: DetectorSettings) -> None:
        self._extractor = PaperDetector(
            settings.changed({"paper.features": "raw+hog+layer3+layer14"})
        )
        self._last: tuple[np.ndarray, np.ndarray, Features, Features] | None = None

    def best(
        self, detector: PaperDetector, previous: np.ndarray, current: np.ndarray
    ) -> Box | None:
        if self._last is None or self._last[0] is not previous or self._last[1] is not current:
            earlier, later = (
                self._extractor.features(Frame(image)) for image in (previous, current)
            )
            self._last = previous, current, earlier, later
        found = detector.locate(Frame(current), *self._last[2:]).detections
        return found[0].box if found else None
