"""Output that appears whole or not at all."""

from __future__ import annotations

import fcntl
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial-"


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder that goes at the end of the block. It is locked for as long as it is used."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=PARTIAL) as name, _opened(name) as handle:
        with suppress(OSError):  # Where there are no locks, no scratch is taken to be abandoned.
            fcntl.flock(handle, fcntl.LOCK_SH)
        yield Path(name)


def remove_abandoned(folder: Path, marker: str) -> None:
    """Removes the scratch folders that hold this file, and whose process was killed."""
    for path in list(folder.glob(f"{PARTIAL}*/{marker}")):
        with suppress(OSError), _opened(path.parent) as handle:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path.parent)


@contextmanager
def _opened(folder: Path | str) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block ends without an error."""
    with scratch_in(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def free_name(path: Path) -> Path:
    """`path`, or the first of name-2, name-3 and so on that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(other for other in itertools.chain([path], numbered) if not other.exists())
