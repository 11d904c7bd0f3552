"""Finds the recordings in a folder, and the files that make up each one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from movdet_ros.sources.factory import (
    BAG_FILE,
    SCANNED_SCENE,
    SCENE,
    VIDEO_SUFFIXES,
    bag_files,
    files_in,
    images_in,
)
from movdet_ros.sources.video import is_url

# rosbag2 splits into name_0, name_1 and so on, and ROS 1 puts the date before the number.
BAG_PART = re.compile(r"(.*?)_?(?:\d{4}(?:-\d\d){5})?_(\d+)")
# With fewer pictures than this for each recording beside them, they are previews and not frames.
LEAST_FRAMES = 5


def local_path(source: str) -> Path | None:
    """None for a URL, a camera, the built-in scene, or what does not exist."""
    if not source or source in (SCENE, SCANNED_SCENE) or is_url(source):
        return None
    path = Path(source).expanduser()
    return path if path.is_file() or path.is_dir() else None


def files_of(source: str) -> list[Path]:
    if (path := local_path(source)) is None:
        return []
    return bag_files(path) or (images_in(path) if path.is_dir() else [path])


def recordings_in(folder: Path, is_excluded: Callable[[Path], bool]) -> list[Path]:
    """The videos, bags and image folders at any depth; or `folder` itself, if it is one."""
    return list(_search(folder, is_excluded, set()))


def _search(folder: Path, is_excluded: Callable[[Path], bool], seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    try:
        entries, bags = files_in(folder), bag_files(folder)
    except OSError:
        # Opening it names the cause, and the others go on.
        yield folder
        return
    if bags and (folder / "metadata.yaml").exists():
        yield folder
        return
    found: list[Path] = []
    is_split = _are_one_bag(bags)
    for path in entries:
        if path.is_dir():
            if path.resolve() not in seen and not is_excluded(path):
                found += _search(path, is_excluded, seen)
        elif is_excluded(path):
            continue
        elif path.suffix.lower() in VIDEO_SUFFIXES or (
            not is_split and (path in bags or (not bags and BAG_FILE.search(path.name)))
        ):
            found.append(path)
    if len(images_in(folder)) > LEAST_FRAMES * len(found) or (len(bags) == 1 and found == bags):
        yield folder
    else:
        yield from [folder] * is_split + found


def _are_one_bag(files: list[Path]) -> bool:
    parts = [BAG_PART.fullmatch(BAG_FILE.sub("", file.name)) for file in files]
    named = [part for part in parts if part]
    numbers = {int(part[2]) for part in named}
    return len({part[1] for part in named}) == 1 and 0 in numbers and len(numbers) == len(files)
