"""`movdet compare`: two runs' tracks, for users' regression tests."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.core.errors import SettingsError
from movdet_ros.evaluation.comparison import differences, read_tracks


def execute(options: Namespace) -> int:
    if not (0 <= options.tolerance < 1 and options.frames >= 0):
        raise SettingsError("--tolerance must be from 0 to below 1, and --frames at least 0")
    expected, got = read_tracks(options.expected), read_tracks(options.got)
    found = list(differences(expected, got, 1 - options.tolerance, options.frames))
    print("\n".join(found) or f"The same {len(expected)} track{'s' * (len(expected) != 1)}")
    return int(bool(found))
