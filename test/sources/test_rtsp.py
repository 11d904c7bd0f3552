"""A small RTSP camera on loopback, which hangs up after every twenty frames."""

import itertools
import re
import socketserver
import struct
import threading
from contextlib import closing, suppress
from fractions import Fraction

import av
import numpy as np

from movdet_ros.sources.factory import open_source

FRAMES = 20
SDP = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\n"


def units(first_level):
    """Each frame's NAL units. Its grey level tells its number."""
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 48, "yuv420p", Fraction(1, 10)
    codec.options = {"tune": "zerolatency", "qp": "1"}
    for index in range(FRAMES):
        image = np.full((48, 64, 3), first_level + 4 * index, np.uint8)
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts = index
        yield re.split(b"\0?\0\0\1", bytes(codec.encode(frame)[0]))[1:]


class Camera(socketserver.StreamRequestHandler):
    def handle(self):
        while request := b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n"), b"")).decode():
            body, sequence = (
                SDP * request.startswith("DESCRIBE"),
                re.search(r"CSeq: (\d+)", request),
            )
            self.wfile.write(
                f"RTSP/1.0 200 OK\r\nCSeq: {sequence[1]}\r\nSession: 1\r\n"
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            if request.startswith("PLAY"):
                with suppress(OSError):
                    self.play(20 + 100 * (next(self.server.visits) % 2))
                return

    def play(self, first_level):
        numbers = itertools.count()
        for index, parts in enumerate(units(first_level)):
            for part in parts:
                kind = 96 | 128 * (part is parts[-1])
                packet = struct.pack("!BBHII", 128, kind, next(numbers), 9000 * index, 1) + part
                self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)


def test_frames_keep_the_cameras_times_and_go_on_after_it_hangs_up(caplog, capfd):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Camera) as server:
        server.visits, server.daemon_threads = itertools.count(), True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        footage = open_source(f"rtsp://robot:secret@127.0.0.1:{server.server_address[1]}/front")
        with closing(footage.shots()) as stream:
            shots = list(itertools.islice(stream, 2 * FRAMES))
        server.shutdown()
    levels, steps = [shot.image.mean() for shot in shots], np.diff([s.seconds for s in shots])
    assert min(levels) < 40 and max(levels) > 180
    assert steps.min() > 0 and abs(np.median(steps) - 0.1) < 0.001
    assert "secret" not in caplog.text + capfd.readouterr().err
