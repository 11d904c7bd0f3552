"""`run.json`: what made a run and what it found. The index and a second run read it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from movdet_ros.core.zones import Counts

RECORD = "run.json"


@dataclass
class RunRecord:
    """`source_id` is a hash of where the source is, and `job_id` one of its files' sizes and dates,
    the settings and the options. `files` maps each output's plain name to the one that it got."""

    source: str
    source_id: str = ""
    job_id: str = ""
    version: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    is_stopped: bool = False
    is_cut: bool = False
    width: int = 0
    height: int = 0
    rate: float = 0.0
    frames: int = 0
    start: float = 0.0
    end: float = 0.0
    tracks: int = 0
    top_speed: float | None = None
    nearest_range: float | None = None
    counts: Counts = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def note(self) -> str:
        """Why the results are partial."""
        if self.is_stopped:
            return "The run was stopped before the end of the source."
        return "The source is damaged or cut short; only its whole frames were used." * self.is_cut

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")


def records_in(folder: Path) -> list[RunRecord]:
    """The newest first. A file that is no record stands for no run."""
    records, known = [], {entry.name for entry in fields(RunRecord)}
    paths = [*folder.glob(RECORD), *folder.glob("run-*.json")]
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        try:
            values = json.loads(path.read_bytes())
            record = RunRecord(**{name: values[name] for name in known & set(values)})
        except (OSError, ValueError, TypeError):
            continue
        records += [record] * (RECORD in record.files)
    return records
