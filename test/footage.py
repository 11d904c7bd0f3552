"""Small rendered clips and files that several tests share."""

import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from movdet_ros import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.working_image import WorkingImage
from movdet_ros.outputs.bag_writer import typestore
from movdet_ros.outputs.video_writer import VideoWriter
from movdet_ros.simulation.flat_scene import FlatScene

RATE = 30
MOVDET = [sys.executable, "-m", "movdet_ros"]
CAMERA_PROFILE = Path(__file__).parent.parent / "config/fastdds_large_images.xml"


@cache
def ground():
    """A 320x240 street in which nothing moves."""
    return cv2.resize(
        FlatScene().render(1)[120:400, 200:574], (320, 240), interpolation=cv2.INTER_AREA
    )


@cache
def sprite(seed):
    rng = np.random.default_rng(seed)
    tint = [(30, 40, 210), (200, 90, 20), (30, 200, 60)][seed % 3]
    return np.clip(tint + rng.normal(0, 45, (8, 6, 1)), 0, 255).astype(np.uint8)


def frame_with(*boxes, background=None):
    """The street with one textured body per box. None leaves that body out."""
    image = (ground() if background is None else background).copy()
    for seed, box in enumerate(boxes):
        if box:
            body = cv2.resize(sprite(seed), (round(box.w), round(box.h)))
            shift = np.array([[1, 0, box.x], [0, 1, box.y]], float)
            cv2.warpAffine(
                body, shift, (320, 240), image, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT
            )
    return image


def walk(index):
    return Box(20 + 4 * index, 150, 30, 50)


def walk_frames(count):
    """The street is empty in the first frame."""
    return [frame_with(walk(index) if index else None) for index in range(count)]


def motion_of(image, seconds, camera=None):
    """What the tracker gets from a camera that is known to stand, or to move by this homography."""
    view = WorkingImage(Observation(Frame(image), seconds), (320, 240))
    return EgoMotion(
        view, np.eye(3) if camera is None else camera, True, round(seconds * RATE) % 3 == 0
    )


def noisy(image, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, image.shape)
    return np.clip(image + noise, 0, 255).round().astype(np.uint8)


def write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(VideoWriter(path, RATE)) as video:
        for index, frame in enumerate(frames):
            video.add(frame, index / RATE)
    return path


def read_video(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames


def write_sequence(folder, count=12, separator=","):
    """An OTB sequence of the walk."""
    (folder / "img").mkdir(parents=True)
    for index in range(count):
        cv2.imwrite(str(folder / "img" / f"{index + 1:04}.png"), frame_with(walk(index)))
    lines = [separator.join(f"{v:g}" for v in walk(index).shifted(1, 1)) for index in range(count)]
    (folder / "groundtruth_rect.txt").write_text("\n".join(lines) + "\n")
    return folder


def bag_stamp(index):
    return 1_700_000_000_000_000_000 + index * 33_333_333


def write_bag(path, frames, topics=("/camera/image_raw",), storage="MCAP"):
    """A real rosbag2 bag. A topic that ends in /compressed holds PNG."""
    store = typestore()
    types = store.types
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        kinds = {
            t: "sensor_msgs/msg/" + "Compressed" * t.endswith("/compressed") + "Image"
            for t in topics
        }
        connections = [writer.add_connection(t, kind, typestore=store) for t, kind in kinds.items()]
        for index, frame in enumerate(frames):
            stamp = types["builtin_interfaces/msg/Time"](*divmod(bag_stamp(index), 10**9))
            header = types["std_msgs/msg/Header"](stamp, "front_optical")
            height, width = frame.shape[:2]
            for connection in connections:
                fields = (height, width, "bgr8", 0, 3 * width, frame.ravel())
                if "Compressed" in connection.msgtype:
                    fields = ("png", cv2.imencode(".png", frame)[1].ravel())
                data = store.serialize_cdr(
                    types[connection.msgtype](header, *fields), connection.msgtype
                )
                writer.write(connection, bag_stamp(index) + 5_000_000, data)
    return path


def movdet(*arguments, **options):
    command = [*MOVDET, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
