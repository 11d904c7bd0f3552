"""`movdet run` on many sources: a folder of results for each, and one index page."""

from __future__ import annotations

import contextlib
import gc
import itertools
import logging
import re
import sys
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from movdet_ros.cli.job import Job, printable
from movdet_ros.core.errors import MovdetError, SettingsError, WeightsError
from movdet_ros.outputs.files import PARTIAL
from movdet_ros.outputs.index_page import INDEX, IndexRow, write_index_page
from movdet_ros.outputs.run_outputs import PAGE, TRACKS
from movdet_ros.outputs.run_record import RunRecord, records_in
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.sources.recordings import local_path, recordings_in
from movdet_ros.sources.video import public_name

LOG = logging.getLogger(__name__)
SOME_FAILED = 2
OUTPUT_NAME = re.compile(r"(overlay(-\d+)?\.mp4|(bag|masks)(-\d+)?)")


def find_sources(given: Sequence[str], out: Path) -> dict[str, str]:
    """Each recording once, with the shortest end of its path that tells it from the others."""

    def is_output(path: Path) -> bool:
        is_in_results = (path.parent / PAGE).exists() and (path.parent / TRACKS).exists()
        is_ours = is_in_results and OUTPUT_NAME.fullmatch(path.name)
        return bool(is_ours) or (path.resolve() == out.resolve() and (path / INDEX).exists())

    found: dict[object, str] = {}
    for source in given:
        path = local_path(source)
        inside = recordings_in(path, is_output) if path and path.is_dir() else []
        for each in [source] if inside in ([], [path]) else map(str, inside):
            found.setdefault(file.resolve() if (file := local_path(each)) else each, each)
    parts = {
        source: place.absolute().parts[1:] if (place := local_path(source)) else ()
        for source in found.values()
    }
    uses = Counter(own[-n:] for own in parts.values() for n in range(1, len(own) + 1))
    labels = {}
    for source, own in parts.items():
        ends = (own[-n:] for n in range(1, len(own) + 1))
        labels[source] = "/".join(next((e for e in ends if uses[e] == 1), own)) or public_name(
            source
        )
    return labels


def run_batch(
    sources: Mapping[str, str], options: Namespace, settings: Configuration, stop: threading.Event
) -> int:
    """The index also lists the results that earlier commands left in the folder."""
    out: Path = options.out
    earlier = {f: found for f in sorted(out.glob("*/")) if f.is_dir() and (found := records_in(f))}
    rows = {source: IndexRow(label) for source, label in sources.items()}
    done = passed = 0

    def write_index() -> None:
        others = [IndexRow(r[0].source, folder.name, r[0]) for folder, r in earlier.items()]
        write_index_page(out / INDEX, [*rows.values(), *others])

    try:
        for number, (source, label) in enumerate(sources.items(), 1):
            if stop.is_set():
                break
            print(f"[{number}/{len(sources)}] {printable(label)}", flush=True)
            folder = None
            try:
                job = Job(source, options, settings)
                job.name = label
                folder = _folder_for(job, out, earlier)
                if record := None if options.force else _complete(job, folder):
                    passed += 1
                    print(f"Already complete in {printable(folder)}; --force runs it again")
                else:
                    write_index()
                    record = job.run(folder, stop)
                    gc.collect()  # A pipeline's cycles hold frames, and would pile up.
                    done += not stop.is_set()
                if record.files:
                    earlier.pop(folder, None)
                    rows[source] = IndexRow(label, folder.name, record)
            except (SettingsError, WeightsError):
                raise  # Every other source would fail in the same way.
            except Exception as error:
                rows[source] = IndexRow(label, error=_reported(error, label))
            finally:
                if folder:
                    with contextlib.suppress(OSError):
                        folder.rmdir()  # This removes it only if it is empty.
    finally:
        write_index()
    failed = [row.label for row in rows.values() if row.error]
    names = f": {printable(', '.join(failed))}" if failed else ""
    print(f"{done} run, {passed} already complete, {len(failed)} failed{names}")
    print(f"Wrote {printable(out / INDEX)}")
    return SOME_FAILED * bool(failed)


def _folder_for(job: Job, out: Path, earlier: Mapping[Path, list[RunRecord]]) -> Path:
    """The one that this source had before, or a new one. Never another source's."""
    known = [(folder, record) for folder, records in earlier.items() for record in records]
    own = [folder for folder, record in known if record.source_id == job.source_id]
    moved = [folder for folder, r in known if (r.source, r.job_id) == (job.name, job.id)]
    if own or moved:
        return (own or moved)[0]
    path = local_path(job.source)
    stem = job.name.removesuffix(path.suffix) if path and path.is_file() else job.name
    stem = re.sub(r"[^\w.-]+", "-", stem).strip(".-")[-60:] or "source"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(out / name for name in names if name != INDEX and _is_free(out / name))


def _is_free(folder: Path) -> bool:
    """A run that was killed leaves only its scratch folder."""
    return not folder.exists() or (
        folder.is_dir() and all(path.name.startswith(PARTIAL) for path in folder.iterdir())
    )


def _complete(job: Job, folder: Path) -> RunRecord | None:
    """A source that is cut short has given all that it can, until it changes."""
    for record in records_in(folder):
        is_whole = all((folder / name).exists() for name in record.files.values())
        is_final = not record.is_cut or local_path(job.source)
        if record.job_id == job.id and is_whole and is_final and not record.is_stopped:
            return record
    return None


def _reported(error: Exception, label: str) -> str:
    if isinstance(error, (MovdetError, OSError)):
        print(f"movdet: error: {printable(error)}", file=sys.stderr, flush=True)
        return str(error)
    LOG.exception("%s failed", printable(label))
    return repr(error)
