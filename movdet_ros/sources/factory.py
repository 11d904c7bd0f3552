"""Opens a video, a stream, an image folder, a camera, a bag or the built-in scene."""

from __future__ import annotations

import itertools
import os
import re
import time
from collections.abc import Generator, Sequence
from pathlib import Path

import cv2

from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import DEFAULT_RATE, Footage, RecordedFrame, stamp_at
from movdet_ros.core.frame import check_size
from movdet_ros.sources.decoding import ImageDecoder
from movdet_ros.sources.settings import SourceSettings
from movdet_ros.sources.video import is_url, open_stream, open_video

SCENE, SCANNED_SCENE = "scene", "scene-scan"
DEFAULTS = SourceSettings()
BAG_SUFFIXES = {".mcap", ".db3", ".bag", ".zstd", ".active"}
BAG_FILE = re.compile(r"\.(mcap|db3|bag)(\.zstd|\.active)?$", re.IGNORECASE)
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {
    *(".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".asf", ".flv", ".ogv", ".3gp", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"),
}


def open_source(source: str, settings: SourceSettings = DEFAULTS, start: float = 0.0) -> Footage:
    """Frames before `start` seconds may be left out, where that saves time."""
    # Each kind of source needs libraries that the others need not wait for.
    if source in (SCENE, SCANNED_SCENE):
        from movdet_ros.simulation.scene import Scene

        return Scene(has_scanner=source == SCANNED_SCENE).footage()
    if is_url(source):
        return open_stream(source)
    path = Path(source).expanduser()
    if (source.isdecimal() and not path.exists()) or path.is_char_device():
        return open_camera(source)
    if not source or not path.exists():
        raise InputError(f"{source!r} does not exist")
    if files := bag_files(path):
        from movdet_ros.sources.bags import open_bag

        return open_bag(path, files, settings)
    if path.is_dir():
        if not (images := images_in(path)):
            raise InputError(f"{path} holds no video, no images and no bag")
        return open_images(images, settings.frame_rate, start)
    return open_video(path, settings.frame_rate, start)


def bag_files(path: Path) -> list[Path]:
    """A folder of pictures may hold a bag as well, but a bag's folder has its metadata."""
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path] if BAG_FILE.search(path.name) else []
    if images_in(folder) and not (folder / "metadata.yaml").exists():
        return []
    files = [file for file in files_in(folder, BAG_SUFFIXES) if BAG_FILE.search(file.name)]
    return [
        file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files)
    ]


def files_in(folder: Path, suffixes: set[str] | None = None) -> list[Path]:
    """In the order that people mean: 2 comes before 10. Hidden files are left out."""

    def order(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.stem.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    shown = (path for path in folder.iterdir() if path.name[0] != ".")
    found = [path for path in shown if suffixes is None or path.suffix.lower() in suffixes]
    return sorted(sorted(found), key=order)


def images_in(folder: Path) -> list[Path]:
    return files_in(folder, IMAGE_SUFFIXES)


def open_images(paths: Sequence[Path], rate: float = 0.0, start: float = 0.0) -> Footage:
    rate = rate or DEFAULT_RATE
    skipped = min(int(start * rate), len(paths) - 1)

    def shots() -> Generator[RecordedFrame, None, None]:
        decoder = ImageDecoder()
        for number, path in enumerate(paths[skipped:], skipped + 1):
            try:
                image = decoder.unpack(path.read_bytes())
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            yield RecordedFrame(number, image, stamp_at(number, rate))

    return Footage(shots, rate, len(paths))


def open_camera(name: str) -> Footage:
    device = int(name) if name.isdecimal() else name
    problem = f"camera {name} cannot be opened or gives no frames"
    probe = _capture(device, problem)
    rate = probe.get(cv2.CAP_PROP_FPS)
    probe.release()

    def shots() -> Generator[RecordedFrame, None, None]:
        capture = _capture(device, problem)
        try:
            for number in itertools.count(1):
                read, image = capture.read()
                if not read:
                    raise InputError(f"camera {name} stopped giving frames")
                yield RecordedFrame(number, image, time.time_ns())
        finally:
            capture.release()

    return Footage(shots, rate if rate > 0 else DEFAULT_RATE, None, has_clock=True)


def _capture(source: str | int, problem: str) -> cv2.VideoCapture:
    if "OPENCV_LOG_LEVEL" not in os.environ:
        # OpenCV would print its own lines beside our error.
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    capture = cv2.VideoCapture(source)
    if not (capture.isOpened() and capture.grab()):
        raise InputError(problem)
    check_size(
        *(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    )
    return capture
