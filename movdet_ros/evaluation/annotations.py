"""Reads annotation tables as data sets, spreadsheets and people write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError
from movdet_ros.sources.text_files import read_text

# A spreadsheet's errors begin with # too, and must not pass for comments.
COMMENT = re.compile(r"```|#(?!N/A|[A-Z/0]+[!?])")
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
BOX_COLUMNS = ("x", "y", "w", "h")


class Row(NamedTuple):
    path: Path
    line: int
    cells: list[str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def numbers(self, start: int = 0, stop: int | None = None) -> list[float]:
        for cell in self.cells[start:stop]:
            if not is_number(cell):
                raise self.error(f"{cell[:40]!r} is not a number")
        return [float(cell.replace(",", ".")) for cell in self.cells[start:stop]]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan)", cell, re.I))


def read_rows(
    path: Path, columns: Sequence[str] = (), optional: Sequence[str] = ()
) -> Iterator[Row]:
    """Rows of data, without empty rows, comments, and titles or headers above the data.

    Under a header that names all `columns`, cells come in that order, then the `optional` ones.
    """
    started = False
    order: list[int] = []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        cells = _split(text)
        if not cells or COMMENT.match(cells[0]):
            continue
        numbers, delimited = sum(map(is_number, cells)), bool(re.search(r"[,;\t|]", text))
        started = started or (
            numbers > 0 and len(cells) > 1 if delimited else 2 * numbers > len(cells)
        )
        if started:
            chosen = [cells[index] if index < len(cells) else "" for index in order]
            yield Row(path, line, _trimmed(chosen) if order else cells)
        elif columns and set(columns) <= set(names := [cell.lower() for cell in cells]):
            order = [names.index(name) for name in (*columns, *optional) if name in names]


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(text: str) -> list[str]:
    """Separators within quotes are text."""
    quoted = iter(QUOTED.findall(text))
    text = QUOTED.sub("\0", text.strip())
    by_space = text.split()
    if ";" in text or "|" in text:
        cells = re.split(r"[;|]", text)
    elif len(by_space) > 2 and all(is_number(cell) or cell == "\0" for cell in by_space):
        cells = by_space
    elif "\t" in text and not re.search(r",\s|\s,", text):
        cells = text.split("\t")
    else:
        cells = text.split(",") if "," in text else by_space
    restored = (
        re.sub("\0", lambda _: next(quoted, "").replace('""', '"'), cell.strip()) for cell in cells
    )
    return _trimmed([cell.strip() if is_number(cell.strip()) else cell for cell in restored])


def box_of(row: Row, values: list[float], origin: float) -> Box | None:
    """From x, y, w, h or a polygon's corners. None marks an absent target."""
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise row.error(f"expected x, y, w, h or a polygon's corners, found {len(values)} numbers")
    if all(map(math.isnan, values)) or not any(values) or set(values) == {-1}:
        return None
    if not all(map(math.isfinite, values)):
        raise row.error("a coordinate is NaN or too large")
    if len(values) > 4:
        corners = np.reshape(values, (-1, 2))
        values = [*corners.min(axis=0), *np.ptp(corners, axis=0)]
    box = Box(*map(float, values)).shifted(-origin, -origin)
    if box.w < 0 or box.h < 0:
        raise row.error("width and height must not be negative")
    return box if box.area else None
