"""Ctrl-C and SIGTERM, for a command that writes files."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stopped_by_signals(stop: threading.Event, *, at_once: bool = False) -> Iterator[None]:
    """A signal only sets `stop`: an exception in the middle of a write would spoil that file.

    With `at_once` it raises too, for a slow step that writes nothing.
    """

    def handle(*_: object) -> None:
        stop.set()
        if at_once:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
