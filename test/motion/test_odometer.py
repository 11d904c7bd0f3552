from types import SimpleNamespace

import numpy as np
import pytest

from movdet_ros.core.observation import LatePose, Observation
from movdet_ros.motion.odometer import Odometer, WorldAnchor
from movdet_ros.simulation.rendering.parts import placed

STEP, MOVED = 0.1, np.eye(3) * 2


def along(x, turn=0.0):
    return placed((x, 0, 0), turn)


def path(poses, seen=None, meter=None):
    """The odometer's last pose. `seen` is each step as depth gives it."""
    odometer = Odometer()
    for index, pose in enumerate(poses):
        rigid = None if seen is None else SimpleNamespace(transform=seen[index])
        now = SimpleNamespace(seconds=STEP * index, observation=SimpleNamespace(pose=pose))
        step = SimpleNamespace(rigid=rigid, homography=MOVED) if index else None
        odometer.update(SimpleNamespace(now=now, step=step, is_key=True, valid=True), meter)
    return odometer.pose


@pytest.mark.parametrize("seen", [None, [along(0.1)] * 10], ids=["poses alone", "with depth"])
def test_a_jump_of_the_world_frame_is_passed_over(seen):
    poses = [along(0.1 * index + 5 * (index > 4)) for index in range(10)]
    assert path(poses, seen) == pytest.approx(along(0.9))


def test_a_failed_fit_gives_way_to_odometry():
    seen = [along(3 if index == 5 else 0.1) for index in range(10)]
    assert path([along(0.1 * index) for index in range(10)], seen) == pytest.approx(along(0.9))


def test_a_sudden_turn_that_goes_on_is_believed():
    poses = [along(0, 0.2 * max(index - 4, 0)) for index in range(10)]
    assert path(poses) == pytest.approx(along(0, 0.8))


def test_without_poses_or_depth_the_meter_gives_the_steps():
    assert path([None] * 5, meter=lambda *_: along(0.2)) == pytest.approx(along(0.8))


def anchored(known, count):
    """World poses of a robot that speeds up. `known` gives the index of tf's newest, or None."""
    anchor, offset, found = WorldAnchor(), placed((10, 5, 0), 1.0), []
    own = [along(0.01 * index**2, 0.002 * index**2) for index in range(count)]
    for index in range(count):
        pose = late = None
        if (newest := known(index)) == index:
            pose = offset @ own[index]
        elif newest is not None:
            late = LatePose(offset @ own[newest], STEP * (index - newest))
        seen = Observation(None, STEP * index, pose=pose, late_pose=late)
        found.append(anchor.world_pose(seen, own[index]))
        assert found[-1] is None or found[-1] == pytest.approx(offset @ own[index])
    return [pose is not None for pose in found]


@pytest.mark.parametrize(
    "known",
    [lambda i: i // 3 * 3, lambda i: max(i - 4, 0), lambda i: None if i % 15 else i],
    ids=["slow", "late", "with gaps"],
)
def test_the_world_frame_stays_and_is_right(known):
    assert all(anchored(known, 40))


def test_odometry_that_has_failed_must_be_steady_before_it_is_taken_again():
    in_world = anchored(lambda i: i if i < 5 or i == 30 or i > 55 else None, 90)
    assert np.count_nonzero(np.diff(in_world)) <= 2 and not in_world[31] and in_world[-1]
