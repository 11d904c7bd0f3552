"""A laser scanner in place of depth, on the built-in scene and on real video."""

import math

import numpy as np
import pytest
from room import K, view
from spatial import drive

from movdet_ros import Pipeline
from movdet_ros.core.boxes import overlaps
from movdet_ros.core.errors import InputError
from movdet_ros.evaluation.mot_metrics import MATCH
from movdet_ros.evaluation.mot_sequences import find_mot_sequences
from movdet_ros.evaluation.spatial_truth import read_poses, read_world, with_depth
from movdet_ros.simulation.scene import RATE, Scene
from movdet_ros.tracking.association import assign

UNDER_CAMERA = 0.8


@pytest.mark.parametrize("has_poses", [True, False])
def test_the_scenes_scan_gives_velocities_over_the_ground(has_poses):
    scene, pipeline, errors = Scene(), Pipeline(), []
    for index, (shot, truths) in enumerate(drive()[:36]):
        pose, points = shot.pose if has_poses else None, scene.points(index / RATE)
        result = pipeline.process(shot.image, shot.seconds, None, shot.camera, pose, points=points)
        to_world = np.eye(4) if has_poses else shot.pose
        for mover in result.obstacles * (index > 15):
            position = (to_world @ (*mover.position, 1))[:3]
            truth = min(truths, key=lambda truth: math.dist(truth.position, position))
            assert result.has_depth and math.dist(truth.position, position) < 0.6
            errors.append(math.dist(to_world[:3, :3] @ mover.velocity, truth.velocity))
    assert len(errors) > 50 and np.median(errors) < 0.25


def level_scan(depth, matrix):
    """In each column, the pixel that lies in the scan's plane."""
    rows, columns = np.indices(depth.shape)
    points = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(matrix).T
    points *= depth[..., None]
    off = abs(points[..., 1] - UNDER_CAMERA)
    return points[off.argmin(axis=0), columns[0]][off.min(axis=0) < 0.1]


@pytest.mark.accuracy
def test_a_scan_cut_from_kittis_depth(data):
    (sequence,) = find_mot_sequences(data / "travel/kitti_city")
    world, pipeline, matched = read_world(sequence.folder), Pipeline(), []
    for shot in with_depth(sequence.footage, sequence.folder, read_poses(sequence.folder)).shots():
        given = shot.image, shot.seconds, None, shot.camera, shot.pose
        tracks = pipeline.process(*given, points=level_scan(shot.depth, shot.camera.matrix)).tracks
        truth = sequence.truth.get(shot.number, [])
        pairs = assign(overlaps([box for _, box in truth], [t.box for t in tracks]), MATCH)
        matched += [(tracks[c], world[shot.number, int(truth[r][0])]) for r, c in pairs.items()]
    placed = [(track, true) for track, true in matched if track.position is not None]
    position = np.median([math.dist(track.position[:2], true[:2]) for track, true in placed])
    velocity = np.median([math.dist(track.velocity[:2], true[3:5]) for track, true in placed])
    print(len(placed) / len(matched), position, velocity)
    assert len(placed) >= 0.9 * len(matched) > 180 and position <= 0.5 and velocity <= 0.7


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[0.0, 0, 1]], "NumPy array"),
        (np.ones((5, 2)), r"\(N, 3\)"),
        (np.ones((5, 3), int), "float"),
        (np.full((5, 3), 2500.0), "in metres"),
        (np.broadcast_to(1.0, (10**9, 3)), "the limit is"),
    ],
)
def test_bad_points_are_named(points, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline().process(view(0)["frame"], 0, camera=K, points=points)
