"""`movdet pairs`: makes a table of frame pairs."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.evaluation.pair_table import Sampling, write_pair_table


def execute(options: Namespace) -> None:
    sampling = Sampling(options.every, options.gap[0], options.gap[1], options.seed)
    count = write_pair_table(
        options.folders, sampling, options.exclude, options.corrections, options.out
    )
    print(f"Wrote {count} pairs to {options.out}")
