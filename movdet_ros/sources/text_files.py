"""Reads users' text files."""

from __future__ import annotations

import io
from pathlib import Path

from movdet_ros.core.errors import InputError


def read_text(path: Path, max_bytes: int = 256 << 20) -> str:
    try:
        # A device or a pipe has no size, and may never end.
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path} is larger than {max_bytes >> 20} MB")
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
