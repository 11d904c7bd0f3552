"""Finds single-target sequences in OTB and VOT folders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import Footage
from movdet_ros.evaluation.annotations import BOX_COLUMNS, Row, box_of, read_rows
from movdet_ros.sources.factory import VIDEO_SUFFIXES, files_in, images_in, open_images
from movdet_ros.sources.text_files import read_text
from movdet_ros.sources.video import open_video

TRUTH_NAME = re.compile(r"groundtruth(?P<otb>_rect)?(\.(?P<target>\d+))?\.txt", re.I)
FRAME_FOLDERS = ("img", "img1", "color", ".")
# OTB ships more frames than it annotates for these: first frame, and how many.
OTB_RANGES = {
    "David": (300, 471),
    "Diving": (1, 215),
    "Football1": (1, 74),
    "Freeman3": (1, 460),
    "Freeman4": (1, 283),
}


@dataclass(frozen=True)
class Sequence:
    name: str
    truth_path: Path
    footage: Footage
    truth: list[Box | None]
    rows: list[Row]

    def images(self) -> Iterator[np.ndarray]:
        """One per annotation. A video's length is sure only once it has been read."""
        count = 0
        for count, shot in enumerate(self.footage.shots(), 1):
            if count > len(self.truth):
                raise self._misfit(max(count, self.footage.count or 0))
            box, (height, width) = self.truth[count - 1], shot.image.shape[:2]
            if box and not box.grown(3).clipped(width, height).area:
                raise self.rows[count - 1].error(f"the box is outside the {width}x{height} frame")
            yield shot.image
        if count < len(self.truth):
            raise self._misfit(count)

    def check_length(self) -> None:
        if self.footage.count != len(self.truth):
            for _ in self.images():
                pass

    def _misfit(self, frames: int) -> InputError:
        row = self.rows[min(frames, len(self.rows) - 1)]
        return row.error(f"the file has {len(self.truth)} boxes, but there are {frames} frames")


def find_sequences(root: Path) -> list[Sequence]:
    """`root` is one sequence, or holds sequences one or two folders down."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    for pattern in ("*", "*/*", "*/*/*"):
        files = sorted(path for path in root.glob(pattern) if TRUTH_NAME.fullmatch(path.name))
        # OTB's Human4 has an empty file for its first target.
        files = [p for p in files if p.stem.count(".") == 0 or read_text(p).strip()]
        if files:
            return [load_sequence(path, root) for path in files]
    raise InputError(f"no groundtruth_rect.txt or groundtruth.txt in or below {root}")


def load_sequence(truth_path: Path, root: Path) -> Sequence:
    folder, kind = truth_path.parent, TRUTH_NAME.fullmatch(truth_path.name)
    assert kind
    rows = list(read_rows(truth_path, BOX_COLUMNS))
    truth = [box_of(row, row.numbers(), origin=1 if kind["otb"] else 0) for row in rows]
    if not any(truth):
        raise InputError(f"{truth_path}, line 1: the file holds no box")
    name = "/".join(folder.relative_to(root).parts) or folder.resolve().name
    name += f"-{kind['target']}" if kind["target"] else ""
    sequence = Sequence(name, truth_path, footage_in(folder, len(truth)), truth, rows)
    sequence.check_length()
    return sequence


def footage_in(folder: Path, annotated: int = 0, rate: float = 0.0) -> Footage:
    videos = files_in(folder, VIDEO_SUFFIXES)
    for name in FRAME_FOLDERS:
        if name == "." and videos:
            break
        if (folder / name).is_dir() and (images := images_in(folder / name)):
            first, count = OTB_RANGES.get(folder.resolve().name, (1, -1))
            if count == annotated < len(images):
                images = images[first - 1 :][:count]
            return open_images(images, rate)
    if len(videos) != 1:
        raise InputError(f"{folder} needs its frames, or one video; it has {len(videos)} videos")
    return open_video(videos[0], rate)


def read_attributes(root: Path, sequences: list[Sequence]) -> dict[str, list[str]]:
    """Tags per sequence, from an `attributes.csv` in `root` and from VOT's per-frame tag files."""
    tags = {
        sequence.name: [
            path.stem
            for path in sorted(sequence.truth_path.parent.glob("*.tag"))
            if "1" in read_text(path)
        ]
        for sequence in sequences
    }
    if (table := root / "attributes.csv").is_file():
        for line in read_text(table).splitlines():
            plain = line.replace('"', "").strip()
            cells = (
                re.split(r"[,;\t|]", plain, maxsplit=1)
                if re.search(r"[,;\t|]", plain)
                else plain.split(None, 1)
            )
            for name in tags:
                if len(cells) == 2 and name.lower() == cells[0].strip().lower():
                    tags[name] += re.findall(r"[^\s,;|]+", cells[1].upper())
    return tags
