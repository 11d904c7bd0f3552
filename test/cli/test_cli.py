import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from footage import MOVDET, bag_stamp, movdet, read_video, walk, walk_frames, write_bag, write_video
from rosbags.highlevel import AnyReader

from movdet_ros import Box
from movdet_ros.cli.main import main


def test_run_writes_mot_tracks_and_a_video(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", walk_frames(25))
    assert main(["run", str(clip), "--out", str(tmp_path / "out")]) == 0
    rows = np.loadtxt(tmp_path / "out/tracks.txt", delimiter=",")
    assert rows.shape[1] == 10 and rows[-1, :2].tolist() == [25, 1]
    assert Box(*rows[-1, 2:6]).iou(walk(24).shifted(1, 1)) > 0.8
    assert len(read_video(tmp_path / "out/overlay.mp4")) == 25


def test_a_bag_gives_the_same_bag_each_time_with_the_original_stamps(tmp_path):
    bag, out = write_bag(tmp_path / "in", walk_frames(20)), tmp_path / "out"
    contents = []
    for name in ("bag", "bag-2"):
        assert main(["run", str(bag), "--out", str(out), "--bag"]) == 0
        with AnyReader([out / name]) as reader:
            contents.append([(c.topic, stamp, bytes(data)) for c, stamp, data in reader.messages()])
            tracks = [
                reader.deserialize(d, c.msgtype)
                for c, _, d in reader.messages()
                if c.topic == "/tracks"
            ]
    assert contents[0] == contents[1]
    assert {topic for topic, _, _ in contents[0]} == {
        "/detections",
        "/tracks",
        "/track_status",
        "/diagnostics",
    }
    assert [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in tracks] == [
        bag_stamp(i) for i in range(20)
    ]
    assert tracks[-1].detections[0].bbox.center.position.x == pytest.approx(
        walk(19).centre[0], abs=3
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4"], "does not exist"),
        (["rubbish.mp4"], "not a readable video"),
        (["frames"], "2.png"),
        (["scene", "-p", "sensitivity=3"], "sensitivity must be 0 to 1"),
        (["scene", "--params", "missing.yaml"], "missing.yaml"),
        (["out/overlay.mp4"], "would replace the source"),
        (["scene", "--frames"], "unrecognized"),
    ],
)
def test_bad_input_gives_one_line_and_overwrites_nothing(tmp_path, arguments, cause):
    (tmp_path / "rubbish.mp4").write_bytes(b"rubbish" * 99)
    (tmp_path / "frames").mkdir()
    cv2.imwrite(str(tmp_path / "frames/1.png"), walk_frames(1)[0])
    (tmp_path / "frames/2.png").write_bytes(b"rubbish")
    write_video(tmp_path / "out/overlay.mp4", walk_frames(2))
    (tmp_path / "out/tracks.txt").write_text("earlier")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    done = movdet("run", *arguments, "--out", "out", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_an_interrupted_run_saves_readable_files_beside_the_earlier_ones(tmp_path):
    (tmp_path / "tracks.txt").write_text("earlier")
    command = [*MOVDET, "run", "scene", "--out", tmp_path, "-p", "preset=paper"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        while process.poll() is None and not any(
            p.stat().st_size > 999 for p in tmp_path.glob(".*/*.mp4")
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.communicate()[1] == "" and process.returncode == 130
    assert (tmp_path / "tracks.txt").read_text() == "earlier" and (
        tmp_path / "tracks-2.txt"
    ).exists()
    assert 0 < len(read_video(tmp_path / "overlay.mp4")) < 210


def test_maps_draws_the_four_stages(tmp_path):
    assert main(["maps", "scene", "--frames", "40", "46", "--out", str(tmp_path / "maps.png")]) == 0
    picture = cv2.imread(str(tmp_path / "maps.png"))
    assert picture.shape == (600, 800, 3)
    assert all(
        picture[y : y + 280, x : x + 400, 2].max() > 200 for y in (20, 320) for x in (0, 400)
    )
