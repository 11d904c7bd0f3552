"""Generates vision_msgs into this environment with rosidl, unless it is installed already."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

UPSTREAM_HASH = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
PREFIX = Path(sys.prefix)


def point_exports_at_this_python() -> None:
    """The wheels name the include folders of the machine that built them."""
    folders = f'INTERFACE_INCLUDE_DIRECTORIES "{sysconfig.get_path("include")};{np.get_include()}"'
    for export in PREFIX.glob("share/*/cmake/*generator_pyExport.cmake"):
        text = export.read_text()
        export.write_text(re.sub(r'INTERFACE_INCLUDE_DIRECTORIES ".*"', lambda _: folders, text))


def cmake(*arguments: str) -> None:
    environment = os.environ | {
        "AMENT_PREFIX_PATH": str(PREFIX),
        "CMAKE_PREFIX_PATH": str(PREFIX),
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    command = [str(PREFIX / "bin" / "cmake"), *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nGenerating vision_msgs needs g++ and python3-dev.")


def main() -> None:
    if importlib.util.find_spec("vision_msgs"):
        return
    if os.environ.get("ROS_DISTRO"):
        sys.exit(
            f"vision_msgs is missing: sudo apt install ros-{os.environ['ROS_DISTRO']}-vision-msgs"
        )
    print("Generating vision_msgs")
    point_exports_at_this_python()
    with tempfile.TemporaryDirectory() as build:
        cmake(
            f"-S{Path(__file__).parent / 'vision_msgs_package'}",
            f"-B{build}",
            "-GNinja",
            "-DBUILD_TESTING=OFF",
            f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
            f"-DPython3_EXECUTABLE={sys.executable}",
        )
        cmake("--build", build)
        description = json.loads(next(Path(build).rglob("Detection2DArray.json")).read_text())
        if description["type_hashes"][0]["hash_string"] != UPSTREAM_HASH:
            sys.exit("The generated Detection2DArray differs from upstream's.")
        cmake("--install", build)


if __name__ == "__main__":
    main()
