import csv
import resource
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from footage import (
    MOVDET,
    bag_stamp,
    movdet,
    noisy,
    read_video,
    walk,
    walk_frames,
    write_bag,
    write_video,
)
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
    *_, last = csv.DictReader((tmp_path / "out/tracks.csv").read_text().splitlines())
    assert [last[key] for key in ("time", "id", "state", "class", "position_x")] == [
        "0.800000",
        "1",
        "tracking",
        "moving",
        "",
    ]
    assert float(last["pixel_velocity_x"]) == pytest.approx(120, abs=15)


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
    command = [*MOVDET, "run", "scene", "--out", tmp_path, "--bag"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        while process.poll() is None and not any(
            p.stat().st_size > 999 for p in tmp_path.glob(".*/*.mp4")
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1] and process.returncode == 130
    assert (tmp_path / "tracks.txt").read_text() == "earlier" and (
        tmp_path / "tracks-2.txt"
    ).exists()
    count = len(read_video(tmp_path / "overlay-2.mp4"))
    with AnyReader([tmp_path / "bag"]) as reader:
        assert 0 < reader.topics["/tracks"].msgcount == count < 120
    assert 'src="overlay-2.mp4"' in (tmp_path / "report-2.html").read_text()


def test_a_full_disk_or_a_cut_source_replaces_no_complete_result(tmp_path):
    clip = write_video(
        tmp_path / "clip.mp4", [noisy(f, 6, i) for i, f in enumerate(walk_frames(40))]
    )
    out = tmp_path / "out"
    assert main(["run", str(clip), "--out", str(out)]) == 0
    before = {path: path.read_bytes() for path in out.iterdir()}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = movdet("run", clip, "--out", out, "--overlay-crf", "5", preexec_fn=limit)
    assert done.returncode == 2 and "cannot write overlay.mp4" in done.stderr
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 7 // 10])
    assert main(["run", str(clip), "--out", str(out)]) == 0
    assert all(path.read_bytes() == data for path, data in before.items())
    assert "cut short" in (out / "report-2.html").read_text()


def test_maps_draws_the_cues_and_the_answer(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", walk_frames(13))
    assert (
        main(["maps", str(clip), "--frames", "1", "13", "--out", str(tmp_path / "maps.png")]) == 0
    )
    picture = cv2.imread(str(tmp_path / "maps.png"))
    assert picture.shape == (600, 800, 3)
    rows, cols = walk(12).grown(0.5).rescaled(1.25, 1.25).pixels()
    for top, left in ((0, 0), (300, 0), (300, 400)):
        panel = picture[top : top + 300, left : left + 400, 2]
        assert panel[rows, cols].mean() > 180 > 100 > panel[40:140].mean()
