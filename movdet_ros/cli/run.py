"""`movdet run`: the pipeline over one source or many, into files, without ROS."""

from __future__ import annotations

import threading
from argparse import Namespace

from movdet_ros.cli.batch import find_sources, run_batch
from movdet_ros.cli.job import Job
from movdet_ros.cli.options import configuration
from movdet_ros.cli.signals import stopped_by_signals
from movdet_ros.core.errors import SettingsError


def execute(options: Namespace) -> int:
    if options.end is not None and options.end <= options.start:
        raise SettingsError("--end must be later than --start")
    settings, sources = configuration(options), find_sources(options.sources, options.out)
    status, stop = 0, threading.Event()
    with stopped_by_signals(stop):
        if len(options.sources) == 1 and list(sources) == options.sources:
            Job(options.sources[0], options, settings).run(options.out, stop)
        else:
            status = run_batch(sources, options, settings, stop)
    if stop.is_set():
        raise KeyboardInterrupt
    return status
