"""The detector paper's data set method (section 4.1), and the table that holds its pairs."""

from __future__ import annotations

import csv
import io
import os
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError, SettingsError
from movdet_ros.core.settings import nearest_hint
from movdet_ros.evaluation.annotations import BOX_COLUMNS, Row, box_of, read_rows
from movdet_ros.evaluation.sequences import Sequence, find_sequences
from movdet_ros.outputs.files import write_text

COLUMNS = ("sequence", "first", "second")


@dataclass(frozen=True)
class Sampling:
    every: int
    shortest_gap: int
    longest_gap: int
    seed: int

    def __post_init__(self) -> None:
        if self.every < 1 or not 1 <= self.shortest_gap <= self.longest_gap:
            raise SettingsError(
                "--every and --gap must be at least 1, and the gap's MIN at most its MAX"
            )

    def frame_pairs(self, sequence: Sequence) -> Iterator[tuple[int, int]]:
        """Seeded by name too, so that leaving one sequence out does not change the others."""
        rng = random.Random(f"{self.seed} {sequence.name.rpartition('/')[2]}")
        for first in range(1, len(sequence.truth), self.every):
            second = first + rng.randint(self.shortest_gap, self.longest_gap)
            if second <= len(sequence.truth):
                yield first, second


class Pair(NamedTuple):
    """Frames count from 1. `truth` is the target's box in the second."""

    name: str
    sequence: Sequence
    first: int
    second: int
    truth: Box


def write_pair_table(
    folders: list[Path], sampling: Sampling, exclude: list[str], corrections: Path | None, out: Path
) -> int:
    """Sequences are named by their path from the table. Corrected boxes go in four more columns."""
    if corrections and corrections.resolve() == out.resolve():
        raise InputError(f"the table would replace the corrections in {out}; choose another --out")
    sequences = {_path_name(s, out): s for folder in folders for s in find_sequences(folder)}
    left_out = {match for name in exclude for match in _named(name, sequences, "--exclude")}
    corrected = _read_corrections(corrections, sequences) if corrections else {}
    rows: list[list[object]] = []
    for name, sequence in sequences.items():
        for first, second in () if name in left_out else sampling.frame_pairs(sequence):
            box = corrected.get((name, second))
            if corrected.get((name, second), sequence.truth[second - 1]):
                rows.append([name, first, second, *(box.shifted(1, 1) if box else ())])
    if not rows:
        raise InputError("no pairs are left")
    columns = max(map(len, rows))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([*COLUMNS, *BOX_COLUMNS][:columns])
    for row in rows:
        # Our reader takes more separators than the comma, so names that hold any are quoted.
        quoting: Any = (
            csv.QUOTE_NONNUMERIC if re.search(r"[;|\s]", str(row[0])) else csv.QUOTE_MINIMAL
        )
        csv.writer(text, lineterminator="\n", quoting=quoting).writerow(
            row + [""] * (columns - len(row))
        )
    write_text(out, text.getvalue())
    return len(rows)


def read_pair_table(path: Path) -> list[Pair]:
    pairs, sequences = [], {}
    for row in read_rows(path, COLUMNS, BOX_COLUMNS):
        if len(row.cells) not in (3, 7):
            raise row.error("expected sequence, first, second, and optionally x, y, w, h")
        name = row.cells[0]
        name = name if (path.parent / name).exists() else name.replace("\\", "/").strip()
        if name not in sequences:
            sequences[name] = _sequence_at(path.parent / name, row)
        sequence = sequences[name]
        first, second = (_frame_number(row, value, sequence) for value in row.numbers(1, 3))
        truth = (
            box_of(row, row.numbers(3), origin=1) if row.cells[3:] else sequence.truth[second - 1]
        )
        if truth is None:
            raise row.error(f"the target is absent from frame {second}")
        pairs.append(Pair(name.removeprefix("./"), sequence, first, second, truth))
    if not pairs:
        raise InputError(f"{path}, line 1: the file holds no pair")
    return pairs


def with_images(pairs: list[Pair]) -> Iterator[tuple[Pair, np.ndarray, np.ndarray]]:
    """Reads each sequence once, and keeps a frame only while a pair still needs it."""
    for name in dict.fromkeys(pair.name for pair in pairs):
        waiting = sorted(
            (p for p in pairs if p.name == name), key=lambda p: -max(p.first, p.second)
        )
        last_use = {
            n: max(p.first, p.second) for p in reversed(waiting) for n in (p.first, p.second)
        }
        kept: dict[int, np.ndarray] = {}
        for number, image in enumerate(waiting[0].sequence.images(), 1):
            kept = {
                n: old
                for n, old in (kept | {number: image}).items()
                if last_use.get(n, 0) >= number
            }
            while waiting and max(waiting[-1].first, waiting[-1].second) == number:
                pair = waiting.pop()
                yield pair, kept[pair.first], kept[pair.second]
            if not waiting:
                break


def _path_name(sequence: Sequence, table: Path) -> str:
    """A folder with several targets is named by its annotation file."""
    path = sequence.truth_path if "." in sequence.truth_path.stem else sequence.truth_path.parent
    name = Path(os.path.relpath(path, table.parent)).as_posix()
    # A spreadsheet would take a leading = + - or @ for a formula, and we a # for a comment.
    if "\n" in name or "\r" in name:
        raise InputError(f"a table cannot hold the line break in {name!r}; rename that folder")
    return f"./{name}" if name[0] in "=+-@#`" else name


def _sequence_at(path: Path, row: Row) -> Sequence:
    if not path.exists():
        raise row.error(f"there is no sequence at {path}")
    found = [
        s
        for s in find_sequences(path if path.is_dir() else path.parent)
        if path.is_dir() or s.truth_path == path
    ]
    if len(found) != 1:
        raise row.error(f"{path} holds {len(found)} sequences, not one")
    return found[0]


def _frame_number(row: Row, value: float, sequence: Sequence) -> int:
    if not (1 <= value <= len(sequence.truth) and value.is_integer()):
        raise row.error(f"frame {value:g} is not one of 1 to {len(sequence.truth)}")
    return int(value)


def _named(wanted: str, sequences: dict[str, Sequence], origin: str) -> list[str]:
    tail = "/" + wanted.lower().replace("\\", "/").strip("/")
    found = [
        n for n, s in sequences.items() if any(f"/{x.lower()}".endswith(tail) for x in (n, s.name))
    ]
    if not found:
        hint = nearest_hint(wanted, [sequence.name for sequence in sequences.values()])
        raise InputError(f"{origin}: unknown sequence {wanted!r}{hint}")
    return found


def _read_corrections(
    path: Path, sequences: dict[str, Sequence]
) -> dict[tuple[str, int], Box | None]:
    corrected = {}
    for row in read_rows(path, ("sequence", "frame", *BOX_COLUMNS)):
        if len(row.cells) != 6:
            raise row.error("expected sequence, frame, x, y, w, h")
        name, *others = _named(row.cells[0], sequences, f"{path}, line {row.line}")
        if others:
            raise row.error(f"{row.cells[0]!r} could be {name} or {others[0]}")
        frame, *box = row.numbers(1)
        corrected[name, _frame_number(row, frame, sequences[name])] = box_of(row, box, origin=1)
    return corrected
