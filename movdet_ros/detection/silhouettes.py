"""Targets as whole silhouettes, where there is a background to compare with."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box, enclosing
from movdet_ros.core.colours import colour_bins, histogram
from movdet_ros.detection.difference import NEIGHBOURS, PixelChange
from movdet_ros.detection.extents import side_by_side
from movdet_ros.papers.probability import colour_probability

FEWEST_PIXELS, THINNEST, SPARSEST = 16, 4, 0.12
# The mean evidence that a silhouette needs. Over many pixels, less is convincing.
STRONG_IF_SMALL, STRONG_IF_LARGE, SMALL_PIXELS = 1.7, 1.4, 300
FAINT = 0.35
RIM = 8
BRIDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 7))
STIRRING_LEVELS = 15


class Comparison(NamedTuple):
    """A frame against its background. The images are grey and aligned.

    `features` is CNN evidence per cell. `slack` is the misalignment to allow for, in pixels.
    A `young` background still shows whatever stood in its first frame. `colours` are
    the frame and the background in BGR.
    """

    now: np.ndarray
    background: np.ndarray
    earlier: np.ndarray
    pixels: PixelChange
    features: np.ndarray
    slack: int
    young: bool
    colours: tuple[np.ndarray, np.ndarray]


class Piece(NamedTuple):
    """`region` names the area of faint evidence that the piece lies in."""

    box: Box
    evidence: float
    region: int


class Silhouettes(NamedTuple):
    """The maps are per pixel."""

    found: list[Piece]
    evidence: np.ndarray
    movers: np.ndarray
    ghosts: np.ndarray


def find_silhouettes(
    seen: Comparison, is_parallax: Callable[[Box, np.ndarray], bool]
) -> Silhouettes:
    size = seen.now.shape[1], seen.now.shape[0]
    evidence = seen.pixels.evidence * cv2.resize(np.sqrt(np.clip(seen.features, 0.1, 1)), size)
    if seen.young:
        evidence = np.maximum(evidence, np.float32(2) * _hollows(evidence > 1, seen.colours[0]))
    # Only faint evidence may bridge a gap, so that neighbours with clean ground between stay apart.
    faint = (evidence > FAINT).view(np.uint8)
    mask = cv2.morphologyEx((evidence > 1).view(np.uint8), cv2.MORPH_CLOSE, BRIDGE) & faint
    _, regions = cv2.connectedComponents(faint)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    movers, ghosts, pieces = np.zeros(mask.shape, bool), np.zeros(mask.shape, bool), []
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= FEWEST_PIXELS) + 1:
        x, y, w, h, area = stats[label].tolist()
        window = Box(x - 3, y - 3, w + 6, h + 6).clipped(*size)
        at = window.pixels()
        own = labels[at] == label
        strength = float(evidence[at][own].mean())
        needed = STRONG_IF_LARGE + (STRONG_IF_SMALL - STRONG_IF_LARGE) * min(SMALL_PIXELS / area, 1)
        if strength < needed or min(w, h) < THINNEST or area < SPARSEST * w * h:
            continue
        if _is_rim(Box(x, y, w, h), size):
            continue
        stirring = cv2.absdiff(seen.now[at], seen.earlier[at]) > STIRRING_LEVELS
        if _is_ghost(own, stirring, seen.now[at], seen.background[at]) or is_parallax(window, own):
            ghosts[at] |= _widened(own)
        elif not _is_shifted_background(window, seen):
            movers[at] |= _widened(own)
            core = _narrowed(own, evidence[at] > 0.6 * strength)
            core = _narrowed(core, _above_half_height(seen.pixels.raw[at]))
            if seen.young:
                left = own & _uncovered(own, *(picture[at] for picture in seen.colours))
                if left.sum() > 0.6 * area:
                    ghosts[at] |= left
                    continue
                core = _narrowed(core, ~_widened(left))
            region = int(regions[at][own][0])
            pieces += [
                Piece(box.shifted(*window[:2]), strength, region) for box in side_by_side(core)
            ]
    return Silhouettes(_joined(pieces), evidence, movers, ghosts)


def _is_rim(box: Box, size: tuple[int, int]) -> bool:
    """Black bars and dark rims travel with the camera, and so differ from any background."""
    return box.inside(Box(0, 0, *size).inset(RIM)) == 0


def _hollows(changed: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Where a target still covers its own first picture: between its rims, in its own colours."""
    between = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 41), np.uint8))
    return between.view(bool) & (colour_probability(colour_bins(now & 0xE0), changed) > 0.3)


def _uncovered(own: np.ndarray, now: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Pixels that now have the colours of the silhouette's surroundings, and had others before."""
    bins_now, bins_before = (colour_bins(picture & 0xE0) for picture in (now, background))
    around = histogram(bins_now[~own])
    likelihood = np.log(around / max(around.sum(), 1) + 0.003)
    return cv2.blur(likelihood[bins_now] - likelihood[bins_before], (5, 5)) > 1.5


def _widened(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), NEIGHBOURS, iterations=2).view(bool)


def _narrowed(mask: np.ndarray, condition: np.ndarray) -> np.ndarray:
    return both if (both := mask & condition).any() else mask


def _above_half_height(change: np.ndarray) -> np.ndarray:
    """Blur widens a strong silhouette. Its true edge lies halfway down the slope."""
    high = change > 0.4 * cv2.dilate(change, NEIGHBOURS, iterations=2)
    return cv2.morphologyEx(high.view(np.uint8), cv2.MORPH_CLOSE, NEIGHBOURS).view(bool)


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Gives fragments, such as a head or a paddle, to the larger silhouette that they belong to."""
    wholes: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: -piece.box.area):
        for index, whole in enumerate(wholes):
            reach, share = (0.3, 0.5) if piece.region == whole.region else (0.09, 0.3)
            margin = reach * whole.box.side
            around = Box.around(
                *whole.box.centre, whole.box.w + margin / 1.5, whole.box.h + 2 * margin
            )
            if piece.box.area < share * whole.box.area and piece.box.inside(around) > 0.6:
                wholes[index] = whole._replace(box=enclosing([whole.box, piece.box]))
                break
        else:
            wholes.append(piece)
    return wholes


def _is_shifted_background(window: Box, seen: Comparison) -> bool:
    """Misalignment and swaying branches show the background, a few pixels from its place."""
    around = Box.around(*window.centre, window.w + 2 * seen.slack, window.h + 2 * seen.slack)
    patch = seen.now[window.pixels()]
    errors = cv2.matchTemplate(seen.background[around.pixels()], patch, cv2.TM_SQDIFF)
    return bool(
        errors.min() < 0.4 * cv2.norm(patch, seen.background[window.pixels()], cv2.NORM_L2SQR)
    )


def _is_ghost(
    own: np.ndarray, stirring: np.ndarray, now: np.ndarray, background: np.ndarray
) -> bool:
    """Where something has left, nothing stirs, and the outline is in the background alone."""
    if stirring[own].mean() > 0.2:
        return False
    rim = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    before, after = (
        cv2.mean(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, NEIGHBOURS), rim)[0]
        for picture in (background, now)
    )
    return before > 1.15 * after + 1
