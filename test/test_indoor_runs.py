"""Positions and velocities on rendered indoor runs, with noisy depth and drifting odometry."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import chi2

from movdet_ros import Pipeline
from movdet_ros.core.boxes import overlaps
from movdet_ros.core.camera import Camera
from movdet_ros.evaluation.mot_metrics import MATCH
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.simulation.rendering.stage import Lens
from movdet_ros.simulation.rendering.textures import Textures
from movdet_ros.simulation.scanner import below, scan_of
from movdet_ros.tracking.association import assign
from training.scenes import TrainingScene
from training.sensors import ColourSensor, DepthSensor

RUNS, RATE, REACH = 16, 15, 8.0
TIMES = np.arange(-1.5, 1.5, 1 / RATE)
SCAN_RATE, SCAN_HEIGHT, SCAN_AHEAD = 10, 0.25, 0.15
UNTRAINED_SEED = 4711
pytestmark = pytest.mark.accuracy


def indoor_scenes():
    rng = np.random.default_rng(UNTRAINED_SEED)
    textures = Textures(rng, 3)
    for index in itertools.count():
        palette = Palette(np.random.default_rng((UNTRAINED_SEED, index)), textures)
        scene = TrainingScene(palette)
        if scene.place == "hall" and scene.shoot.kind == "walk" and scene.shoot.distance < REACH:
            yield palette, scene


def newest_scan(scene, seconds):
    count = math.floor(seconds * SCAN_RATE + 1e-6)
    then, rng = count / SCAN_RATE, np.random.default_rng(abs(count))
    scanner = below(camera := scene.shoot.pose(then), SCAN_HEIGHT, SCAN_AHEAD)
    return scan_of(scene.stage, then, scanner, camera, rng).points(max(seconds - then, 0))


def run(palette, scene):
    """Yields each frame's tracks with depth, those with a laser scanner, and its movers as
    (box, counts, position, velocity) in odom."""
    shoot, pipeline, scanning = scene.shoot, Pipeline(), Pipeline()
    shoot.distortion = 0.0
    colour, sensor = ColourSensor(palette, is_crisp=True), DepthSensor(palette, REACH)
    slip = palette.rng.normal(0, 0.01, 3)
    for seconds in TIMES:
        pose, lens, late = shoot.pose(seconds), shoot.lens(seconds), seconds + sensor.delay
        rendering = scene.stage.render(seconds, pose, lens)
        image = colour.expose(rendering.image, seconds, shoot.sweep(seconds) * lens.focal, None, 1)
        half = Lens(lens.width // 2, lens.height // 2, lens.focal / 2)
        depth = sensor.measure(scene.stage.depth(late, shoot.pose(late), half))
        drift = placed((*slip[:2] * seconds, 0), slip[2] * seconds)
        result = pipeline.process(image, seconds + 10, depth, Camera(lens.matrix), drift @ pose)
        given = image, seconds + 10, None, Camera(lens.matrix), drift @ pose
        scanned = scanning.process(*given, points=newest_scan(scene, seconds))
        movers = []
        for mover, (box, visible) in zip(scene.movers, rendering.sightings, strict=False):
            centre, velocity = mover.centre(seconds), mover.velocity(seconds)
            is_near = np.linalg.norm(centre - pose[:3, 3]) < REACH
            counts = is_near and visible > 0.5 and np.linalg.norm(velocity) > 0.1
            if visible:
                movers.append((box, counts, (drift @ (*centre, 1))[:3], drift[:3, :3] @ velocity))
        yield result.tracks, scanned.tracks, movers


@pytest.fixture(scope="module")
def scores():
    wanted, false, matched, by_scan = 0, 0, [], []
    for palette, scene in itertools.islice(indoor_scenes(), RUNS):
        for tracks, scanned, movers in run(palette, scene):
            pairs = assign(overlaps([m[0] for m in movers], [t.box for t in scanned]), MATCH)
            by_scan += [(scanned[c], movers[r][3]) for r, c in pairs.items() if movers[r][1]]
            overlap = overlaps([mover[0] for mover in movers], [track.box for track in tracks])
            pairs = assign(overlap, MATCH)
            wanted += sum(mover[1] for mover in movers)
            matched += [(tracks[c], *movers[r][2:]) for r, c in pairs.items() if movers[r][1]]
            # A track that belongs to a far or mostly hidden mover counts neither way.
            false += sum(
                col not in pairs.values()
                and (not overlap[:, col].any() or movers[overlap[:, col].argmax()][1])
                for col in range(len(tracks))
            )
    located = [row for row in matched if row[0].position is not None]
    misses = [(track.position - true, track.covariance) for track, true, _ in located]
    errors = [math.dist(t.velocity, true) for t, true in by_scan if t.velocity is not None]
    scores = {
        "scan_located": len(errors) / len(by_scan),
        "scan_velocity": np.median(errors),
        "f1": 2 * len(matched) / (wanted + len(matched) + false),
        "located": len(located) / len(matched),
        "velocity": np.median([np.linalg.norm(t.velocity - true) for t, _, true in located]),
        "inside": np.mean([m @ np.linalg.solve(c, m) < chi2.ppf(0.95, 3) for m, c in misses]),
    }
    print(scores)
    return scores


def test_four_in_five_movers_within_reach_are_found_and_have_a_position(scores):
    assert scores["f1"] >= 0.8 and scores["located"] > 0.9


def test_their_velocities_are_right(scores):
    assert scores["velocity"] <= 0.2


def test_the_covariance_tells_the_error(scores):
    assert 0.85 <= scores["inside"] <= 0.99


def test_a_laser_scanner_gives_velocities_too(scores):
    assert scores["scan_located"] > 0.9 and scores["scan_velocity"] <= 0.3
