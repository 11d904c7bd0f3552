"""Tracks as lines of a MOTChallenge result file."""

from __future__ import annotations

from collections.abc import Iterable

from movdet_ros.core.reports import TrackReport


def mot_lines(number: int, tracks: Iterable[TrackReport]) -> str:
    """In this format, frames and pixels count from 1."""
    lines = []
    for track in tracks:
        box = ",".join(f"{value:.2f}" for value in track.box.shifted(1, 1))
        lines.append(f"{number},{track.id},{box},{track.score:.3f},-1,-1,-1\n")
    return "".join(lines)
