"""`movdet eval stream`: many targets."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import configuration
from movdet_ros.evaluation.mot_sequences import find_mot_sequences, find_still_clips
from movdet_ros.evaluation.stream import Options, evaluate_stream


def execute(options: Namespace) -> None:
    settings = configuration(options)
    sequences = [sequence for folder in options.folders for sequence in find_mot_sequences(folder)]
    sequences += [clip for folder in options.still for clip in find_still_clips(folder)]
    print(
        evaluate_stream(
            sequences,
            settings,
            options.out,
            Options(options.overlay, options.chosen, options.without, options.trials),
        )
    )
    print(f"Report: {options.out / 'report.html'}")
