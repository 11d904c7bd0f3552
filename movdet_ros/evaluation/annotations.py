"""Reads annotation tables as data sets, spreadsheets and people write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from movdet_ros.boxes import Box
from movdet_ros.errors import InputError
from movdet_ros.text_files import read_text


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


def read_rows(path: Path) -> Iterator[Row]:
    """Rows of data. Empty rows, comments, and titles or headers above the data are passed over."""
    started = False
    for line, text in enumerate(read_text(path).split("\n"), 1):
        cells = _split(text)
        if not cells or cells[0].startswith("#"):
            continue
        started = started or 2 * sum(map(is_number, cells)) > len(cells)
        if started:
            yield Row(path, line, cells)


def _split(text: str) -> list[str]:
    text = text.strip()
    by_space = text.split()
    if ";" in text or "|" in text:
        cells = re.split(r"[;|]", text)
    elif len(by_space) > 2 and all(is_number(cell.strip('"')) for cell in by_space):
        cells = by_space
    elif "\t" in text and not re.search(r",\s|\s,", text):
        cells = text.split("\t")
    elif "," in text:
        cells = re.findall(r'\s*("[^"]*"|[^,]*)\s*(?:,|$)', text)
    else:
        cells = by_space
    cells = [cell.strip().strip('"').strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def box_of(row: Row, values: list[float], origin: float) -> Box | None:
    """From x, y, w, h or a polygon's corners. None marks an absent target."""
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise row.error(f"expected x, y, w, h or a polygon's corners, found {len(values)} numbers")
    if any(map(math.isnan, values)) or not any(values) or set(values) == {-1}:
        return None
    if not all(map(math.isfinite, values)):
        raise row.error("a coordinate is too large")
    if len(values) > 4:
        corners = np.reshape(values, (-1, 2))
        values = [*corners.min(axis=0), *np.ptp(corners, axis=0)]
    box = Box(*map(float, values)).shifted(-origin, -origin)
    if box.w < 0 or box.h < 0:
        raise row.error("width and height must not be negative")
    return box if box.area else None
