import os
from pathlib import Path

import pytest
from footage import CAMERA_PROFILE
from hypothesis import settings

from movdet_ros.nodes.dds_profile import suits_profile, use_profile
from movdet_ros.nodes.isolation import private_ros_environment
from movdet_ros.simulation.flat_scene import FlatScene

os.environ.update(private_ros_environment(), HF_HUB_DISABLE_TELEMETRY="1")
if not suits_profile():
    # What docs/deployment.md tells the user of such a machine to do.
    use_profile(CAMERA_PROFILE)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scene():
    return FlatScene()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("MOVDET_DATA"):
        pytest.skip("MOVDET_DATA does not name a folder of real video")
    return Path(os.environ["MOVDET_DATA"])
