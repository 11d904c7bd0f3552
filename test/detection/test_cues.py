"""The weights fit only the cues that they were trained on."""

import json
from pathlib import Path

import numpy as np
import pytest
from spatial import drive

from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.cues import CELL_CUES, FINE_CUES, VERSION, CueMaker, packed
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.settings import MotionSettings

PINNED = Path(__file__).with_name("cues.json")


def cues_of(depth_of):
    estimator = EgoMotionEstimator(MotionSettings())
    for index, (shot, _) in enumerate(drive()[1:14:3]):
        seen = Observation(Frame(shot.image), shot.seconds, depth_of(shot), shot.camera)
        motion = estimator.estimate(seen)
        if not index:
            maker = CueMaker(motion.now)
        else:
            cues = maker.cues(motion, 20)
    return cues


def test_the_cues_are_those_of_their_version():
    """Each cue's mean size and its mean, in the network's bytes. If these change, raise
    `cues.VERSION`, train again, and store the printed figures."""
    planes = packed(*cues_of(lambda shot: shot.depth)).astype(float)
    groups = [
        *np.split(planes[: 4 * len(FINE_CUES)], len(FINE_CUES)),
        *planes[4 * len(FINE_CUES) :],
    ]
    names = [f"fine {name}" for name in FINE_CUES] + list(CELL_CUES)
    found = {
        name: [round(abs(group).mean(), 2), round(group.mean(), 2)]
        for name, group in zip(names, groups, strict=True)
    }
    print(json.dumps({"version": VERSION, "cues": found}))
    pinned = json.loads(PINNED.read_text())
    assert pinned["version"] == VERSION and list(pinned["cues"]) == names
    for name in names:
        # OpenCV's releases and processors round differently.
        assert found[name] == pytest.approx(pinned["cues"][name], rel=0.05, abs=0.3), name


def test_depth_that_is_sent_again_is_no_cue():
    frozen = drive()[0][0].depth
    assert not cues_of(lambda _: frozen)[1]["has_depth"].any()
