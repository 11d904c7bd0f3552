"""Opens a video, an image folder, a camera, a bag or the built-in scene."""

from __future__ import annotations

import itertools
import logging
import os
import re
import time
from collections.abc import Generator, Sequence
from pathlib import Path

import cv2

from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import check_size
from movdet_ros.media.decoding import ImageDecoder
from movdet_ros.media.footage import Footage, Shot, stamp_at
from movdet_ros.media.scene import Scene

LOG = logging.getLogger(__name__)
SCENE = "scene"
DEFAULT_RATE = 30.0
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg"}


def open_source(source: str, topic: str = "", rate: float = 0.0) -> Footage:
    """`topic` picks a bag's image topic. `rate` replaces a video's or a folder's frame rate."""
    path = Path(source).expanduser()
    if source == SCENE:
        return Scene().footage()
    if (source.isdecimal() and not path.exists()) or path.is_char_device():
        return open_camera(source)
    if not source or not path.exists():
        raise InputError(f"{source!r} does not exist")
    if path.suffix.lower() in (".mcap", ".db3") or (path / "metadata.yaml").is_file():
        from movdet_ros.media.bags import open_bag

        return open_bag(path, topic)
    if path.is_dir():
        if not (images := images_in(path)):
            raise InputError(f"{path} holds no images, and no bag (metadata.yaml)")
        return open_images(images, rate)
    return open_video(path, rate)


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """In the order that people mean: 2 comes before 10. Hidden files are left out."""

    def order(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.stem.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    found = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != "."]
    return sorted(sorted(found), key=order)


def images_in(folder: Path) -> list[Path]:
    return files_in(folder, IMAGE_SUFFIXES)


def open_images(paths: Sequence[Path], rate: float = 0.0) -> Footage:
    rate = rate or DEFAULT_RATE

    def shots() -> Generator[Shot, None, None]:
        decoder = ImageDecoder()
        for number, path in enumerate(paths, 1):
            try:
                image = decoder.unpack(path.read_bytes())
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            yield Shot(number, image, stamp_at(number, rate))

    return Footage(shots, rate, len(paths))


def open_video(path: Path, rate: float = 0.0) -> Footage:
    probe = _capture(str(path.resolve()), cv2.CAP_FFMPEG, f"{path} is not a readable video")
    own_rate, count = probe.get(cv2.CAP_PROP_FPS), int(probe.get(cv2.CAP_PROP_FRAME_COUNT))
    probe.release()
    rate = rate or (own_rate if 0 < own_rate < 1000 else DEFAULT_RATE)

    def shots() -> Generator[Shot, None, None]:
        capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        try:
            for number in itertools.count(1):
                read, image = capture.read()
                if not read:
                    break
                yield Shot(number, image, stamp_at(number, rate))
            # The count in a file's header is an estimate, so a small shortfall means nothing.
            if number < 0.9 * count - 2:
                LOG.warning(
                    "%s gave %d of its %d frames: is it cut short?", path, number - 1, count
                )
        finally:
            capture.release()

    return Footage(shots, rate, max(count, 0))


def open_camera(name: str) -> Footage:
    device = int(name) if name.isdecimal() else name
    problem = f"camera {name} cannot be opened or gives no frames"
    probe = _capture(device, cv2.CAP_ANY, problem)
    rate = probe.get(cv2.CAP_PROP_FPS)
    probe.release()

    def shots() -> Generator[Shot, None, None]:
        capture = _capture(device, cv2.CAP_ANY, problem)
        try:
            for number in itertools.count(1):
                read, image = capture.read()
                if not read:
                    raise InputError(f"camera {name} stopped giving frames")
                yield Shot(number, image, time.time_ns())
        finally:
            capture.release()

    return Footage(shots, rate if rate > 0 else DEFAULT_RATE, None, has_clock=True)


def silence_video_backends() -> None:
    """FFmpeg and OpenCV print their own lines beside our error. Call before opening anything."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)


def _capture(source: str | int, backend: int, problem: str) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(source, backend)
    if not (capture.isOpened() and capture.grab()):
        raise InputError(problem)
    check_size(
        *(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    )
    return capture
