"""Named zones and lines in shares of the frame, read from the forms in which users write them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import yaml

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import Settings, setting

ZONES, LINES = "zones", "lines"
ENTERED, INSIDE = "entered", "inside"
MOST_SHAPES, MOST_CORNERS, LONGEST_NAME, LONGEST_TEXT = 64, 100, 100, 200_000
EXAMPLES = {ZONES: "dock: 0.1 0.5, 0.4 0.5, 0.4 0.9", LINES: "gate: 0.5 0.2, 0.5 0.9"}
SEPARATORS = re.compile(r"[\s,;()\[\]]+")
NAMED = re.compile(r"(.*)[:=](.*)")
SHAPE_IN_NAME = re.compile(r"[:=][\s(\[]*([\d.]+[\s,()\[\]]+){4}")

Point = tuple[float, float]
Counts = dict[str, dict[str, int]]  # By name, then by a line's direction, ENTERED or INSIDE.


class Shape(NamedTuple):
    """A zone's polygon, or a line's two ends."""

    name: str
    points: tuple[Point, ...]

    def pixels(self, size: tuple[int, int]) -> np.ndarray:
        return np.array(self.points) * size

    @property
    def directions(self) -> tuple[str, str]:
        """The two ways across a line as the picture shows them; first the way that x or y falls."""
        (x0, y0), (x1, y1) = self.points
        return ("left", "right") if abs(y1 - y0) >= abs(x1 - x0) else ("up", "down")


class Crossing(NamedTuple):
    """It is reported once the track is clear of the line, `seconds_ago` after it happened."""

    track: int | str
    line: str
    direction: str
    seconds_ago: float


def count_values(counts: Counts) -> dict[str, object]:
    """As the keys and values of a diagnostic status."""
    return {f"count {name} {way}": n for name, ways in counts.items() for way, n in ways.items()}


def counts_in(values: Mapping[str, str]) -> Counts:
    """The reverse of `count_values`. Other keys are passed over."""
    counts: Counts = {}
    for key, value in values.items():
        if key.startswith("count ") and value.isdecimal():
            name, _, way = key.removeprefix("count ").rpartition(" ")
            counts.setdefault(name, {})[way] = int(value)
    return counts


def _as_text(kind: str, *values: Any) -> str:
    """The setting's own form. A shape of a later value replaces the one of its name."""
    shapes = {shape.name: shape for value in values for shape in _read(kind, value)}
    if len(shapes) > MOST_SHAPES:
        raise SettingsError(f"{kind}: there may be at most {MOST_SHAPES}")
    return "; ".join(
        f"{name}: " + ", ".join(f"{x:.10g} {y:.10g}" for x, y in points)
        for name, points in shapes.values()
    )


@dataclass(frozen=True)
class ZoneSettings(Settings):
    zones: str = setting(
        "",
        "Polygons: 'name: x y, x y, x y' in shares of the frame, several joined by ';'.",
        read=partial(_as_text, ZONES),
    )
    lines: str = setting(
        "",
        "Lines whose crossings count: 'name: x y, x y', written as zones are.",
        read=partial(_as_text, LINES),
    )

    def zone_shapes(self) -> tuple[Shape, ...]:
        return _shapes(ZONES, self.zones)

    def line_shapes(self) -> tuple[Shape, ...]:
        return _shapes(LINES, self.lines)


@lru_cache(maxsize=16)
def _shapes(kind: str, text: str) -> tuple[Shape, ...]:
    return tuple(_read(kind, text))


def _read(kind: str, value: Any) -> Iterator[Shape]:
    names: set[str] = set()
    for given, numbers in _entries(kind, value):
        name = " ".join(str(given).split())
        try:
            _check_name(name, names)
            points = _points(numbers)
            yield Shape(name, _polygon(points) if kind == ZONES else _segment(points))
        except SettingsError as error:
            raise SettingsError(f"{kind}: {name[:LONGEST_NAME]!r} {error}") from None
        if len(names) > MOST_SHAPES:
            return
        names.add(name)


