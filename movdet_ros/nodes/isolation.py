"""Keeps the traffic of a demo, a benchmark or a test away from any robot on the network."""

from __future__ import annotations

import os


def private_ros_environment() -> dict[str, str]:
    """Loopback only, on a domain that other runs on this machine are unlikely to share."""
    local = "ROS_LOCALHOST_ONLY" if os.environ.get("ROS_DISTRO") == "humble" else ""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(50 + os.getpid() % 50),
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    } | ({local: "1"} if local else {})
