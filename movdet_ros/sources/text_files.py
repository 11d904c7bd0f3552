"""Reads users' text files."""

from __future__ import annotations

from pathlib import Path

from movdet_ros.core.errors import InputError


def read_text(path: Path, max_bytes: int = 256 << 20) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than {max_bytes >> 20} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
