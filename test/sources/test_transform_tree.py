import tracemalloc

import numpy as np
import pytest
from spatial import MOUNT, tf

from movdet_ros.core.errors import InputError
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.sources.transform_tree import MOST_FRAMES, Transforms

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


def drive(tree, seconds, x=None, parent="odom", child="base"):
    """By default the robot goes along x at 1 m/s."""
    for now in seconds:
        pose = placed((now if x is None else x, 0, 0))
        tree.add(tf(round(now * SECOND), parent, child, pose), is_static=False)


def x_at(tree, seconds, goal="odom"):
    return tree.lookup(goal, "base", round(seconds * SECOND))[0, 3]


def test_any_gap_within_ten_seconds_is_interpolated(tree):
    drive(tree, [11.23, 12.19, 13.3, 19.9])
    for seconds in (10.1, 10.7, 12.8, 16):
        assert x_at(tree, seconds) == pytest.approx(seconds)


@pytest.mark.parametrize("late", [98.5, 93, 60, 0])
def test_one_late_sample_costs_no_pose(late):
    tree = Transforms()
    drive(tree, [*np.arange(99, 100.01, 0.1), late])
    assert x_at(tree, 99.95) == pytest.approx(99.95)
    drive(tree, [100.1])
    assert tree.newest("odom", "base") == round(100.1 * SECOND)
    assert x_at(tree, 99.25) == pytest.approx(99.25)


@pytest.mark.parametrize("ran_for", [3, 30])
def test_a_restarted_simulator_is_not_mixed_with_its_last_run(ran_for):
    tree = Transforms()
    drive(tree, np.arange(0.01, ran_for, 0.05), x=-7)
    drive(tree, [0.03, 0.08])
    for now in np.arange(0.13, 4, 0.05):
        drive(tree, [now])
        assert tree.newest("odom", "base") == round(now * SECOND)
        assert x_at(tree, now - 0.01) == pytest.approx(now - 0.01)


def test_a_frame_has_the_parent_that_it_had_at_the_stamp(tree):
    tree.add(tf(0, "odom", "lift", placed((100, 0, 0))), is_static=True)
    drive(tree, [10.4, 10.5], parent="lift")
    assert x_at(tree, 10.15) == pytest.approx(10.15)
    assert x_at(tree, 10.35) == pytest.approx(10.2)
    assert x_at(tree, 10.45) == pytest.approx(110.45)


@pytest.mark.parametrize(("parent", "child"), [("base", "base"), ("", "base"), ("odom", "")])
def test_a_link_to_itself_or_without_a_name_is_passed_over(tree, parent, child):
    drive(tree, [10.3], x=0, parent=parent, child=child)
    assert x_at(tree, 10.25) == pytest.approx(10.25, abs=0.01)
    with pytest.raises(InputError, match="does not link"):
        tree.lookup("odom", "", 10 * SECOND)


def test_stamp_zero_asks_for_the_latest_time_that_all_links_have(tree):
    drive(tree, [10, 10.1], x=5, parent="map", child="odom")
    assert x_at(tree, 0) == pytest.approx(10.2)
    assert x_at(tree, 0, "map") == pytest.approx(15.1)


def test_of_samples_with_one_stamp_the_last_counts(tree):
    drive(tree, [10.2], x=3)
    assert x_at(tree, 10.2) == 3


def test_a_loop_ends_in_an_error(tree):
    drive(tree, [10, 10.2], parent="base", child="odom")
    with pytest.raises(InputError, match="does not link"):
        x_at(tree, 10.1, "map")


@pytest.mark.parametrize("step", [0, 1, -1, SECOND // 10, -SECOND // 10])
@pytest.mark.parametrize("start", [500, 9000])
def test_memory_stays_level_whatever_the_stamps_do(start, step):
    tree, message = Transforms(), tf(0, "odom", "base", np.eye(4))
    drive(tree, [1000])
    stamp = message.transforms[0].header.stamp
    tracemalloc.start()
    for index in range(3000):
        stamp.sec, stamp.nanosec = divmod(start * SECOND + index * step, SECOND)
        tree.add(message, is_static=False)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 50_000


def test_frames_of_passing_objects_do_not_displace_the_robots_own(tree):
    message = tf(10 * SECOND, "optical", "", np.eye(4))
    tree.newest("odom", "base")
    for index in range(MOST_FRAMES + 50):
        message.transforms[0].child_frame_id = f"object_{index}"
        tree.add(message, is_static=False)
    drive(tree, [10.1], x=5, parent="map", child="odom")
    assert tree.lookup("map", "laser", round(10.1 * SECOND))[0, 3] == pytest.approx(15, abs=0.01)
    with pytest.raises(InputError, match="does not link"):
        tree.newest("optical", "object_0")
