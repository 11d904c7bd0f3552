"""What the detector is compared with: three classic methods, and a class-bound network."""

from __future__ import annotations

import os

import cv2
import numpy as np
import torch

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import MovdetError, WeightsError
from movdet_ros.detection.base import Detector
from movdet_ros.detection.paper.detector import MOVING_AREA

LONGEST_SIDE = 400
DETR, DETR_REVISION = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
DETR_SCORE = 0.5


def frame_difference(previous: np.ndarray, current: np.ndarray) -> Box | None:
    before, now = _small_grey(previous), _small_grey(current)
    return _strongest_blob(cv2.absdiff(before, now), current)


def aligned_difference(previous: np.ndarray, current: np.ndarray) -> Box | None:
    now = _small_grey(current)
    return _strongest_blob(cv2.absdiff(_aligned(_small_grey(previous), now), now), current)


def optical_flow(previous: np.ndarray, current: np.ndarray) -> Box | None:
    now = _small_grey(current)
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = solver.calc(now, _aligned(_small_grey(previous), now), None)  # type: ignore[call-overload]
    return _strongest_blob(np.linalg.norm(flow, axis=2), current)


def _small_grey(image: np.ndarray) -> np.ndarray:
    scale = min(LONGEST_SIDE / max(image.shape), 1)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _aligned(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """By a homography from tracked corners. What is new in view counts as unchanged."""
    ends = cv2.goodFeaturesToTrack(now, 260, 0.001, 12)
    if ends is None or len(ends) < 8:
        return before
    starts, found, _ = cv2.calcOpticalFlowPyrLK(now, before, ends, None, maxLevel=4)  # type: ignore[call-overload]
    kept = found.ravel() > 0
    homography = (
        cv2.findHomography(starts[kept], ends[kept], cv2.RANSAC, 1)[0] if kept.sum() >= 8 else None
    )
    if homography is None:
        return before
    return cv2.warpPerspective(
        before, homography, now.shape[::-1], now.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )


def _strongest_blob(change: np.ndarray, frame: np.ndarray) -> Box | None:
    smooth = cv2.GaussianBlur(change.astype(np.float32), (0, 0), 3)
    if not smooth.any():
        return None
    levels = cv2.convertScaleAbs(smooth, alpha=255 / float(smooth.max()))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1]
    )
    best = 1 + np.bincount(labels.ravel(), smooth.ravel())[1:].argmax()
    return Box(*stats[best, :4]).rescaled(
        frame.shape[1] / change.shape[1], frame.shape[0] / change.shape[0]
    )


class ClassBoundPeer:
    """Section 4.2: of DETR's boxes, the one that overlaps the paper's moving area most."""

    def __init__(self, paper: Detector) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        try:
            from transformers import AutoImageProcessor, DetrForObjectDetection
        except ImportError:
            raise MovdetError('--detr needs the optional extra: pip install ".[detr]"') from None
        self._paper = paper
        try:
            self._processor = AutoImageProcessor.from_pretrained(DETR, revision=DETR_REVISION)
            self._model = DetrForObjectDetection.from_pretrained(
                DETR, revision=DETR_REVISION, use_safetensors=True
            )
        except OSError as error:
            raise WeightsError(f"cannot fetch {DETR}: {str(error).splitlines()[0]}") from None

    @torch.inference_mode()
    def __call__(self, previous: np.ndarray, current: np.ndarray) -> Box | None:
        height, width = current.shape[:2]
        size = {"shortest_edge": 480, "longest_edge": 800}
        inputs = self._processor(
            images=cv2.cvtColor(current, cv2.COLOR_BGR2RGB), size=size, return_tensors="pt"
        )
        found = self._processor.post_process_object_detection(
            self._model(**inputs), DETR_SCORE, [(height, width)]
        )
        boxes = [
            Box(x, y, right - x, bottom - y) for x, y, right, bottom in found[0]["boxes"].tolist()
        ]
        moving = cv2.resize(
            self._paper.analyse_pair(previous, current).maps()[MOVING_AREA], (width, height)
        )

        def overlap(box: Box) -> float:
            shared = float(moving[box.pixels()].sum())
            return shared / max(box.area + float(moving.sum()) - shared, 1)

        return max(boxes, key=overlap, default=None)
