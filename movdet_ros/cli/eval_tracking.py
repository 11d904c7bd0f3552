"""`movdet eval tracking`: one target, one pass."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import chosen, configuration
from movdet_ros.evaluation.sequences import find_sequences, read_attributes
from movdet_ros.evaluation.tracking import evaluate_tracking
from movdet_ros.evaluation.tracking_peers import NANOTRACK
from movdet_ros.evaluation.tracking_runs import Entrant


def execute(options: Namespace) -> None:
    settings = configuration(options)
    found = {sequence.name: sequence for sequence in find_sequences(options.folder)}
    sequences = [found[name] for name in chosen(options.sequences, found, "sequence")]
    attributes = read_attributes(options.folder, sequences)
    names = list(dict.fromkeys(name.strip().lower() for name in options.trackers))
    entrants = [Entrant(name, settings) for name in names]
    if options.nanotrack:
        entrants.append(Entrant(NANOTRACK, settings, tuple(options.nanotrack)))
    print(evaluate_tracking(sequences, attributes, entrants, options.out))
    print(f"Report: {options.out / 'report.html'}")
