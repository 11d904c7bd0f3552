"""`movdet demo`: the real nodes on a source."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import require_ros


def execute(options: Namespace) -> None:
    require_ros()
    from movdet_ros.nodes.demo import run_demo

    run_demo(options.source or "scene", options.out, options.ros_arguments)
