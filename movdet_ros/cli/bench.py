"""`movdet bench`: speed, latency and memory beside peers."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import chosen, configuration
from movdet_ros.evaluation.bench import PARTS, run_benchmarks


def execute(options: Namespace) -> None:
    parts = chosen(options.only, PARTS, "part")
    run_benchmarks(
        parts, configuration(options), options.frames, options.sequence, options.out, options.yolox
    )
    print(f"Report: {options.out / 'report.html'}")
