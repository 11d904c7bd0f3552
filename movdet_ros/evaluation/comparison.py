"""Whether two runs found the same tracks, whatever ids they gave them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from movdet_ros.core.boxes import Box, overlaps
from movdet_ros.core.errors import InputError
from movdet_ros.evaluation.annotations import box_of, read_rows
from movdet_ros.outputs.run_outputs import TABLE, TRACKS
from movdet_ros.sources.text_files import read_text
from movdet_ros.tracking.association import assign

Tracks = dict[str, dict[int, Box]]  # By id, then by frame.
COLUMNS = ("frame", "id", "x", "y", "w", "h")
LISTED_SPANS = 5


def read_tracks(path: Path) -> Tracks:
    """From a run's folder, its `tracks.txt` or its `tracks.csv`. Lost tracks do not count."""
    if path.is_dir():
        path = path / (TRACKS if (path / TRACKS).exists() else TABLE)
    is_table = path.suffix.lower() == ".csv" and "flag" in read_text(path)[:2000].lower()
    tracks: Tracks = defaultdict(dict)
    for row in read_rows(path, (*COLUMNS, "flag") if is_table else COLUMNS):
        if len(row.cells) < 6 or not (frame := row.numbers(0, 1)[0]).is_integer():
            raise row.error("expected frame, id, x, y, w, h")
        if is_table and row.numbers(6, 7) == [0]:
            continue
        if int(frame) in tracks[row.cells[1]]:
            raise row.error(f"id {row.cells[1]} appears twice in frame {frame:g}")
        tracks[row.cells[1]][int(frame)] = box_of(
            row, row.numbers(2, 6), origin=not is_table
        ) or Box(0, 0, 0, 0)
    if not tracks and not is_table and read_text(path).strip():
        raise InputError(f"{path} is no file of tracks")
    return tracks


def differences(
    expected: Tracks, got: Tracks, least_overlap: float, spare_frames: int
) -> Iterator[str]:
    """One line for each track that is lost or added, or that differs in too many frames."""
    names, others = list(expected), list(got)
    agreeing, present = np.zeros((len(names), len(others))), _by_frame(got)
    for frame, (rows, boxes) in _by_frame(expected).items():
        cols, found = present.get(frame, ([], []))
        agreeing[np.ix_(rows, cols)] += overlaps(boxes, found) * (
            overlaps(boxes, found) > min(least_overlap, 0.3)
        )
    pairs = assign(agreeing, 1e-9)
    for row, name in enumerate(names):
        if row not in pairs:
            yield f"lost: expected track {name}, in {_spans(expected[name])}"
            continue
        own, other = expected[name], got[others[pairs[row]]]
        apart = [
            f for f in own.keys() & other.keys() if own[f].iou(other[f]) < least_overlap - 1e-9
        ]
        faults = {
            "missing": own.keys() - other.keys(),
            "extra": other.keys() - own.keys(),
            "elsewhere": apart,
        }
        if sum(map(len, faults.values())) > spare_frames:
            listed = "; ".join(
                f"{kind} in {_spans(frames)}" for kind, frames in faults.items() if frames
            )
            yield f"differs: expected track {name}, here track {others[pairs[row]]}: {listed}"
    for col in sorted(set(range(len(others))) - set(pairs.values())):
        yield f"added: track {others[col]}, in {_spans(got[others[col]])}"


def _by_frame(tracks: Tracks) -> dict[int, tuple[list[int], list[Box]]]:
    frames: dict[int, tuple[list[int], list[Box]]] = defaultdict(lambda: ([], []))
    for index, boxes in enumerate(tracks.values()):
        for frame, box in boxes.items():
            frames[frame][0].append(index)
            frames[frame][1].append(box)
    return frames


def _spans(frames: Iterable[int]) -> str:
    ordered = np.array(sorted(frames))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return "frames " + ", ".join(texts[:LISTED_SPANS]) + " and more" * (len(texts) > LISTED_SPANS)
