import av
import numpy as np
import pytest
from footage import walk_frames

from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.sources.factory import open_source
from movdet_ros.sources.recording_time import RecordingTime
from movdet_ros.sources.recordings import recordings_in

FRAMES = " ".join(f"{{0}}{number}.png" for number in range(12))


@pytest.mark.parametrize(
    ("files", "recordings"),
    [
        ("10.mp4 2.MOV notes.txt .hidden.mp4 2.jpg 10.jpg", "2.MOV 10.mp4"),
        (
            "mon/a.mp4 tue/a.mp4 tue/bag/metadata.yaml tue/bag/x_0.db3",
            "mon/a.mp4 tue/a.mp4 tue/bag",
        ),
        ("metadata.yaml x_0.mcap x_1.mcap", "."),
        ("x_0.mcap x_1.mcap.zstd", "."),
        ("x_2020-01-01-10-00-00_0.bag x_2020-01-01-10-05-00_1.bag", "."),
        ("only.bag", "."),
        ("dock.bag hall.mcap clip.mp4", "clip.mp4 dock.bag hall.mcap"),
        ("dock.bag dock.jpg clip.mp4", "clip.mp4 dock.bag"),
        ("run_1.bag run_2.bag", "run_1.bag run_2.bag"),
        (FRAMES.format("") + " preview.mp4 depth/1.png", "."),
        (FRAMES.format("a/") + " " + FRAMES.format("b/"), "a b"),
        ("notes.txt", ""),
    ],
)
def test_what_a_folder_holds(tmp_path, files, recordings):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    found = recordings_in(tmp_path, lambda _: False)
    assert [str(path.relative_to(tmp_path)) for path in found] == recordings.split()


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([50, 50.1, 80, 80.1], [0, 0.1, 30, 30.1]),
        ([50, 50.1, 50.09, 50.3], [0, 0.1, 0.2, 0.3]),
        ([50, 50.1, 10, 10.1], [0, 0.1, 0.2, 0.3]),
        ([50, 50.1, 1.7e9, 1.7e9 + 0.1], [0, 0.1, 0.2, 0.3]),
        ([50] * 30, np.arange(30) / 10),
    ],
)
def test_a_recordings_time_rises_whatever_its_stamps_do(stamps, times):
    clock = RecordingTime(Footage(None, 10, None, has_clock=True))
    found = [clock.of(RecordedFrame(1, None, round(stamp * 1e9))) for stamp in stamps]
    assert found == pytest.approx(times, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "x264"),
    [("a.mp4", ""), ("a.mp4", ":open-gop=1"), ("a.mkv", ""), ("a.ts", ""), ("a.avi", "")],
)
def test_a_late_start_gives_the_same_frames_numbers_and_times(tmp_path, name, x264):
    with av.open(str(tmp_path / name), "w") as container:
        options = {"preset": "veryfast", "x264-params": f"keyint=10:b-adapt=0{x264}"}
        stream = container.add_stream("libx264", 10, options)
        stream.width, stream.height = 320, 240
        for frame in walk_frames(40):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode())
    whole = list(open_source(str(tmp_path / name)).shots())
    footage = open_source(str(tmp_path / name), start=2.5)
    late = list(footage.shots())
    assert len(late) == (40 if name == "a.avi" else 20) and not footage.is_cut
    for got, wanted in zip(late, whole[-len(late) :], strict=True):
        assert (got.number, got.stamp_ns) == (wanted.number, wanted.stamp_ns)
        assert np.array_equal(got.image, wanted.image)
