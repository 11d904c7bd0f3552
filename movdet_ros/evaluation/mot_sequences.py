"""Finds many-target sequences in MOTChallenge folders, and clips in which nothing moves."""

from __future__ import annotations

import configparser
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import Footage
from movdet_ros.core.reports import TrackId
from movdet_ros.evaluation.annotations import Row, box_of, read_rows
from movdet_ros.evaluation.sequences import footage_in
from movdet_ros.sources.factory import VIDEO_SUFFIXES, files_in
from movdet_ros.sources.text_files import read_text
from movdet_ros.sources.video import open_video

NO_IDENTITY = -1
Labelled = list[tuple[TrackId, Box]]


@dataclass(frozen=True)
class MotSequence:
    """Boxes by frame number. Those in `ignored` are neither hits nor misses."""

    name: str
    footage: Footage
    truth: dict[int, Labelled] = field(default_factory=dict)
    ignored: dict[int, list[Box]] = field(default_factory=dict)
    last_row: Row | None = None
    folder: Path | None = None

    @property
    def has_identities(self) -> bool:
        numbers = {number for boxes in self.truth.values() for number, _ in boxes}
        return bool(numbers) and NO_IDENTITY not in numbers

    def check_length(self, frames: int) -> None:
        if self.last_row and (number := self.last_row.numbers(0, 1)[0]) > frames:
            raise self.last_row.error(
                f"frame {number:g} is annotated, but there are {frames} frames"
            )


def find_mot_sequences(root: Path, rate: float = 0.0) -> list[MotSequence]:
    """A `rate` other than 0 replaces the sequences' own."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    files = sorted(
        path for depth in range(4) for path in root.glob("*/" * depth + "[gG][tT].[tT][xX][tT]")
    )
    if not files:
        raise InputError(
            f"no gt.txt or gt/gt.txt in or below {root}; for clips without movers, use --still"
        )
    return [_load(path, rate) for path in files]


def find_still_clips(root: Path, rate: float = 0.0) -> list[MotSequence]:
    """`root` is a video, a clip's folder, or a folder of those."""
    if root.is_file():
        return [MotSequence(root.stem, open_video(root, rate))]
    if not root.is_dir():
        raise InputError(f"{root} does not exist")
    if len(videos := files_in(root, VIDEO_SUFFIXES)) > 1:
        return [MotSequence(video.stem, open_video(video, rate)) for video in videos]
    folders = sorted(path for path in root.iterdir() if path.is_dir() and path.name[0] != ".")
    folders = [root] if videos or not folders or (root / "img1").is_dir() else folders
    return [
        MotSequence(
            folder.resolve().name, footage_in(folder, rate=rate or _rate(folder)), folder=folder
        )
        for folder in folders
    ]


def _load(path: Path, rate: float) -> MotSequence:
    folder = path.parent.parent if path.parent.name == "gt" else path.parent
    truth: dict[int, Labelled] = defaultdict(list)
    ignored: dict[int, list[Box]] = defaultdict(list)
    seen, last, last_frame = set(), None, 0.0
    for row in read_rows(path):
        values = row.numbers(0, 7)
        if len(values) < 6 or not (
            values[0] >= 1 and values[0].is_integer() and values[1].is_integer()
        ):
            raise row.error("expected frame (from 1), id, x, y, w, h")
        frame, number, box = int(values[0]), int(values[1]), box_of(row, values[2:6], origin=1)
        if frame > last_frame:
            last, last_frame = row, frame
        if box and values[6:] == [0]:
            ignored[frame].append(box)
        elif box:
            if (frame, number) in seen and number != NO_IDENTITY:
                raise row.error(f"id {number} appears twice in frame {frame}")
            seen.add((frame, number))
            truth[frame].append((number, box))
    if not truth:
        raise InputError(
            f"{path}, line 1: the file holds no box; for clips without movers, use --still"
        )
    return MotSequence(
        folder.resolve().name,
        footage_in(folder, rate=rate or _rate(folder)),
        dict(truth),
        dict(ignored),
        last,
        folder,
    )


def _rate(folder: Path) -> float:
    if not (path := folder / "seqinfo.ini").is_file():
        return 0.0
    info = configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(read_text(path))
        rate = info.getfloat("Sequence", "frameRate", fallback=0.0)
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None
    if not 0 <= rate <= 1000:
        raise InputError(f"{path}: frameRate must be 0 to 1000, not {rate:g}")
    return rate
