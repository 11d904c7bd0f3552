"""`movers.csv`: one row for each track."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

from movdet_ros.outputs.movers import Mover
from movdet_ros.outputs.track_table import as_number, as_text

COLUMNS = (
    *("id", "class", "start", "end", "duration", "lost_time", "first_frame", "last_frame"),
    *("start_stamp", "top_speed", "top_pixel_speed", "nearest_range"),
    *("zones", "lines", "crossing_times"),
)


def write_mover_table(path: Path, movers: Iterable[Mover], *, has_clock: bool) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for mover in movers:
            life, crossings = mover.life, sorted(mover.crossings)
            extremes = mover.highest("speed"), mover.highest("pixel_speed"), mover.nearest
            writer.writerow(
                [
                    as_text(life.id),
                    as_text(mover.class_id),
                    *map(as_number, (life.start, life.end, life.duration, life.lost_time)),
                    mover.first_frame,
                    mover.last_frame,
                    f"{mover.first_stamp:.6f}" * has_clock,
                    *(as_number(extreme[0] if extreme else None) for extreme in extremes),
                    as_text(*mover.zones),
                    as_text(*(f"{line} {direction}" for _, line, direction in crossings)),
                    ";".join(as_number(seconds) for seconds, _, _ in crossings),
                ]
            )
