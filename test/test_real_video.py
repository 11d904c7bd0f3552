"""Guards of the defaults' accuracy, a little under the figures of docs/results.md."""

import json

import cv2
import numpy as np
import pytest
from footage import noisy, read_video

from movdet_ros import Box, Pipeline, create_detector
from movdet_ros.cli.main import main


def evaluate(out, *arguments):
    assert main(["eval", *map(str, arguments), "--out", str(out)]) == 0
    return json.loads((out / "results.json").read_text())


def test_the_default_tracker_survives_occlusions(data, tmp_path):
    names = ["Jogging-1", "Jogging-2", "Girl", "Liquor", "Car4", "Bolt"]
    report = evaluate(
        tmp_path, "tracking", data / "otb", "--trackers", "default", "--sequences", *names
    )
    scores = {
        name: score["auc"] for name, score in report["trackers"]["default"]["sequences"].items()
    }
    assert len(scores) == 6 and min(scores.values()) > 0.6, scores


def test_the_default_detector_on_the_pairs(data, tmp_path):
    scores = evaluate(tmp_path, "detection", data / "pairs.csv", "--presets", "default")["methods"][
        "default"
    ]
    assert scores["auc"] >= 0.46 and scores["precision30"] >= 0.72


@pytest.mark.parametrize(
    "name", ["multi/PETS09-S2L1", "travel/MOT16-11", "otb/Car4", "still/kitti00"]
)
def test_a_real_frame_under_noise_exposure_or_a_shift_gives_nothing(data, name):
    image = cv2.VideoCapture(str(data / name / "video.mp4")).read()[1]
    detector = create_detector()
    assert detector.detect_pair(noisy(image, 4), noisy(image, 4, seed=1)) == []
    assert detector.detect_pair(image, cv2.convertScaleAbs(image, alpha=1.25)) == []
    assert detector.detect_pair(image[:-7, :-11], image[7:, 11:]) == []


def test_the_pipeline_on_walkers_water_and_parallax(data, tmp_path):
    folders = [data / "multi" / name for name in ("PETS09-S2L1", "cdnet_canoe")]
    report = evaluate(tmp_path, "stream", *folders, "--still", data / "still")
    scores = {name: both["movdet"] for name, both in report["sequences"].items()}
    assert scores["PETS09-S2L1"]["f1"] > 0.8 and scores["PETS09-S2L1"]["idf1"] > 0.55
    assert scores["cdnet_canoe"]["f1"] > 0.7
    assert all(
        scores[name]["frames_with_a_track"] <= 0.05
        for name in ("kitti00", "visp_cube", "visp_desk")
    )


def followed_boxes(frames):
    pipeline = Pipeline()
    return [[t.box for t in pipeline.process(f, i / 30).tracks] for i, f in enumerate(frames)]


@pytest.mark.parametrize("name", ["davis_car-shadow", "davis_bmx-trees", "vot_bag"])
def test_a_target_that_the_camera_pans_after_gets_a_track(data, name):
    folder = data / "movers" / name
    truth = np.loadtxt(folder / "groundtruth_rect.txt", delimiter=",")
    frames = zip(followed_boxes(read_video(folder / "video.mp4")), truth, strict=True)
    assert np.mean([any(b.iou(Box(*true)) > 0.5 for b in boxes) for boxes, true in frames]) > 0.4


def test_a_black_bar_at_the_rim_of_a_moving_camera_gets_no_track(data):
    assert not any(followed_boxes(read_video(data / "still/visp_cube/video.mp4")[::-1]))
