"""Writes H.264 in fragmented MP4, which browsers play even after the writer was killed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from movdet_ros.core.errors import OutputError
from movdet_ros.core.footage import DEFAULT_RATE

MAX_SIDE = 4096
TICK = Fraction(1, 90_000)
LONGEST_PAUSE = 5.0
FRAGMENTED = "frag_keyframe+empty_moov+default_base_moof"
LIVE_CONTAINER = {"movflags": FRAGMENTED, "frag_duration": "500000"}
LIVE_CODEC = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "g": "60"}
# With an index in front, a browser need not read the whole file before it plays.
INDEXED_CONTAINER = {"movflags": f"{FRAGMENTED}+global_sidx"}
COARSE_CRF = 33  # Beyond it, the fast presets leave trails of the boxes.
SIGNATURES, SIGNATURE_TICKS = 199, 9


class Quality(NamedTuple):
    """For a video that can wait for the encoder. A thorough one takes longer, and is smaller."""

    crf: float
    is_thorough: bool = False

    def options(self) -> dict[str, str]:
        preset, interval = ("veryfast", "300") if self.is_thorough else ("superfast", "60")
        preset = "medium" if self.crf > COARSE_CRF else preset
        # With B-frames, browsers disagree about the video's duration.
        fixed = {"bf": "0", "mbtree": "1", "rc-lookahead": "10"}
        # Adaptive quantisation would take bits from sharp edges, and so from the labels.
        fixed["aq-mode"] = "0"
        return fixed | {"preset": preset, "g": interval, "crf": f"{self.crf:.1f}"}


def _has_trailer(path: Path) -> bool:
    """FFmpeg reports no failed write while it adds the index. A whole file ends in an mfro box."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 12, 0))
        return file.read(4) == b"mfro"


class VideoWriter:
    """The first frame sets the size. Frames keep their own times, but for jumps and long pauses."""

    def __init__(
        self, path: Path, rate: float = DEFAULT_RATE, quality: Quality | None = None
    ) -> None:
        """Without a `quality`, each frame is written at once and at the least cost."""
        self.path, self._rate, self._quality = path, rate, quality
        self.duration = 0.0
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
            self._encode(av.VideoFrame.from_ndarray(planes, "yuv420p"))
        return self._shown

    def copy(self, frame: Any) -> None:
        """Takes a decoded frame of a video that this class wrote, at its own time."""
        self._shown, frame.pict_type = frame.time, 0
        with self._writing():
            if self._container is None:
                self._open((frame.height, frame.width))
            self._encode(frame)

    def close(self, signature: int = 0) -> None:
        """The last frame lasts up to 20 ms longer, by the `signature`. A page that has no server
        can read nothing of a video but its size and duration, and knows its own by this."""
        container, self._container = self._container, None
        if container is None:
            return
        with self._writing(), container:
            packets = self._stream.encode()
            for last in packets[-1:]:
                shown = round(min(1 / self._rate, LONGEST_PAUSE) / TICK)
                last.duration = shown + signature % SIGNATURES * SIGNATURE_TICKS
                self.duration = float((last.pts + last.duration) * TICK)
            container.mux(packets)
        if self._quality and not _has_trailer(self.path):
            raise OutputError(f"cannot write {self.path.name} to its end; is the disk full?")

    def _encode(self, frame: Any) -> None:
        frame.pts, frame.time_base = round(self._shown / TICK), TICK
        self._container.mux(self._stream.encode(frame))

    def _open(self, shape: tuple[int, ...]) -> None:
        scale = min(MAX_SIDE / max(shape), 1)
        self._size = max(int(shape[1] * scale) // 2, 1) * 2, max(int(shape[0] * scale) // 2, 1) * 2
        layout = (INDEXED_CONTAINER if self._quality else LIVE_CONTAINER) | {"flush_packets": "1"}
        codec = (self._quality.options() if self._quality else LIVE_CODEC) | {"threads": "1"}
        self._container = av.open(
            f"file:{self.path.resolve()}", "w", "mp4", container_options=layout
        )
        rate = Fraction(min(max(self._rate, 0.1), 240)).limit_denominator(1001)
        self._stream = stream = self._container.add_stream("libx264", rate, codec)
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
