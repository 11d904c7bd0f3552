"""`movdet eval stream`: many targets."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import configuration
from movdet_ros.evaluation.mot_sequences import find_mot_sequences, find_still_clips
from movdet_ros.evaluation.stream import Options, evaluate_stream
from movdet_ros.evaluation.yolox import Yolox


def execute(options: Namespace) -> None:
    settings = configuration(options)
    rate, yolox = settings.player.frame_rate, options.yolox and Yolox(options.yolox)
    sequences = [each for folder in options.folders for each in find_mot_sequences(folder, rate)]
    sequences += [clip for folder in options.still for clip in find_still_clips(folder, rate)]
    wanted = Options(options.overlay, options.chosen, options.without, options.trials, yolox)
    print(evaluate_stream(sequences, settings, options.out, wanted))
    print(f"Report: {options.out / 'report.html'}")
