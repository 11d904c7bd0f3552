import resource
import subprocess
import sys
import threading
from contextlib import closing
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import av
import cv2
import numpy as np
import pytest
from footage import ground, walk_frames

from movdet_ros.core.errors import InputError
from movdet_ros.outputs.video_writer import VideoWriter
from movdet_ros.sources.factory import open_source

WRITER = """
import os, sys, numpy as np
from pathlib import Path
from movdet_ros.outputs.video_writer import VideoWriter
video = VideoWriter(Path(sys.argv[1]))
for index in range(90):
    video.add(np.random.default_rng(index).integers(0, 255, (120, 160, 3), np.uint8), index / 30)
os.kill(os.getpid(), 9)
"""


def test_frames_keep_their_own_times_and_colours(tmp_path):
    times = [0, 0.04, 0.08, 1.08, 2.08]
    with closing(VideoWriter(tmp_path / "v.mp4")) as video:
        for seconds in times:
            video.add(ground(), 1000 + seconds)
    footage = open_source(str(video.path))
    shots = list(footage.shots())
    assert [shot.seconds - 1 for shot in shots] == pytest.approx(times) and not footage.is_cut
    assert cv2.absdiff(shots[-1].image, ground()).mean() < 4


def test_a_killed_writer_leaves_a_playable_video(tmp_path):
    assert subprocess.run([sys.executable, "-c", WRITER, tmp_path / "v.mp4"]).returncode == -9
    assert len(list(open_source(str(tmp_path / "v.mp4")).shots())) >= 70


def test_a_write_that_fails_is_an_error(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = subprocess.run(
        [sys.executable, "-c", WRITER, tmp_path / "v.mp4"], preexec_fn=limit, capture_output=True
    )
    assert b"OutputError: cannot write v.mp4" in done.stderr


def test_rotation_and_the_shape_of_pixels_are_applied(tmp_path):
    with av.open(str(tmp_path / "v.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30)
        stream.width, stream.height = 320, 240
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)
        container.mux(
            stream.encode(av.VideoFrame.from_ndarray(ground(), "bgr24")) + stream.encode()
        )
    (shot,) = open_source(str(tmp_path / "v.mp4")).shots()
    assert cv2.absdiff(shot.image, np.rot90(cv2.resize(ground(), (640, 240))).copy()).mean() < 6


class Camera(BaseHTTPRequestHandler):
    """Motion JPEG that drops out after every five frames."""

    def do_GET(self):
        if "missing" in self.path or not self.headers["Authorization"]:
            self.send_response(404 if "missing" in self.path else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for frame in walk_frames(5):
            data = cv2.imencode(".jpg", frame)[1].tobytes()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
            self.wfile.write(head.encode() + data + b"\r\n")
        return None

    def log_message(self, *_):
        pass


def test_a_stream_reconnects_and_its_password_stays_secret(caplog, capfd):
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://admin:s3cret@127.0.0.1:{server.server_port}"
        footage = open_source(f"{url}/live?token=s3cret")
        shots = list(islice(footage.shots(), 12))
        with pytest.raises(InputError, match="cannot be opened") as error:
            open_source(f"{url}/missing")
        server.shutdown()
    assert footage.count is None and np.all(np.diff([shot.stamp_ns for shot in shots]) > 0)
    assert [shot.number for shot in shots] == list(
        range(1, 13)
    ) and "connecting again" in caplog.text
    assert "s3cret" not in caplog.text + str(error.value) + "".join(capfd.readouterr())
