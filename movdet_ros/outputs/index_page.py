"""`index.html`: one line for each source of a run, with a link to its page."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from movdet_ros.outputs.files import replacing
from movdet_ros.outputs.pages import write_page
from movdet_ros.outputs.run_record import RunRecord

INDEX = "index.html"


class IndexRow(NamedTuple):
    """A source with neither a record nor an error has not been run yet."""

    label: str
    folder: str = ""
    record: RunRecord | None = None
    error: str = ""


def write_index_page(path: Path, rows: Sequence[IndexRow]) -> None:
    records = [row.record for row in rows if row.record]
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for name, ways in record.counts.items():
            totals[name].update(ways)
    with replacing(path) as scratch:
        write_page(scratch, INDEX, rows=rows, records=records, totals=totals)
