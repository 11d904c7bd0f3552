"""Detector, tracker and overlay, and on request a player and rviz2."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

PACKAGE = "movdet_ros"
CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"
USER_ERROR = 2
# Each is an argument that remaps the topic of its name.
TOPICS = {
    "depth": "A registered depth image, for positions.",
    "scan": "A LaserScan, for positions without depth.",
    "points": "A lidar's PointCloud2, for positions without depth.",
    "objects": "A class detector's boxes.",
    "pick_track": "A pixel that chooses the target, as rqt_image_view publishes a click.",
    "target_pose": "The chosen target, published for Nav2's following server.",
}
# An argument that is left empty overrides nothing in the parameter file.
ARGUMENTS = {
    "image": ("image", "The camera's image topic, raw or compressed."),
    "camera_info": ("", "For bearings; by default the camera_info beside the image topic."),
    **{name: (name, text) for name, text in TOPICS.items()},
    "tf": ("/tf", "tf:=tf takes the namespace's own. Static transforms come from <tf>_static."),
    "compressed": ("", "true takes <image>/compressed and false raw images; by default either."),
    "params_file": (str(CONFIG / "pipeline.yaml"), "Parameters of all nodes."),
    "namespace": ("", "One per camera."),
    "device": ("", "auto, cpu, cuda or cuda:N."),
    "use_sim_time": ("", "true follows /clock, which the player then publishes."),
    "source": ("", "Play this video, URL, image folder, bag or camera, or scene or scene-scan."),
    "loop": ("", "true plays the source again and again."),
    "rviz": ("false", "Start rviz2."),
    "fixed_frame": ("odom", "rviz2's. Without tf to it, the camera is drawn at its origin."),
    "single_process": ("true", "true shares each decoded frame; false gives each node a process."),
    "respawn": ("true", "Restart a node that dies."),
}


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    # Without the group's scope, a Nav2 that is included next would get our params_file.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_actions)])])


def _actions(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}

    def is_true(name: str) -> bool:
        if given[name].lower() not in ("true", "false", "1", "0"):
            raise ValueError(f"{name} must be true or false, not {given[name]!r}")
        return given[name].lower() in ("true", "1")

    image = given["image"].removesuffix("/compressed")
    if image != given["image"]:
        if given["compressed"] and not is_true("compressed"):
            raise ValueError(f"compressed is false, but image is {given['image']}")
        given["compressed"] = "true"
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():
        raise ValueError(f"params_file {params_file} does not exist")
    clock = {"use_sim_time": is_true("use_sim_time")} if given["use_sim_time"] else {}
    overrides: dict[str, Any] = dict(clock)
    if given["device"]:
        overrides["device"] = given["device"]
    if given["compressed"]:
        overrides["transport"] = "compressed" if is_true("compressed") else "raw"
    if is_true("rviz"):
        overrides["marker_frame"] = given["fixed_frame"]
    topics = {
        "image": image,
        "camera_info": given["camera_info"],
        "/tf": given["tf"],
        "/tf_static": given["tf"] and f"{given['tf']}_static",
        **{name: given[name] for name in TOPICS},
    }
    remappings = [(name, topic) for name, topic in topics.items() if topic not in ("", name)]

    def node(executable: str, values: dict[str, Any], respawn: bool) -> Node:
        return Node(
            package=PACKAGE,
            executable=executable,
            namespace=given["namespace"] or None,
            parameters=[str(params_file)],
            # The nodes let these win over the file, which ROS itself does not always.
            additional_env={"MOVDET_OVERRIDES": json.dumps(values)},
            remappings=remappings,
            output="screen",
            respawn=respawn,
            respawn_delay=1.0,
            on_exit=_fail_on_user_error,
        )

    executables = ["nodes"] if is_true("single_process") else ["detector", "tracker", "overlay"]
    actions = [node(executable, overrides, is_true("respawn")) for executable in executables]
    if given["source"]:
        playing: dict[str, Any] = {
            "source": given["source"],
            "wait_for": "detector tracker overlay",
        }
        playing |= {name: is_true(name) for name in ("compressed", "loop") if given[name]}
        actions.append(node("player", playing | clock, respawn=False))
    if is_true("rviz"):
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"] or None,
                arguments=["-d", str(CONFIG / "pipeline.rviz"), "-f", given["fixed_frame"]],
                parameters=[clock] if clock else None,
                remappings=remappings,
            )
        )
    return actions


def _fail_on_user_error(event: Any, context: LaunchContext) -> None:
    """A bad parameter or a missing file would only fail again, so it ends the launch."""
    if event.returncode == USER_ERROR:
        raise RuntimeError(f"{event.process_name} cannot start; its message is above")
