"""`colcon build`, then the real `ros2 launch` and `ros2 topic echo`."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import yaml
from drivers import DRIVERS
from ros_drivers import assert_places_the_crate, connect
from ros_rig import Rig, wait_until
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

ROOT = Path(__file__).parents[2]
INCLUDING = """
from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, actions

def show(context):
    values = dict(context.launch_configurations)
    file = values.pop("params_file")
    print("left behind:", [name for name in values if not name.startswith("ros_")], file)

def generate_launch_description():
    ours = get_package_share_directory("movdet_ros") + "/launch/pipeline.launch.py"
    return LaunchDescription([
        actions.IncludeLaunchDescription(ours),
        actions.DeclareLaunchArgument("params_file", default_value="nav2.yaml"),
        actions.OpaqueFunction(function=show),
        actions.TimerAction(period=3.0, actions=[actions.Shutdown()]),
    ])
"""
pytestmark = pytest.mark.skipif(
    not (
        importlib.util.find_spec("launch_ros") and shutil.which("ros2") and shutil.which("colcon")
    ),
    reason="launch_ros, ros2 or colcon is missing; launch_ros and ros2 have no wheels",
)


@pytest.fixture(scope="module")
def ros2(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("workspace")
    shutil.copytree(
        ROOT, workspace / "src/movdet_ros", ignore=shutil.ignore_patterns(".*", "out", "*.egg-info")
    )
    # colcon writes its own interpreter into the nodes' first line.
    build = [sys.executable, "-m", "colcon", "build", "--symlink-install"]
    subprocess.run(build, cwd=workspace, check=True)
    # Through this link the nodes find what `make setup` compiled.
    assert (workspace / "build/movdet_ros/movdet_ros").samefile(
        workspace / "src/movdet_ros/movdet_ros"
    )
    return ["bash", "-c", f'. {workspace}/install/local_setup.bash && exec ros2 "$@"', "ros2"]


@contextmanager
def launched(ros2, log, *arguments):
    with log.open("w") as output:
        command = [*ros2, "launch", "-n", "movdet_ros", "pipeline.launch.py", *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=log.parent)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(30)
        print(log.read_text())


def test_launch_shows_tracks_on_topic_echo(ros2, tmp_path):
    with launched(ros2, tmp_path / "log", "source:=scene", "loop:=true"):
        echo = [
            *ros2,
            "topic",
            "echo",
            "--no-daemon",
            "--once",
            "--filter",
            "len(m.detections) == 3",
        ]
        shown = subprocess.check_output(
            [*echo, "/tracks", "vision_msgs/msg/Detection2DArray"], timeout=180, text=True
        )
    detections = next(yaml.safe_load_all(shown))["detections"]
    assert len({item["id"] for item in detections}) == 3
    assert detections[0]["results"][0]["hypothesis"]["class_id"] == "moving"
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_arguments_win_over_the_file_and_a_dead_node_comes_back(ros2, tmp_path):
    file, log = tmp_path / "mine.yaml", tmp_path / "log"
    file.write_text(
        "/**/detector:\n  ros__parameters:\n"
        "    device: cuda:9\n    sensitivity: 0.6\n    use_sim_time: true\n"
    )
    arguments = [
        f"params_file:={file}",
        "device:=cpu",
        "single_process:=false",
        "compressed:=true",
        "image:=cam/raw",
    ]
    with (
        Rig() as rig,
        launched(
            ros2, log, f"namespace:={rig.namespace}", "source:=scene", "loop:=true", *arguments
        ),
    ):
        wait_until(lambda: any(message.detections for message in rig.heard["tracks"]))
        assert [
            rig.get("detector", name) for name in ("device", "sensitivity", "use_sim_time")
        ] == ["cpu", 0.6, True]
        assert rig.node.count_subscribers(f"{rig.namespace}/cam/raw/compressed") == 2
        os.kill(
            int(re.search(r"detector-\d+\]: process started with pid \[(\d+)", log.read_text())[1]),
            signal.SIGKILL,
        )
        wait_until(lambda: "process has died" in log.read_text())
        known = len(rig.heard["detections"])
        wait_until(lambda: len(rig.heard["detections"]) > known + 10)


def test_a_missing_source_ends_the_launch_with_an_error(ros2, tmp_path):
    with launched(ros2, tmp_path / "log", "source:=missing.mp4") as process:
        assert process.wait(120) != 0
    assert "'missing.mp4' does not exist" in (tmp_path / "log").read_text()


def test_included_before_nav2_it_leaks_no_argument(ros2, tmp_path):
    (parent := tmp_path / "robot.launch.py").write_text(INCLUDING)
    shown = subprocess.check_output([*ros2, "launch", "-n", parent], timeout=120, text=True)
    assert re.search(r"\[nodes-\d\]: process started", shown)
    assert "left behind: [] nav2.yaml" in shown
    listed = subprocess.check_output(
        [*ros2, "launch", "-s", "movdet_ros", "pipeline.launch.py"], text=True
    )
    assert "'params_file'" in listed and "'tf'" in listed


def test_named_compressed_topics_and_a_namespaces_tf_are_the_ones_taken(ros2, tmp_path):
    arguments = "image:=cam/rgb/compressed", "depth:=cam/depth/compressedDepth", "tf:=tf"
    with Rig() as rig, launched(ros2, tmp_path / "log", f"namespace:={rig.namespace}", *arguments):
        raw = [rig.node.create_publisher(Image, f"cam/{name}", 1) for name in ("rgb", "depth")]
        rig.publisher(CompressedImage, "cam/rgb/compressed")
        rig.publisher(CompressedImage, "cam/depth/compressedDepth")
        rig.publisher(CameraInfo, "cam/camera_info")
        for topic in ("tf", "tf_static"):
            wait_until(partial(rig.node.count_subscribers, f"{rig.namespace}/{topic}"), topic)
        assert not any(publisher.get_subscription_count() for publisher in raw)


@pytest.mark.parametrize("name", DRIVERS)
def test_each_drivers_documented_line_gives_positions(ros2, tmp_path, name):
    driver = DRIVERS[name]
    line = f"image:={driver.image} depth:={driver.depth}"
    assert f"`{line}`" in (ROOT / "docs/mobile-robot.md").read_text()
    with (
        Rig() as rig,
        launched(ros2, tmp_path / "log", f"namespace:={rig.namespace}", "tf:=tf", *line.split()),
    ):
        publishers = connect(rig, driver.image, driver.depth, driver.info)
        assert_places_the_crate(rig, publishers, driver)
