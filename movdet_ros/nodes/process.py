"""Runs nodes in this process until they finish or a signal comes."""

from __future__ import annotations

import atexit
import gc
import itertools
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from movdet_ros.core.errors import SettingsError
from movdet_ros.nodes.dds_profile import enlarge_receive_buffers, suits_profile, use_profile
from movdet_ros.nodes.detector import DetectorNode
from movdet_ros.nodes.executor import FrameExecutor
from movdet_ros.nodes.managed import ManagedNode
from movdet_ros.nodes.overlay import OverlayNode
from movdet_ros.nodes.player import PlayerNode
from movdet_ros.nodes.tracker import TrackerNode
from movdet_ros.parameters.parameter_file import check_parameter_file, unreached

# Launch arguments come as JSON in this variable. ROS would let a file's section win over them,
# and would write a URL's password into its logs.
OVERRIDES = "MOVDET_OVERRIDES"
EXIT_SECONDS = 10
NODES: dict[str, Callable[..., ManagedNode[Any]]] = {
    "player": PlayerNode,
    "detector": DetectorNode,
    "tracker": TrackerNode,
    "overlay": OverlayNode,
}


@contextmanager
def running_nodes(names: Sequence[str], ros_arguments: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The nodes by name, started. They stop, and close their files, when the block ends."""
    files = [Path(f) for flag, f in itertools.pairwise(ros_arguments) if flag == "--params-file"]
    sections = {file: [name for name, _ in check_parameter_file(file)] for file in files}
    forced = [
        Parameter(name, value=value)
        for name, value in json.loads(os.environ.get(OVERRIDES, "{}")).items()
    ]
    if receives_by_udp := suits_profile():
        use_profile()
    try:
        rclpy.init(args=["movdet", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise SettingsError(re.sub(r",? at \S+:\d+", "", " ".join(str(error).split()))) from None
    nodes: dict[str, ManagedNode[Any]] = {}
    try:
        for name in names:
            nodes[name] = NODES[name](parameter_overrides=forced)
            for file, names_in_file in sections.items():
                for section in unreached(
                    names_in_file, name, nodes[name].get_fully_qualified_name()
                ):
                    nodes[name].get_logger().warning(
                        f"{file}: the section {section} does not apply to this node; "
                        f"name it /**/{name}"
                    )
        if receives_by_udp:
            enlarge_receive_buffers()
        for node in nodes.values():
            node.autostart()
        yield nodes
    finally:
        for node in nodes.values():
            node.halt()
        for node in nodes.values():
            node.destroy_node()
        rclpy.shutdown()
        # The wheels' Fast DDS may spin for ever in its exit handler, if a peer comes or goes just
        # then. All files are closed by now.
        if os.name == "posix":
            atexit.register(signal.alarm, EXIT_SECONDS)


def spin(nodes: Sequence[Any], is_done: Callable[[], bool]) -> None:
    """A signal only sets a flag here: an exception raised inside rclpy could leave it locked."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    executor = FrameExecutor()
    for node in nodes:
        executor.add_node(node)
    # A full collection would walk all that the libraries have loaded, and delay a frame by 0.1 s.
    gc.freeze()
    # By default, a thread that comes back from compiled code may wait 5 ms for the GIL.
    sys.setswitchinterval(0.0005)
    while not (stop.is_set() or is_done()):
        executor.spin_once(timeout_sec=0.1)


def run_nodes(names: Sequence[str], ros_arguments: Sequence[str]) -> None:
    with running_nodes(names, ros_arguments) as nodes:
        spin(list(nodes.values()), lambda: all(node.is_finished for node in nodes.values()))
