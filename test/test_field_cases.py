"""Conditions from the field, laid over real video."""

import itertools

import cv2
import numpy as np
import pytest
from footage import noisy

from movdet_ros import Pipeline
from movdet_ros.core.footage import Footage
from movdet_ros.evaluation.mot_metrics import score_stream
from movdet_ros.evaluation.mot_sequences import MotSequence, find_mot_sequences, find_still_clips
from movdet_ros.evaluation.spatial_truth import with_depth

FRAMES, RATE = 70, 7
pytestmark = pytest.mark.accuracy


@pytest.fixture(scope="module")
def walkers(data):
    """PETS: its first frames, their truth, and the scene without its people."""
    (sequence,) = find_mot_sequences(data / "multi/PETS09-S2L1")
    kept = [s.image for s in sequence.footage.shots() if s.number <= FRAMES or s.number % 40 == 0]
    empty = np.median(kept[FRAMES:], axis=0).astype(np.uint8)
    return kept[:FRAMES], [sequence.truth[number] for number in range(1, FRAMES + 1)], empty


def tracks_of(images, rate=RATE):
    pipeline = Pipeline()
    return [
        [(t.id, t.box) for t in pipeline.process(image, i / rate).tracks]
        for i, image in enumerate(images)
    ]


def f1(images, truth):
    sequence = MotSequence("", Footage(None, RATE, FRAMES), dict(enumerate(truth, 1)))
    return score_stream(sequence, tracks_of(images))["f1"]


@pytest.fixture(scope="module")
def clean(walkers):
    return f1(*walkers[:2])


def with_bands(image, index, _):
    rows = np.linspace(0, 2, len(image))[:, None, None]
    return (image * (1 + 0.15 * np.sin(2 * np.pi * (rows + 0.4 * index)))).clip(0, 255).astype("u1")


def with_long_shadows(image, _, boxes):
    shade = np.zeros(image.shape[:2], np.float32)
    for _, (x, y, w, h) in boxes:
        cv2.ellipse(shade, ((x + w / 2 - h / 2, y + 1.05 * h), (h, 0.6 * w), -8), 0.5, cv2.FILLED)
    for _, box in boxes:
        shade[box._replace(h=0.9 * box.h).pixels()] = 0
    return (image * (1 - cv2.blur(shade, (3, 3)))[..., None]).astype(np.uint8)


def now_and_then_wrapped(image, index, _):
    return np.roll(image, -200, axis=1) if index % 20 == 12 else image


@pytest.mark.parametrize("fault", [with_bands, with_long_shadows, now_and_then_wrapped])
def test_moving_light_and_corrupt_frames_cost_little(walkers, clean, fault):
    images, truth, _ = walkers
    assert f1(map(fault, images, range(FRAMES), truth), truth) > 0.8 * clean > 0.55


def test_far_people_in_a_wide_view_are_found_as_on_a_crop(walkers):
    images, truth, empty = walkers
    small = [
        cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for image in images
    ]
    truth = [[(name, box.rescaled(0.5, 0.5)) for name, box in boxes] for boxes in truth]

    def widened(image):
        wide = cv2.resize(empty, (1920, 540))
        wide[:288, :384] = image
        return wide

    assert f1(map(widened, small), truth) > 0.9 * f1(small, truth)


@pytest.mark.parametrize("rows", [54, 90])
def test_the_robots_own_body_gets_no_track(walkers, rows):
    empty = walkers[2]
    body = cv2.resize(empty[:120, 300:], (540, rows))[..., ::-1]

    def view(index):
        image = empty[100:460, round(110 + 100 * np.sin(index / 10)) :][:, :540].copy()
        image[-rows:] = body
        return noisy(image, 2, index)

    assert not any(tracks_of(map(view, range(60)), 15))


def test_rain_at_night_gets_no_track(walkers):
    night, rng = cv2.cvtColor(walkers[2], cv2.COLOR_BGR2GRAY) // 3, np.random.default_rng(0)

    def rainy(index):
        streaks = np.zeros_like(night)
        for x, y, length in rng.integers((0, -40, 25), (768, 576, 90), (60, 3)).tolist():
            cv2.line(streaks, (x, y), (x - length // 6, y + length), rng.uniform(40, 160), 2)
        return noisy(cv2.add(night, cv2.blur(streaks, (3, 3))), 3, index)

    assert not any(tracks_of(map(rainy, range(60)), 15))


def test_two_hundred_small_movers_fill_max_tracks(walkers):
    scene, rng = cv2.resize(walkers[2], (1280, 720)), np.random.default_rng(0)
    looks = rng.integers(0, 255, (200, 3, 3, 3), np.uint8).repeat(8, axis=1).repeat(8, axis=2)
    starts = np.array([(30 + 61 * col, 40 + 66 * row) for col in range(20) for row in range(10)])
    steps = 2 * np.exp(1j * rng.uniform(0, 7, 200))

    def view(index):
        image, places = scene.copy(), starts + index * np.column_stack([steps.real, steps.imag])
        for look, (x, y) in zip(looks, places.clip(0, (1256, 696)).astype(int), strict=True):
            image[y : y + 24, x : x + 24] = look
        return image

    assert len(tracks_of(map(view, range(25)), 25)[-1]) >= 45


def test_one_frame_in_two_seconds_still_gives_tracks(data):
    (sequence,) = find_mot_sequences(data / "multi/PETS09-S2L1")
    shots = itertools.islice(sequence.footage.shots(), 0, 40 * 14, 14)
    assert sum(map(bool, tracks_of((shot.image for shot in shots), 0.5))) > 20


@pytest.mark.parametrize(
    "pick", [lambda i: max(i - 1, 0), lambda i: min(i, 10)], ids=["late", "frozen"]
)
def test_depth_out_of_step_gives_next_to_no_track(data, pick):
    (clip,) = find_still_clips(data / "still/kitti_parked")
    shots, pipeline = list(with_depth(clip.footage, clip.folder, []).shots()), Pipeline()
    results = (
        pipeline.process(shot.image, shot.seconds, shots[pick(index)].depth, shot.camera)
        for index, shot in enumerate(shots)
    )
    assert np.mean([bool(result.tracks) for result in results]) <= 0.05
