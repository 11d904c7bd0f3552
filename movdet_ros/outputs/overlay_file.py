"""A run's annotated video: whole or cut to the moments with movers, and no larger than allowed."""

from __future__ import annotations

import logging
import math
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from movdet_ros.core.errors import OutputError
from movdet_ros.core.reports import PipelineResult
from movdet_ros.outputs.drawing import Mark, Painter
from movdet_ros.outputs.files import free_name
from movdet_ros.outputs.video_writer import Quality, VideoWriter

LOG = logging.getLogger(__name__)
ALL, MOVERS, NONE = "all", "movers", "none"
AROUND_MOVERS = 1.0  # Seconds shown before and after.
MOST_HELD_BYTES = 200 << 20
USUAL_CRF, LEGIBLE_CRF, WORST_CRF = 26.0, 40.0, 51.0
CRF_PER_HALVING = 6.0


class OverlayChoice(NamedTuple):
    """With a `crf`, that quality holds whatever the size. `most_bytes` of 0 is no limit."""

    moments: str = ALL
    crf: float | None = None
    most_bytes: int = 0


class OverlayFacts(NamedTuple):
    """`cuts` are pairs of the recording's and the video's seconds, wherever the two part."""

    duration: float
    cuts: list[tuple[float, float]]


class Encoding(NamedTuple):
    crf: float
    size: int
    path: Path


class OverlayFile:
    def __init__(self, path: Path, painter: Painter, rate: float, choice: OverlayChoice) -> None:
        self._painter, self._rate, self._choice = painter, rate, choice
        self._video = VideoWriter(
            path, rate, Quality(USUAL_CRF if choice.crf is None else choice.crf)
        )
        self._cuts: list[tuple[float, float]] = []
        self._held: deque[tuple[np.ndarray, float]] = deque()
        self._mover_at, self._shown_at = -math.inf, 0.0
        self._left_out, self._has_gap = 0.0, False

    def add(self, image: np.ndarray, result: PipelineResult, seconds: float) -> None:
        if self._choice.moments == NONE:
            return
        held, marks = self._held, list(map(Mark.of, result.tracks))
        held.append((self._painter.paint(image, seconds, marks, result.counts), seconds))
        self._mover_at = seconds if marks else self._mover_at
        if self._choice.moments == ALL or seconds - self._mover_at <= AROUND_MOVERS:
            while held:
                self._show(*held.popleft())
        while held and (
            seconds - held[0][1] >= AROUND_MOVERS or len(held) * image.nbytes > MOST_HELD_BYTES
        ):
            held.popleft()
            self._has_gap = True

    def finish(self, signature: int, is_hurried: Callable[[], bool]) -> OverlayFacts | None:
        """None if there is no video."""
        if not self._cuts:
            return None
        self._video.close(signature)
        if self._choice.most_bytes and self._choice.crf is None:
            self._fit(self._choice.most_bytes, signature, is_hurried)
        return OverlayFacts(self._video.duration, self._cuts)

    def close(self) -> None:
        """An unfinished video is thrown away, and its error must not hide the one that ended it."""
        with suppress(OutputError):
            self._video.close()

    def _show(self, picture: np.ndarray, seconds: float) -> None:
        if self._has_gap:
            self._left_out += seconds - self._shown_at - 1 / self._rate
        self._shown_at, self._has_gap = seconds, False
        shown = self._video.add(picture, seconds - self._left_out)
        if not self._cuts or abs(seconds - shown - self._cuts[-1][0] + self._cuts[-1][1]) > 1e-4:
            self._cuts.append((seconds, shown))

    def _fit(self, limit: int, signature: int, is_hurried: Callable[[], bool]) -> None:
        """Encodes it again, coarser, while it is too large."""
        first = self._video.path
        best = finer = Encoding(USUAL_CRF, first.stat().st_size, first)
        while best.size > limit and best.crf < WORST_CRF:
            crf = min(best.crf + CRF_PER_HALVING * math.log2(best.size / limit) + 1, WORST_CRF)
            if not (coarser := self._encoded(crf, signature, is_hurried)):
                return
            finer, best = best, coarser
        if best != finer and best.size < limit / 2:
            # The size drops abruptly once noise is quantised away, so the first guess may be far
            # too coarse.
            share = math.log(finer.size / (0.8 * limit)) / math.log(finer.size / best.size)
            between = self._encoded(
                finer.crf + share * (best.crf - finer.crf), signature, is_hurried
            )
            best = between if between and between.size <= limit else best
        if best.crf > LEGIBLE_CRF:
            LOG.warning("to fit so small a source the overlay is coarse; --overlay-crf 26 is finer")
        best.path.replace(first)

    def _encoded(
        self, crf: float, signature: int, is_hurried: Callable[[], bool]
    ) -> Encoding | None:
        path = free_name(self._video.path)
        with (
            av.open(f"file:{self._video.path.resolve()}") as first,
            closing(VideoWriter(path, self._rate, Quality(crf, is_thorough=True))) as video,
        ):
            for frame in first.decode(video=0):
                if is_hurried():
                    return None
                video.copy(frame)
            video.close(signature)
        return Encoding(crf, path.stat().st_size, path)
