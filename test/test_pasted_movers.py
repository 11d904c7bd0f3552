"""Rendered movers, with their depth, pasted into real clips in which nothing else moves."""

import cv2
import numpy as np
import pytest

from movdet_ros import Pipeline
from movdet_ros.evaluation.mot_metrics import MATCH
from movdet_ros.evaluation.mot_sequences import find_still_clips
from movdet_ros.evaluation.spatial_truth import read_poses, with_depth
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import BLOCK, Figure, placed
from movdet_ros.simulation.rendering.shading import Light
from movdet_ros.simulation.rendering.stage import Actor, Lens, Stage, looking
from movdet_ros.simulation.rendering.textures import Textures

pytestmark = pytest.mark.accuracy
SECONDS, SETTLING = 2.0, 0.6


def pasted(shots, palette, heading):
    """A crate that passes the middle of the view, at half the distance of what is behind it."""
    middle = shots[len(shots) // 2]
    travel = np.linalg.norm(shots[-1].pose[:3, 3] - middle.pose[:3, 3])
    distance = travel + 0.5 * np.median(middle.depth[middle.depth > 0])
    to_world = looking((0, 0, 0), 0) @ np.linalg.inv(middle.pose)
    velocity = 0.12 * distance * np.array([np.cos(heading), np.sin(heading), 0])
    crate, far = Figure(), Figure()
    half = distance * np.array([0.05, 0.05, 0.07])
    crate.add(BLOCK, (0, 0, 0), half, palette.material(0.2 * distance, "marks", contrast=0.6))
    far.add(BLOCK, (0, 0, -500), (1, 1, 1), palette.dark())
    mover = Actor(crate, lambda t: placed(velocity * t + (distance, 0, 0), 0.5), lambda t: 0)
    stage = Stage(far, [mover], palette.textures, Light((-0.3, 0.2, 0.93), 0.4, 0.6))
    size = middle.image.shape[1::-1]
    lens = Lens(*size, middle.camera.matrix[0, 0])
    shift = np.column_stack([np.eye(2), middle.camera.matrix[:2, 2] - lens.matrix[:2, 2]])
    for shot in shots:
        seen = stage.render(shot.seconds - middle.seconds, pose := to_world @ shot.pose, lens)
        light = cv2.warpAffine(cv2.convertScaleAbs(seen.image, alpha=255), shift, size)
        own = cv2.resize(seen.depth, size, interpolation=cv2.INTER_NEAREST)
        own = cv2.warpAffine(own, shift, size, flags=cv2.INTER_NEAREST)
        depth = cv2.resize(shot.depth, size, interpolation=cv2.INTER_NEAREST)
        shows = (own > 0) & ((own < depth) | (depth == 0))
        image, depth = np.where(shows[..., None], light, shot.image), np.where(shows, own, depth)
        is_plain = own.any() and shows.sum() > 0.7 * np.count_nonzero(own)
        box = seen.sightings[0].box.shifted(*shift[:, 2]) if is_plain else None
        yield (image, shot.seconds, depth, shot.camera, pose), box, velocity


@pytest.mark.parametrize("name", ["kitchen", "kitti_parked"])
def test_a_crate_is_found_with_its_velocity(data, name):
    (clip,) = find_still_clips(data / "still" / name)
    shots = list(with_depth(clip.footage, clip.folder, read_poses(clip.folder)).shots())
    rng, count = np.random.default_rng(0), round(SECONDS * clip.footage.rate)
    palette, wanted, errors = Palette(rng, Textures(rng, 3)), 0, []
    for run, start in enumerate(range(0, len(shots) - count + 1, count)):
        pipeline = Pipeline()
        heading = (1.3, -2.2, -1.6, 0.7)[run % 4]
        for inputs, box, velocity in pasted(shots[start : start + count], palette, heading):
            tracks = pipeline.process(*inputs).tracks
            if box and inputs[1] - shots[start].seconds > SETTLING:
                wanted += 1
                errors += [
                    np.linalg.norm(track.velocity - velocity)
                    for track in tracks
                    if track.box.iou(box) >= MATCH
                ]
    print(f"{name}: found in {len(errors)} of {wanted}, off by {np.median(errors):.2f} m/s")
    assert wanted > 30 and len(errors) > 0.9 * wanted and np.median(errors) <= 0.2
