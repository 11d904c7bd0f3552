"""The fields of ROS image messages as arrays, for the nodes and for bags read without ROS.

cv_bridge is not used on the way in: its builds misread padded rows, and some refuse 16-bit, YUV
and Bayer images.
"""

from __future__ import annotations

import io
import struct
from typing import Any

import cv2
import numpy as np
from PIL import Image

from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import check_size

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# OpenCV names a Bayer pattern by its second row, ROS by its first.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
# Encoding: sample type, samples per pixel, conversion to BGR.
LAYOUTS: dict[str, tuple[str, int, int | None]] = {
    "8uc1": ("u1", 1, cv2.COLOR_GRAY2BGR),
    "8uc3": ("u1", 3, None),
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2BGR),
    "16uc1": ("u2", 1, cv2.COLOR_GRAY2BGR),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2BGR_YUYV),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2BGR_YUYV),
    "nv12": ("u1", 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2BGR_NV21),
} | {
    f"{name}{bits}": (f"u{bits // 8}", channels, conversion)
    for bits in (8, 16)
    for name, channels, conversion in [
        ("mono", 1, cv2.COLOR_GRAY2BGR),
        ("bgr", 3, None),
        ("rgb", 3, cv2.COLOR_RGB2BGR),
        ("bgra", 4, cv2.COLOR_BGRA2BGR),
        ("rgba", 4, cv2.COLOR_RGBA2BGR),
        *((f"bayer_{order}", 1, code) for order, code in BAYER.items()),
    ]
}
BAND_DRIFT = 0.001  # The most per frame, as a share of the band.
DEPTH_HEADER = struct.Struct("<iff")
METRES_PER_UNIT = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}


class ImageDecoder:
    """Makes BGR `uint8` frames of one stream. It remembers how that stream's 16 bits are scaled."""

    def __init__(self) -> None:
        self._band: np.ndarray | None = None

    def decode(self, message: Any) -> np.ndarray:
        """From a `sensor_msgs` `Image` or `CompressedImage`, of rclpy or of a bag reader."""
        if hasattr(message, "encoding"):
            return self._raw(message)
        if "compresseddepth" in message.format.lower():
            return self.unpack(message.data[DEPTH_HEADER.size :])
        # image_transport's format is "<camera's encoding>; jpeg compressed <encoding within>".
        # It sends a Bayer mosaic either as it is, or made into mono8.
        source, _, packing = message.format.lower().partition(";")
        order = "" if "mono" in packing else source.removeprefix("bayer_")[:4]
        return self.unpack(message.data, BAYER.get(order, cv2.COLOR_GRAY2BGR))

    def unpack(self, data: Any, from_one_channel: int = cv2.COLOR_GRAY2BGR) -> np.ndarray:
        """From the bytes of a picture file. Its size is checked before it is unpacked."""
        pixels = _unpacked(data)
        if pixels.ndim == 2:
            return cv2.cvtColor(self._eight_bits(pixels), from_one_channel)
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)

    def _raw(self, message: Any) -> np.ndarray:
        encoding = message.encoding.lower()
        if encoding not in LAYOUTS:
            raise InputError(f"unknown image encoding {message.encoding!r}")
        sample, channels, conversion = LAYOUTS[encoding]
        planar = encoding.startswith("nv")
        if (message.width % 2 and (planar or channels == 2)) or (message.height % 2 and planar):
            raise InputError(f"{encoding} needs even sides, not {message.width}x{message.height}")
        rows = message.height * 3 // 2 if planar else message.height
        pixels = self._eight_bits(_pixels(message, sample, channels, rows))
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)

    def _eight_bits(self, pixels: np.ndarray) -> np.ndarray:
        """Stretches the band in use. It follows the scene rather than each frame's extremes,
        because a scaling that changes looks like motion."""
        if pixels.dtype == np.uint8:
            return pixels
        low, lower, middle, upper, high = np.percentile(pixels[::4, ::4], (1, 25, 50, 75, 99))
        margin = 0.25 * max(high - low, 32)
        wanted, band = np.array([low - margin, high + margin]), self._band
        if band is None or not band[0] < middle < band[1] or upper - lower > 3 * np.ptp(band):
            band = wanted
        step = BAND_DRIFT * np.ptp(band)
        self._band = band + np.clip(0.01 * (wanted - band), -step, step)
        gain = np.float32(255 / (band[1] - band[0]))
        return np.clip((pixels.astype(np.float32) - band[0]) * gain + 0.5, 0, 255).astype(np.uint8)


def _unpacked(data: Any) -> np.ndarray:
    """Grey of 8 or 16 bits, or RGB."""
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP", "PPM")) as file:
            check_size(*file.size)
            is_grey = file.mode.startswith("I") or file.mode == "L"
            return np.asarray(file if is_grey else file.convert("RGB"))
    except InputError:
        raise
    except Image.UnidentifiedImageError:
        raise InputError("the data is not a JPEG, PNG, TIFF, BMP or PPM picture") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the compressed picture is broken or too large: {error}") from None


def unpack_depth(data: Any) -> np.ndarray:
    """Metres, from a 16-bit picture file in millimetres."""
    pixels = _unpacked(data)
    if pixels.ndim != 2 or pixels.dtype == np.uint8:
        raise InputError("compressed depth must be a 16-bit grey PNG")
    return pixels.astype(np.float32) * np.float32(0.001)


def _compressed_depth(message: Any) -> np.ndarray:
    """compressed_depth_image_transport puts a header before the PNG, and inverts float depth."""
    kind, data = message.format.lower(), bytes(message.data)
    if "compresseddepth" not in kind:
        return unpack_depth(data)
    if "rvl" in kind:
        raise InputError("depth compressed as rvl cannot be read; record it as png")
    values = unpack_depth(data[DEPTH_HEADER.size :])
    if not kind.startswith("32fc1"):
        return values
    _, scale, offset = DEPTH_HEADER.unpack_from(data)
    return np.divide(scale, 1000 * values - offset, out=np.zeros_like(values), where=values > 0)


def decode_depth(message: Any) -> np.ndarray:
    """Metres along the optical axis. Holes stay as they came: zero, NaN or infinite."""
    if not hasattr(message, "encoding"):
        return _compressed_depth(message)
    if message.encoding.lower() not in METRES_PER_UNIT:
        raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r}")
    sample, metres = METRES_PER_UNIT[message.encoding.lower()]
    return _pixels(message, sample, 1, message.height)[..., 0] * np.float32(metres)


def _pixels(message: Any, sample: str, channels: int, rows: int) -> np.ndarray:
    check_size(message.width, message.height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample)
    used = message.width * channels * dtype.itemsize
    if message.step < used:
        raise InputError(f"step is {message.step}, but a row of this image takes {used} bytes")
    if len(message.data) < rows * message.step:
        raise InputError(f"the image has {len(message.data)} bytes, not {rows * message.step}")
    lines = np.frombuffer(message.data, np.uint8, rows * message.step).reshape(rows, -1)
    pixels = np.ascontiguousarray(lines[:, :used]).view(dtype)
    return pixels.astype(sample, copy=False).reshape(rows, message.width, channels)
