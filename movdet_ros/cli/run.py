"""`movdet run`: the pipeline over one source or many, into files, without ROS."""

from __future__ import annotations

import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from movdet_ros.cli.batch import find_sources, run_batch
from movdet_ros.cli.job import Job
from movdet_ros.cli.options import configuration
from movdet_ros.core.errors import SettingsError


def execute(options: Namespace) -> int:
    if options.end is not None and options.end <= options.start:
        raise SettingsError("--end must be later than --start")
    settings, sources = configuration(options), find_sources(options.sources, options.out)
    status = 0
    with _stopped_by_signals() as stop:
        if len(options.sources) == 1 and list(sources) == options.sources:
            Job(options.sources[0], options, settings).run(options.out, stop)
        else:
            status = run_batch(sources, options, settings, stop)
    if stop.is_set():
        raise KeyboardInterrupt
    return status


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """A signal only sets a flag: an exception in the middle of a write would spoil that file."""
    stop = threading.Event()
    before = {n: signal.signal(n, lambda *_: stop.set()) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
