"""The built-in scene in the topics, frames and encodings of five RGB-D drivers."""

from typing import NamedTuple

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from spatial import MOUNT, STORE, image, info, tf

TO_ENCODING = {"rgb8": cv2.COLOR_BGR2RGB, "bgra8": cv2.COLOR_BGR2BGRA}


class Driver(NamedTuple):
    """`no_return` marks depth's holes. `others` are the topic, encoding and frame of its further
    images, where an empty frame is the colour image's."""

    image: str
    encoding: str
    depth: str
    depth_encoding: str
    no_return: float
    frame: str
    others: tuple = ()

    @property
    def info(self):
        return beside(self.image)


DRIVERS = {
    "realsense": Driver(
        "/camera/camera/color/image_raw",
        "rgb8",
        "/camera/camera/aligned_depth_to_color/image_raw",
        "16UC1",
        0,
        "camera_color_optical_frame",
        (("/camera/camera/depth/image_rect_raw", "16UC1", "camera_depth_optical_frame"),),
    ),
    "orbbec": Driver(
        "/camera/color/image_raw",
        "rgb8",
        "/camera/depth/image_raw",
        "16UC1",
        0,
        "camera_color_optical_frame",
        (("/camera/ir/image_raw", "mono16", "camera_ir_optical_frame"),),
    ),
    "zed": Driver(
        "/zed/zed_node/rgb/color/rect/image",
        "bgra8",
        "/zed/zed_node/depth/depth_registered",
        "32FC1",
        np.nan,
        "zed_left_camera_frame_optical",
        (("/zed/zed_node/confidence/confidence_map", "32FC1", ""),),
    ),
    "oak": Driver(
        "/oak/rgb/image_raw",
        "bgr8",
        "/oak/stereo/image_raw",
        "16UC1",
        0,
        "oak_rgb_camera_optical_frame",
    ),
    "gazebo": Driver(
        "/rgbd_camera/image",
        "rgb8",
        "/rgbd_camera/depth_image",
        "32FC1",
        np.inf,
        "camera_optical_frame",
    ),
}


def beside(topic):
    return topic.rpartition("/")[0] + "/camera_info"


def messages(driver, shot):
    """One frame's messages by topic. The colour image comes last."""
    at, size, frame = shot.stamp_ns, shot.image.shape[1::-1], driver.frame
    metres = cv2.resize(shot.depth, size, interpolation=cv2.INTER_NEAREST)
    depth = np.where(metres > 0, metres, driver.no_return).astype(np.float32)
    if driver.depth_encoding == "16UC1":
        depth = np.rint(1000 * depth).astype(np.uint16)
    calibration = info(at, shot.camera.matrix, size)
    calibration.header.frame_id = frame
    code = TO_ENCODING.get(driver.encoding)
    pixels = cv2.cvtColor(shot.image, code) if code is not None else shot.image
    others = {
        topic: image(at, np.ones((36, 64), "f4" if "F" in kind else "u2"), kind, own or frame)
        for topic, kind, own in driver.others
    }
    return others | {
        "/tf_static": tf(0, "base_link", frame, MOUNT),
        "/tf": tf(at, "odom", "base_link", shot.pose @ np.linalg.inv(MOUNT)),
        beside(driver.depth): calibration,
        driver.info: calibration,
        driver.depth: image(at, depth, driver.depth_encoding, frame),
        driver.image: image(at, pixels, driver.encoding, frame),
    }


def write_messages(path, frames):
    """Each frame is a dict of messages by topic."""
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {}
        for index, frame in enumerate(frames):
            for topic, message in frame.items():
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
                writer.write(connections[topic], index * 10**8, STORE.serialize_cdr(message, kind))
    return path
