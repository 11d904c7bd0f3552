import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from footage import walk_frames, write_video

from movdet_ros import __version__

ROOT = Path(__file__).parent.parent
ROS_IMPORT = re.compile(r"^\s*(from|import) (rclpy|cv_bridge|\w+_(msgs|srvs|interfaces))\b", re.M)
WITHOUT_ROS = """
import sys
sys.modules.update(dict.fromkeys(["rclpy", "cv_bridge", "sensor_msgs", "vision_msgs"]))
import movdet_ros.cli.main
assert movdet_ros.__file__.startswith(sys.argv[1])
sys.exit(movdet_ros.cli.main.main(sys.argv[2:]))
"""


def test_only_the_nodes_import_ros():
    importers = {
        path.parent.name
        for path in ROOT.glob("movdet_ros/**/*.py")
        if ROS_IMPORT.search(path.read_text())
    }
    assert importers == {"nodes"}


def test_importing_the_package_loads_neither_ros_nor_torch():
    code = "import sys; from movdet_ros import *; print({'torch', 'rclpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_versions_agree():
    assert f"<version>{__version__}<" in (ROOT / "package.xml").read_text()
    assert f'version="{__version__}"' in (ROOT / "setup.py").read_text()


def test_the_installed_package_runs_outside_the_checkout_without_ros(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(".*", "out", "build", "install", "log", "*.egg-info"),
    )
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source]
    subprocess.run(pip, check=True, capture_output=True)
    assert (site / "movdet_ros/evaluation/templates/report.html").exists()
    assert (site / "movdet_ros/nodes/node_profile.xml").exists()
    assert (site / "movdet_ros/detection/weights.default.safetensors").exists()
    assert (site / "movdet_ros/detection/weights.accurate.safetensors").exists()
    assert not (site / "training").exists()
    assert (site / "share/movdet_ros/launch/pipeline.launch.py").exists()
    # `make setup` has compiled the same sources. Numba checks that, and need not do it again.
    for compiled in ROOT.glob("movdet_ros/**/__pycache__/*.nb?"):
        (folder := site / compiled.parent.relative_to(ROOT)).mkdir(parents=True, exist_ok=True)
        shutil.copy(compiled, folder)

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_ROS, site, *arguments]
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "Found 1 track" in run("run", write_video(tmp_path / "clip.mp4", walk_frames(20))).stdout
    assert "needs ROS 2" in run("nodes").stderr
