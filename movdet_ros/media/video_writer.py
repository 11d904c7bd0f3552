"""Writes an annotated video."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from movdet_ros.core.errors import InputError

RATE_FROM_FRAMES = 5
MAX_SIDE = 4096


class VideoWriter:
    """The first frame sets the size. Without a `rate`, the first few frames' times set that."""

    def __init__(self, path: Path, rate: float | None = None) -> None:
        self.path, self._rate = path, rate
        self._waiting: list[tuple[np.ndarray, float]] = []
        self._writer: cv2.VideoWriter | None = None

    def add(self, picture: np.ndarray, seconds: float) -> None:
        self._waiting.append((picture, seconds))
        if self._rate or len(self._waiting) == RATE_FROM_FRAMES:
            self._flush()

    def close(self) -> None:
        if self._waiting:
            self._flush()
        if self._writer:
            self._writer.release()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if self._writer is None:
            gaps = np.diff([seconds for _, seconds in waiting])
            self._rate = self._rate or (
                1 / float(np.median(gaps[gaps > 0])) if any(gaps > 0) else 30
            )
            self._writer = self._open(waiting[0][0].shape, round(min(max(self._rate, 0.1), 240), 2))
        for picture, _ in waiting:
            fits = picture.shape[1::-1] == self._size
            self._writer.write(picture if fits else cv2.resize(picture, self._size))

    def _open(self, shape: tuple[int, ...], rate: float) -> cv2.VideoWriter:
        scale = min(MAX_SIDE / max(shape), 1)
        self._size = int(shape[1] * scale) // 2 * 2, int(shape[0] * scale) // 2 * 2
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(self.path.resolve()), cv2.CAP_FFMPEG, codec, rate, self._size)
        if not writer.isOpened():
            raise InputError(f"cannot write a video to {self.path}")
        return writer
