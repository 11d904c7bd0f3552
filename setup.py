import os
from glob import glob

from setuptools import find_packages, setup

NAME = "movdet_ros"
NODES = ("detector", "tracker", "overlay", "player", "nodes")
HAS_ROS = bool(os.environ.get("ROS_DISTRO"))
# It demands the one torch that it was built for, and pip would replace a robot's own with that.
# tools/setup.sh adds the build that fits.
TORCHVISION = 'torchvision; "tegra" not in platform_release'
# A ROS installation has its own OpenCV, and pip's would replace the NumPy that it was built for.
OPENCV = [] if HAS_ROS else ["opencv-contrib-python-headless>=4.5,<5"]

setup(
    name=NAME,
    version="0.1.0",
    description="Finds whatever moves in front of a camera, whatever its class, and tracks it.",
    maintainer=NAME,
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "*/templates/*",
            "nodes/*.xml",
            "detection/weights.*",
            "networks/*.onnx",
            "tracking/visual/filters/*.onnx",
            "tracking/*.json",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "av>=14.1",
        # The hub's client. This release fails on a very long HF_HUB_ETAG_TIMEOUT.
        'httpx2!=2.19.0; python_version >= "3.11"',
        "huggingface_hub",
        "jinja2",
        "lz4",
        "mcap",
        "numba!=0.58.0",  # It claims Humble's NumPy 1.21, and then refuses it.
        "numpy",
        "onnx",
        "onnxruntime",
        *OPENCV,
        "pillow",
        "psutil",
        "pyyaml",
        "rosbags>=0.11",
        "safetensors",
        "scipy",
        "torch>=2.1,<2.15",  # networks/export.py uses an exporter that a later one may drop.
        *([] if HAS_ROS else [TORCHVISION]),
        "tqdm",
        "zstandard",
    ],
    extras_require={
        "eval": ["matplotlib>=3.6", "motmetrics"],
        "detr": ["transformers", "timm"],
        "test": ["pytest", "hypothesis"],
    },
    entry_points={
        "console_scripts": [
            f"movdet = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.cli.main:{node}" for node in NODES),
        ]
    },
)
