"""`movdet nodes`: nodes in one process."""

from __future__ import annotations

from argparse import Namespace

from movdet_ros.cli.options import require_ros


def execute(options: Namespace) -> None:
    require_ros()
    from movdet_ros.nodes.process import run_nodes

    run_nodes(list(dict.fromkeys(options.only)), options.ros_arguments)
