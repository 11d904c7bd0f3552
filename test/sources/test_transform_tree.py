import numpy as np
import pytest
from spatial import MOUNT, tf

from movdet_ros.core.errors import InputError
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.sources.transform_tree import Transforms

SECOND = 10**9


@pytest.fixture
def tree():
    tree = Transforms()
    tree.add(tf(0, "/base", "optical", MOUNT), is_static=True)
    tree.add(tf(0, "base", "laser", placed((0, 1, 0))), is_static=True)
    for tenth in (100, 102, 101):
        pose = placed((tenth / 10, 0, 0), (tenth - 100) / 10)
        tree.add(tf(tenth * SECOND // 10, "odom", "base", pose), is_static=False)
    return tree


@pytest.mark.parametrize("seconds", [10.0, 10.05, 10.2, 10.25])
def test_poses_are_chained_interpolated_and_carried_a_little_further(tree, seconds):
    wanted = placed((seconds, 0, 0), seconds - 10) @ MOUNT
    assert tree.lookup("odom", "optical", round(seconds * SECOND)) == pytest.approx(
        wanted, abs=0.01
    )


def test_siblings_need_no_odometry(tree):
    assert tree.lookup("laser", "optical", 0) == pytest.approx(placed((0, -1, 0)) @ MOUNT)


def test_stale_and_missing_links_are_named(tree):
    with pytest.raises(InputError, match="'odom' to 'base' is stale"):
        tree.lookup("odom", "optical", 11 * SECOND)
    with pytest.raises(InputError, match="does not link 'optical' to 'map'"):
        tree.lookup("map", "optical", 10 * SECOND)


def test_a_bag_that_starts_over_and_a_transform_that_is_not_finite(tree):
    tree.add(tf(SECOND, "odom", "base", placed((1, 0, 0))), is_static=False)
    tree.add(tf(SECOND + 1, "odom", "base", placed((np.nan, 0, 0))), is_static=False)
    assert tree.newest("odom", "optical") == SECOND
    assert tree.lookup("odom", "base", SECOND)[0, 3] == 1
