"""The defaults on real video. `baseline.json` holds their measured accuracy."""

import json
import statistics
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import MOVDET, noisy, read_video

from movdet_ros import Box, Pipeline, create_detector

BASELINE = json.loads(Path(__file__).with_name("baseline.json").read_text())
SLACK, SWITCHES_SLACK = 0.02, 5
pytestmark = pytest.mark.accuracy


@pytest.fixture(scope="module")
def reports(data, tmp_path_factory):
    """The evaluations run side by side, since each keeps little more than one core busy."""
    out, stream = tmp_path_factory.mktemp("reports"), ["stream", "--without", "depth"]
    commands = {
        "otb": ["tracking", data / "otb", "--trackers", "default"],
        "long": [
            *("tracking", data / "long", "--trackers", "pipeline", "--sequences"),
            *("Girl2", "davis_bmx_bumps", "tld_pedestrian2"),
        ],
        "pairs": ["detection", data / "pairs.csv", "--presets", "default"],
        "multi": [*stream, data / "multi"],
        "moving": [*stream, data / "travel", data / "followed", "--still", data / "still"],
        "depth": [
            *("stream", data / "travel/kitti_city", "--still"),
            *(data / "still" / name for name in ("kitchen", "kitti_parked")),
        ],
    }
    runs = [
        subprocess.Popen([*MOVDET, "eval", *command, "-p", "threads=1", "--out", out / name])
        for name, command in commands.items()
    ]
    assert {run.wait() for run in runs} == {0}
    return {name: json.loads((out / name / "results.json").read_text()) for name in commands}


def ours(report, measure):
    scores = {name: both["movdet"].get(measure) for name, both in report["sequences"].items()}
    return {name: score for name, score in scores.items() if score is not None}


def test_accuracy_is_that_of_the_baseline(data, reports):
    f1 = ours(reports["multi"], "f1") | ours(reports["moving"], "f1")
    idf1 = ours(reports["multi"], "idf1") | ours(reports["moving"], "idf1")
    measured = {
        f"{folder} F1": statistics.mean(
            f1[gt.parent.name] for gt in data.glob(f"{folder}/*/gt.txt")
        )
        for folder in ("multi", "travel", "followed")
    }
    measured |= {
        "IDF1": statistics.mean(idf1.values()),
        "depth F1": ours(reports["depth"], "f1")["kitti_city"],
        "otb AUC": reports["otb"]["trackers"]["default"]["auc"],
        "chosen F1": reports["long"]["trackers"]["pipeline"]["f1"],
        "pairs AUC": reports["pairs"]["methods"]["default"]["auc"],
    }
    switches = ours(reports["multi"], "switches") | ours(reports["moving"], "switches")
    measured["id switches"] = sum(switches.values())
    wanted = {name: pytest.approx(value, abs=SLACK) for name, value in BASELINE.items()}
    wanted["id switches"] = pytest.approx(BASELINE["id switches"], abs=SWITCHES_SLACK)
    assert measured == wanted, json.dumps(measured)


@pytest.mark.parametrize("name", ["moving", "depth"])
def test_clips_without_movers_have_next_to_no_track(reports, name):
    busy, annotated = ours(reports[name], "frames_with_a_track"), ours(reports[name], "f1")
    shares = [share for clip, share in busy.items() if clip not in annotated]
    assert statistics.mean(shares) <= 0.02 and max(shares) <= 0.05, busy


def test_velocities_from_real_depth(reports):
    assert ours(reports["depth"], "velocity_error")["kitti_city"] <= 0.6


def test_the_default_tracker_survives_occlusions(reports):
    scores = reports["otb"]["trackers"]["default"]["sequences"]
    for name in ("Jogging-1", "Jogging-2", "Girl", "Liquor", "Car4", "Bolt"):
        assert scores[name]["auc"] > 0.6, name


@pytest.mark.parametrize(
    "name", ["multi/PETS09-S2L1", "travel/MOT16-11", "otb/Car4", "still/kitti00"]
)
def test_a_real_frame_under_noise_exposure_or_a_shift_gives_nothing(data, name):
    image = cv2.VideoCapture(str(data / name / "video.mp4")).read()[1]
    detector = create_detector()
    assert detector.detect_pair(noisy(image, 4), noisy(image, 4, seed=1)) == []
    assert detector.detect_pair(image, cv2.convertScaleAbs(image, alpha=1.25)) == []
    assert detector.detect_pair(image[:-7, :-11], image[7:, 11:]) == []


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
