"""YOLOX (Ge et al., 2021), from an ONNX file that the user names: a peer, and a class detector."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.errors import InputError
from movdet_ros.networks.onnx_session import processor_session

STRIDES, PADDING = (8, 16, 32), 114
LEAST_SCORE, SAME_OBJECT = 0.35, 0.45
# Those of COCO's classes that move by themselves.
CLASSES = dict(enumerate(("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train")))
CLASSES |= {7: "truck", 8: "boat", 14: "bird", 15: "cat", 16: "dog", 17: "horse", 18: "sheep"}
CLASSES |= {19: "cow", 20: "elephant", 21: "bear", 22: "zebra", 23: "giraffe"}


class Yolox:
    """It runs with ONNX Runtime's default threads, as its users would run it."""

    def __init__(self, path: Path) -> None:
        try:
            self._session = processor_session(path)
            (self._input,), (output,) = self._session.get_inputs(), self._session.get_outputs()
            self._height, self._width = map(int, self._input.shape[2:])
        except Exception:  # ONNX Runtime's errors have no common class.
            raise InputError(f"{path} is not an ONNX model with one image as its input") from None
        self._cells = np.array(
            [
                (col, row, stride)
                for stride in STRIDES
                for row in range(self._height // stride)
                for col in range(self._width // stride)
            ]
        )
        if output.shape[1:] != [len(self._cells), 85]:
            raise InputError(f"{path} is not YOLOX for COCO: its output is {output.shape}")

    def __call__(self, frame: np.ndarray) -> list[Detection]:
        scale = min(self._height / frame.shape[0], self._width / frame.shape[1])
        small = cv2.resize(frame, None, fx=scale, fy=scale)
        blob = np.full((1, 3, self._height, self._width), PADDING, np.float32)
        blob[0, :, : len(small), : small.shape[1]] = small.transpose(2, 0, 1)
        rows = self._session.run(None, {self._input.name: blob})[0][0]
        is_object = rows[:, 4] > LEAST_SCORE
        rows, cells = rows[is_object], self._cells[is_object]
        scores, classes = rows[:, 4] * rows[:, 5:].max(axis=1), rows[:, 5:].argmax(axis=1)
        sides = np.exp(rows[:, 2:4]) * cells[:, 2:] / scale
        corners = (rows[:, :2] + cells[:, :2]) * cells[:, 2:] / scale - sides / 2
        boxes = np.hstack([corners, sides]).tolist()
        return [
            Detection(Box(*boxes[n]), float(scores[n]), CLASSES[classes[n]])
            for n in cv2.dnn.NMSBoxes(boxes, scores.tolist(), LEAST_SCORE, SAME_OBJECT)
            if classes[n] in CLASSES
        ]
