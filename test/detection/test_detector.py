import cv2
import numpy as np
import pytest
import torch
from footage import frame_with, ground, noisy, walk

from movdet_ros import Box, create_detector
from movdet_ros.core.errors import InputError, SettingsError
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation


@pytest.fixture(scope="module", params=["default", "accurate"])
def detector(request):
    return create_detector(request.param)


def shifted(image, dx, dy):
    """Two views of one picture; the camera's shift brings new content in."""
    size = image.shape[1] - 60, image.shape[0] - 60
    moves = [np.array([[1, 0, -30 + x], [0, 1, -30 + y]], float) for x, y in ((0, 0), (dx, dy))]
    return [cv2.warpAffine(image, move, size, flags=cv2.INTER_CUBIC) for move in moves]


def test_several_movers_are_boxed_under_a_panning_camera(detector, scene):
    found = detector.detect_pair(scene.render(40), scene.render(46))
    for truth in scene.truth(46):
        assert max(detection.box.iou(truth.box) for detection in found) > 0.5
    scores = [detection.score for detection in found]
    assert (
        len(found) == 3
        and scores == sorted(scores, reverse=True)
        and 0 <= scores[-1] <= scores[0] <= 1
    )


@pytest.mark.parametrize(
    "pair",
    [
        lambda image: (image, image),
        lambda image: (noisy(image, 3), noisy(image, 3, seed=1)),
        lambda image: (noisy(image, 12), noisy(image, 12, seed=1)),
        lambda image: (image, cv2.convertScaleAbs(image, alpha=1.3, beta=8)),
        lambda image: (image, (255 * (image / 255) ** 1.5 * (0.7, 0.8, 0.9)).astype(np.uint8)),
        lambda image: shifted(image, 13, -7),
        lambda image: shifted(image, 2.5, 0.4),
        lambda image: (np.zeros_like(image), np.full_like(image, 200)),
    ],
    ids=["equal", "noise", "heavy noise", "brighter", "darker", "shift", "subpixel shift", "blank"],
)
def test_nothing_is_found_where_nothing_moves(detector, scene, pair):
    assert detector.detect_pair(*pair(scene.render(20))) == []


def test_grey_frames_work_and_a_pair_uses_no_history(detector):
    grey = [cv2.cvtColor(frame_with(walk(i)), cv2.COLOR_BGR2GRAY) for i in (20, 23)]
    first = detector.detect_pair(*grey)
    detector.analyse(Observation(Frame(ground()), 0.0))
    assert first[0].box.iou(walk(23)) > 0.4 and detector.detect_pair(*grey) == first


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (ground()[:200], "differ in size"),
        (ground().astype(np.float32), "uint8"),
        (np.zeros((240, 320, 4), np.uint8), "BGR"),
        (None, "NumPy array"),
        (np.broadcast_to(np.uint8(0), (9000, 9000)), "8192"),
    ],
)
def test_bad_frames_are_named(detector, second, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect_pair(ground(), second)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {0, 1}),
        ({"ignore_regions": "0 0 1 0.5"}, {0}),
        ({"min_size": 0.17}, {1}),
        ({"max_size": 0.17}, {0}),
    ],
)
def test_users_limits_apply_to_a_stream(settings, expected):
    detector = create_detector(settings=settings)
    for index in range(15):
        boxes = walk(index), Box(230 - 4 * index, 20, 60, 70)
        found = detector.analyse(
            Observation(Frame(frame_with(*boxes) if index else ground()), index / 30)
        ).detections
    assert {i for d in found for i, box in enumerate(boxes) if d.box.iou(box) > 0.7} == expected
    assert len(found) == len(expected)


def test_sensitivity_decides_about_a_faint_mover():
    def finds(sensitivity):
        detector = create_detector(settings={"sensitivity": sensitivity})
        for index in range(15):
            image = cv2.addWeighted(
                frame_with(walk(index)), 0.15 * bool(index), ground(), 1 - 0.15 * bool(index), 0
            )
            found = detector.analyse(Observation(Frame(image), index / 30)).detections
        return bool(found)

    assert finds(1.0) and not finds(0.1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_cuda_without_cuda_is_an_error_and_auto_says_cpu():
    with pytest.raises(SettingsError, match=r"device is cuda, but torch .* (no GPU|without CUDA)"):
        create_detector(settings={"device": "cuda"})
    assert create_detector().placement.startswith("cpu")


@pytest.mark.parametrize(
    ("preset", "precision", "kind"),
    [
        ("default", "auto", "int8"),
        ("default", "float32", "float32"),
        ("accurate", "auto", "float32"),
    ],
)
def test_only_the_default_is_quantised_and_only_if_the_user_allows(preset, precision, kind):
    detector = create_detector(preset, {"device": "cpu", "precision": precision})
    assert detector.placement == f"cpu ({kind})"


@pytest.mark.parametrize("step", [3, 14, 26])
def test_a_mover_is_found_with_its_velocity_though_it_outruns_the_flow(step):
    detector, right = create_detector(), []
    for index in range(22):
        box = Box(step * (index - 10) + 5, 150, 20, 34)
        image = noisy(frame_with(box if index >= 10 else None), 1.5, index)
        found = detector.analyse(Observation(Frame(image), index / 30)).detections
        own = [d.velocity for d in found if d.box.iou(box) > 0.5 and d.velocity]
        if index >= 15:
            right.append(own == [pytest.approx((30 * step, 0), abs=10 + 3 * step)])
    assert np.mean(right) > 0.8
