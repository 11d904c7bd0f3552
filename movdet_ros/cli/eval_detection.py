"""`movdet eval detection`: the best box from two frames."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import configuration
from movdet_ros.evaluation.detection import evaluate_detection
from movdet_ros.evaluation.detection_methods import build_methods
from movdet_ros.evaluation.pair_table import read_pair_table


def execute(options: Namespace) -> None:
    settings = configuration(options).detector
    table = read_pair_table(options.table)
    methods = build_methods(settings, options.presets, ablation=options.ablation, detr=options.detr)
    print(evaluate_detection(table, methods, options.out))
    print(f"Report: {options.out / 'report.html'}")
