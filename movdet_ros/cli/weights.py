"""`movdet weights`: fetches pretrained weights."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import chosen
from movdet_ros.networks.weights import SOURCES, ensure_weights


def execute(options: Namespace) -> None:
    for name in chosen(options.names, SOURCES, "weights"):
        print(ensure_weights(name))
