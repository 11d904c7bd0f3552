"""The detector on one host and the tracker on another, as two network namespaces with one link."""

import os
import shutil
import subprocess
import sys

import pytest
from footage import CAMERA_PROFILE, frame_with, walk, write_video
from ros_rig import Nodes, wait_until

LISTENER = """
import rclpy
from vision_msgs.msg import Detection2DArray
rclpy.init()
node = rclpy.create_node("listener", namespace="/hosts")
for topic in ("detections", "tracks"):
    show = lambda m, t=topic: print(t, len(m.detections), flush=True)
    node.create_subscription(Detection2DArray, topic, show, 50)
rclpy.spin(node)
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


@pytest.fixture
def hosts():
    names = [f"movdet{os.getpid()}{side}" for side in "ab"]
    if (
        not shutil.which("ip")
        or subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode
    ):
        pytest.skip("network namespaces need root and iproute2")
    try:
        ip(f"netns add {names[1]}")
        ip(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 192.0.2.{number}/24 dev wire")
            ip(f"-n {name} link set lo up")
            ip(f"-n {name} link set wire up")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def test_tracks_go_on_while_the_link_is_cut_and_detections_return_with_it(hosts, tmp_path):
    # These namespaces reach nothing but each other. Its own /dev/shm keeps the server's DDS
    # on the wire.
    environment = {k: v for k, v in os.environ.items() if k != "ROS_LOCALHOST_ONLY"} | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"
    }
    camera = environment | {"FASTRTPS_DEFAULT_PROFILES_FILE": str(CAMERA_PROFILE)}
    own_memory = ["sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]
    robot, server = (
        ["ip", "netns", "exec", hosts[0]],
        ["ip", "netns", "exec", hosts[1], *own_memory],
    )
    # To and fro for long enough that the stream does not start over while the link is cut.
    frames = [frame_with(walk(5 + abs(index % 100 - 50))) for index in range(3000)]
    clip, log = write_video(tmp_path / "walk.mp4", frames), tmp_path / "heard.txt"
    playing = {
        "source": str(clip),
        "loop": True,
        "compressed": True,
        "lockstep": False,
        "speed": 0.5,
    }
    with log.open("w") as output:
        listener = subprocess.Popen(
            [*robot, sys.executable, "-c", LISTENER], stdout=output, env=environment
        )
    processes = [
        Nodes("player", "/hosts", prefix=robot, environment=camera, **playing),
        Nodes("tracker", "/hosts", prefix=robot, environment=environment),
        Nodes("detector", "/hosts", prefix=server, environment=environment),
    ]

    def from_now():
        known = len(log.read_text())
        return lambda line: log.read_text()[known:].count(line)

    try:
        heard = from_now()
        wait_until(lambda: heard("tracks 1") > 10, "tracks from the other host's detections")
        ip(f"-n {hosts[1]} link set wire down")
        heard = from_now()
        wait_until(lambda: heard("tracks") > 15)
        heard = from_now()
        wait_until(lambda: heard("tracks 1") > 90, "tracks without the link")
        assert heard("detections") == 0
        ip(f"-n {hosts[1]} link set wire up")
        heard = from_now()
        wait_until(
            lambda: heard("detections 1") > 10 and heard("tracks 1") > 10,
            "detections after the cut",
        )
    finally:
        listener.kill()
        listener.wait()
        codes = [nodes.stop() for nodes in processes]
        print(*(nodes.log for nodes in processes))
    assert codes == [0, 0, 0]
