"""Generates the messages that have no wheel with rosidl, unless they are installed already."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

PACKAGES = Path(__file__).parent / "messages"
UPSTREAM_HASHES = {
    "Detection2DArray": "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
}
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
        sys.exit(f"{done.stdout}{done.stderr}\nGenerating messages needs g++ and python3-dev.")


def is_installed(package: Path) -> bool:
    """Asked of a fresh interpreter, since this one must not hold an outdated build open."""
    names = ", ".join(path.stem for path in package.glob("msg/*.msg"))
    command = [sys.executable, "-c", f"from {package.name}.msg import {names}"]
    return not subprocess.run(command, capture_output=True).returncode


def generate(package: Path) -> None:
    if distribution := os.environ.get("ROS_DISTRO"):
        apt_name = f"ros-{distribution}-{package.name.replace('_', '-')}"
        sys.exit(f"{package.name} is missing: sudo apt install {apt_name}")
    print(f"Generating {package.name}")
    point_exports_at_this_python()
    with tempfile.TemporaryDirectory() as build:
        cmake(
            f"-S{package}",
            f"-B{build}",
            "-GNinja",
            "-DBUILD_TESTING=OFF",
            f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
            f"-DPython3_EXECUTABLE={sys.executable}",
        )
        cmake("--build", build)
        for name, upstream in UPSTREAM_HASHES.items():
            for path in Path(build).rglob(f"{name}.json"):
                if json.loads(path.read_text())["type_hashes"][0]["hash_string"] != upstream:
                    sys.exit(f"The generated {name} differs from upstream's.")
        cmake("--install", build)


if __name__ == "__main__":
    for folder in sorted(PACKAGES.iterdir()):
        if not is_installed(folder):
            generate(folder)
