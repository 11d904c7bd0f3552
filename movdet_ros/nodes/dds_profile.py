"""Lets whole images reach the nodes from a camera that runs on Fast DDS's defaults.

Such a camera's shared memory is smaller than one VGA frame, and only its own process can change
that. The size of a UDP buffer is the receiver's to choose, so the nodes ask for their input by UDP.
"""

from __future__ import annotations

import os
import socket
from pathlib import Path

import psutil

PROFILE = Path(__file__).with_name("node_profile.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
PROFILES_IN_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")
# With less, UDP would lose frames that a camera with a large segment delivers by shared memory.
LEAST_BUFFER = 4 * 2**20
WANTED_BUFFER = 32 * 2**20


def suits_profile() -> bool:
    """The kernel allows large buffers, and the user has not set up DDS another way."""
    is_configured = (
        any(os.environ.get(name) for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))
        or any(Path(name).exists() for name in PROFILES_IN_FOLDER)
        or "fastrtps" not in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps")
    )
    has_room = BUFFER_LIMIT.exists() and int(BUFFER_LIMIT.read_text()) >= LEAST_BUFFER
    return has_room and not is_configured


def use_profile(file: Path = PROFILE) -> None:
    """Call before `rclpy.init`."""
    os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(file)))


def enlarge_receive_buffers() -> None:
    """Call once a node exists. The kernel grants up to its limit.

    A profile can size only a UDP transport of its own. Where ROS keeps to localhost it adds
    another, and then every packet would go out twice, and on Humble also to the network.
    """
    for connection in psutil.net_connections("udp"):
        if connection.pid == os.getpid():
            with socket.fromfd(connection.fd, connection.family, connection.type) as own:
                own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER)