def _entries(kind: str, value: Any) -> Iterable[tuple[Any, Any]]:
    """Each name with its numbers, from text, a list of texts or a mapping."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, (list, tuple)) and all(isinstance(v, (str, Mapping)) for v in value):
        return [entry for item in value for entry in _entries(kind, item)]
    if not isinstance(value, str):
        raise _unnamed(kind, value)
    if len(text := value.strip()) > LONGEST_TEXT:
        raise SettingsError(f"{kind} is longer than {LONGEST_TEXT} characters")
    if text[:1] + text[-1:] in ("[]", "{}", '""', "''"):
        # A command line hands over as text what a file would have given as YAML.
        try:
            if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
                raise SettingsError(f"{kind} cannot use YAML's aliases")
            return _entries(kind, yaml.load(text, yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError):
            raise _unnamed(kind, text) from None
    entries: list[tuple[str, list[str]]] = []
    for part in filter(_words, re.split(r"[;\r\n]", text)):
        if named := NAMED.fullmatch(part):
            entries.append((named[1], [named[2]]))
        elif entries and (len(_words(part)) == 2 or not _words(entries[-1][1])):
            entries[-1][1].append(part)
        else:
            raise _unnamed(kind, part.strip())
    return entries


def _unnamed(kind: str, value: Any) -> SettingsError:
    return SettingsError(
        f"{kind}: {value!r:.80} is not a name with its points, as in {EXAMPLES[kind]!r}"
    )


def _check_name(name: str, earlier: set[str]) -> None:
    if SHAPE_IN_NAME.search(name[: 10 * LONGEST_NAME]):
        raise SettingsError("runs into the next one; put ';' between them")
    has_codes = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if not 0 < len(name) <= LONGEST_NAME or ";" in name or has_codes:
        raise SettingsError(f"is no name: give 1 to {LONGEST_NAME} characters, without ';'")
    if name in earlier:
        raise SettingsError("is given twice")


def _words(numbers: Any) -> list[str]:
    if isinstance(numbers, Mapping):
        raise SettingsError("must be a list of x y points, without further names")
    if isinstance(numbers, Iterable) and not isinstance(numbers, str):
        return [word for item in numbers for word in _words(item)]
    return [word for word in SEPARATORS.split("" if numbers is None else str(numbers)) if word]


def _points(numbers: Any) -> list[Point]:
    values = []
    for word in _words(numbers):
        try:
            values.append(float(word))
        except ValueError:
            raise SettingsError(f"holds {word[:40]!r}, which is no number") from None
        if not 0 <= values[-1] <= 1:
            raise SettingsError(
                f"holds {word[:40]}; give shares of the frame from 0 to 1, not pixels, "
                "with a decimal point as in 0.25"
            )
    if len(values) % 2:
        raise SettingsError(f"has {len(values)} numbers; each point needs an x and a y")
    return list(zip(values[::2], values[1::2], strict=True))


def _segment(points: list[Point]) -> tuple[Point, ...]:
    if len(points) != 2 or points[0] == points[1]:
        raise SettingsError(f"needs exactly two points, which differ; it has {len(points)}")
    return tuple(points)


def _polygon(points: list[Point]) -> tuple[Point, ...]:
    """Without repeats of a corner, such as the first one given again to close the outline."""
    corners = [p for p, after in zip(points, points[1:] + points[:1], strict=True) if p != after]
    if not 3 <= len(corners) <= MOST_CORNERS:
        raise SettingsError(f"needs 3 to {MOST_CORNERS} corners, and has {len(set(points))}")
    starts = np.array(corners) @ (1, 1j)
    edges = np.roll(starts, -1) - starts
    # Row i, column j: on which side of edge i the corner j lies.
    sides = np.sign((edges.conj()[:, None] * (starts - starts[:, None])).imag.round(12))
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    if (straddles & straddles.T).any() or len(set(corners)) < len(corners):
        raise SettingsError("crosses itself; give the corners in their order around it")
    if abs((starts.conj() * edges).imag.sum()) < 1e-9:
        raise SettingsError("has no area: its corners lie on one line")
    return tuple(corners)
