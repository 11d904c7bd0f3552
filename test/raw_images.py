"""Lays a BGR picture out as each ROS encoding defines, independently of the decoder."""

import array

import cv2
import numpy as np

COLOUR = [
    *(
        "bgr8",
        "rgb8",
        "bgra8",
        "rgba8",
        "8UC3",
        "yuv422",
        "yuv422_yuy2",
        "uyvy",
        "yuyv",
        "nv12",
        "nv21",
    ),
    *(f"bayer_{order}8" for order in ("rggb", "bggr", "gbrg", "grbg")),
]
GREY = ["mono8", "8UC1"]


def rows_of(picture, encoding):
    height, width = picture.shape[:2]
    if encoding in GREY:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    if encoding.startswith("bayer"):
        mosaic = np.empty((height, width), np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            at = np.s_[place // 2 :: 2, place % 2 :: 2]
            mosaic[at] = picture[..., "bgr".index(colour)][at]
        return mosaic
    if encoding[:3] in ("bgr", "rgb", "8UC"):
        order = "bgr" if encoding == "8UC3" else encoding[:-1]
        return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)[
            ..., ["bgra".index(c) for c in order]
        ].reshape(height, -1)
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    y, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
    if encoding.startswith("nv"):
        return np.vstack(
            [y, np.dstack([u, v] if encoding == "nv12" else [v, u]).reshape(-1, width)]
        )
    chroma = np.dstack([u, v]).reshape(-1, width).repeat(2, axis=0)
    return np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma]).reshape(
        height, -1
    )


def image_fields(picture, encoding="bgr8", padding=0):
    """The fields of a sensor_msgs Image. Any but a uint8 picture is sent as it is."""
    rows = (
        rows_of(picture, encoding)
        if picture.dtype == np.uint8
        else np.ascontiguousarray(picture).view(np.uint8)
    )
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=201)
    return {
        "height": picture.shape[0],
        "width": picture.shape[1],
        "encoding": encoding,
        "is_bigendian": int(picture.dtype.byteorder == ">"),
        "step": rows.shape[1],
        "data": array.array("B", rows.tobytes()),
    }
