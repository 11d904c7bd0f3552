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
SO_RCVBUFFORCE = 33  # Linux's. It passes the kernel's limit, for a process with CAP_NET_ADMIN.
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
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        return not is_configured and _enlarged(probe) >= LEAST_BUFFER


def use_profile(file: Path = PROFILE) -> None:
    """Call before `rclpy.init`."""
    os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(file)))


def enlarge_receive_buffers() -> None:
    """Call once a node exists.

    A profile can size only a UDP transport of its own. Where ROS keeps to localhost it adds
    another, and then every packet would go out twice, and on Humble also to the network.
    """
    for connection in psutil.net_connections("udp"):
        if connection.pid == os.getpid():
            with socket.fromfd(connection.fd, connection.family, connection.type) as own:
                _enlarged(own)


def _enlarged(receiver: socket.socket) -> int:
    """Returns the size that was granted. Linux reports twice that."""
    try:
        receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, WANTED_BUFFER)
    except OSError:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER)
    return receiver.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2


def cure_for_lost_frames(middleware: str) -> str:
    """`middleware` is the name of the RMW implementation."""
    limit = f"sudo sysctl net.core.rmem_max={WANTED_BUFFER}"
    if "fastrtps" in middleware:
        return f"for Fast DDS, run `{limit}` and restart the nodes"
    if "cyclonedds" in middleware:
        return f'for Cyclone DDS, run `{limit}` and set <SocketReceiveBufferSize min="10MB"/>'
    return f"with {middleware}, make the camera reliable or let it publish compressed images"
