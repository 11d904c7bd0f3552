"""Writes H.264 in fragmented MP4, which browsers play even after the writer was killed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from movdet_ros.core.errors import OutputError
from movdet_ros.core.footage import DEFAULT_RATE

MAX_SIDE = 4096
TICK = Fraction(1, 90_000)
LONGEST_PAUSE = 5.0
CONTAINER = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
CODEC = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "g": "60", "threads": "1"}


class VideoWriter:
    """The first frame sets the size. Frames keep their own times, but for jumps and long pauses."""

    def __init__(self, path: Path, rate: float = DEFAULT_RATE) -> None:
        self.path, self._rate = path, rate
        self._container: Any = None
        self._last: float | None = None
        self._shown = 0.0

    def add(self, picture: np.ndarray, seconds: float) -> float:
        """Returns the time at which the video shows the picture."""
        if self._last is not None:
            step = seconds - self._last
            self._shown += min(step, LONGEST_PAUSE) if step > 1e-4 else 1 / self._rate
        self._last = seconds
        with self._writing():
            if self._container is None:
                self._open(picture.shape)
            if picture.shape[1::-1] != self._size:
                picture = cv2.resize(picture, self._size)
            planes: Any = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = round(self._shown / TICK), TICK
            self._container.mux(self._stream.encode(frame))
        return self._shown

    def close(self) -> None:
        container, self._container = self._container, None
        if container is not None:
            with self._writing(), container:
                container.mux(self._stream.encode())

    def _open(self, shape: tuple[int, ...]) -> None:
        scale = min(MAX_SIDE / max(shape), 1)
        self._size = max(int(shape[1] * scale) // 2, 1) * 2, max(int(shape[0] * scale) // 2, 1) * 2
        self._container = av.open(
            f"file:{self.path.resolve()}", "w", "mp4", container_options=dict(CONTAINER)
        )
        rate = Fraction(min(max(self._rate, 0.1), 240)).limit_denominator(1001)
        self._stream = stream = self._container.add_stream("libx264", rate, dict(CODEC))
        stream.width, stream.height = self._size
        stream.pix_fmt, stream.time_base, stream.codec_context.time_base = "yuv420p", TICK, TICK
        # OpenCV converts by BT.601, which players assume only of small videos.
        stream.codec_context.colorspace = 6

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OutputError(f"cannot write {self.path.name}: {error.strerror}") from None
