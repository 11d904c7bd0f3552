"""Messages and bags with depth, calibration and tf, as a RealSense on a robot gives them."""

import struct
from functools import cache

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.spatial.transform import Rotation

from movdet_ros.outputs.bag_writer import typestore
from movdet_ros.simulation.scene import FRAMES, Scene

STORE = typestore()
OPTICAL = "camera_color_optical_frame"
MOUNT = np.array([[0, 0, 1, 0.2], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1.0]])


@cache
def drive():
    """The built-in scene's shots, each with its truth."""
    scene = Scene()
    return [scene.shot(number) for number in range(1, FRAMES + 1)]


def make(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(stamp, frame_id=OPTICAL):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, 10**9)), frame_id)


def tf(stamp, parent, child, pose):
    turn = make("geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())
    transform = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", *pose[:3, 3]), turn)
    return make(
        "tf2_msgs/TFMessage",
        [make("geometry_msgs/TransformStamped", header(stamp, parent), child, transform)],
    )


def image(stamp, pixels, encoding, frame_id=OPTICAL):
    data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
    return make(
        "sensor_msgs/Image",
        header(stamp, frame_id),
        *pixels.shape[:2],
        encoding,
        0,
        len(data) // len(pixels),
        data,
    )


def compressed_depth(stamp, metres):
    png = cv2.imencode(".png", np.rint(1000 * metres).astype(np.uint16))[1].tobytes()
    data = np.frombuffer(struct.pack("<iff", 0, 0, 0) + png, np.uint8)
    return make("sensor_msgs/CompressedImage", header(stamp), "16UC1; compressedDepth png", data)


def info(stamp, matrix, size):
    projection, roi = (
        np.column_stack([matrix, np.zeros(3)]),
        make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )
    lens = "plumb_bob", np.zeros(5), matrix.ravel(), np.eye(3).ravel(), projection.ravel()
    return make("sensor_msgs/CameraInfo", header(stamp), *size[::-1], *lens, 0, 0, roi)


def write_drive(path, count):
    """Depth is stamped 10 ms late. Depth and tf arrive after their image."""
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {}

        def write(topic, stamp, message):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], stamp, STORE.serialize_cdr(message, kind))

        write("/tf_static", 0, tf(0, "base_link", OPTICAL, MOUNT))
        for shot, _ in drive()[:count]:
            at, size = shot.stamp_ns, shot.image.shape[1::-1]
            write("/camera/color/image_raw", at, image(at, shot.image, "bgr8"))
            write("/camera/color/camera_info", at, info(at, shot.camera.matrix, size))
            write(
                "/camera/infra1/image_rect_raw",
                at,
                image(at, shot.image[::8, ::8, 0], "mono8", "infra"),
            )
            write(
                "/camera/depth/image_rect_raw",
                at,
                image(at, shot.depth[::4, ::4] / 2, "32FC1", "depth"),
            )
            write(
                "/camera/aligned_depth_to_color/image_raw/compressedDepth",
                at + 1,
                compressed_depth(at + 10**7, shot.depth),
            )
            write("/tf", at + 2, tf(at, "odom", "base_link", shot.pose @ np.linalg.inv(MOUNT)))
    return path


def laser_scan(stamp, scan, frame_id="laser", **changes):
    """From a `Scan`."""
    fields = {
        "angle_min": scan.angle_min,
        "angle_max": scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1),
        "angle_increment": scan.angle_increment,
        "time_increment": 0.0,
        "scan_time": 0.1,
        "range_min": scan.range_min,
        "range_max": scan.range_max,
        "ranges": scan.ranges,
        "intensities": np.zeros(0, np.float32),
    }
    return make("sensor_msgs/LaserScan", header(stamp, frame_id), *(fields | changes).values())


def point_cloud(stamp, points, frame_id="lidar", kind="<f4", padding=0):
    """From (rows, columns, xyz). Each point has an intensity before its coordinates."""
    values = np.pad(points, ((0, 0), (0, 0), (1, 0))).astype(kind)
    size, rows = values.itemsize, values.reshape(len(values), -1).view(np.uint8)
    rows, datatype = np.pad(rows, ((0, 0), (0, padding))), 7 if size == 4 else 8
    fields = [
        make("sensor_msgs/PointField", n, i * size, datatype, 1) for i, n in enumerate("ixyz")
    ]
    layout = fields, kind[0] == ">", 4 * size, rows.shape[1], rows.ravel(), False
    return make("sensor_msgs/PointCloud2", header(stamp, frame_id), *points.shape[:2], *layout)
