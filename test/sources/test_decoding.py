import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from footage import ground
from hypothesis import given
from hypothesis import strategies as st
from raw_images import COLOUR, GREY, image_fields

from movdet_ros.core.errors import InputError
from movdet_ros.sources.decoding import ImageDecoder, decode_depth


def decode(fields, decoder=None):
    return (decoder or ImageDecoder()).decode(SimpleNamespace(**fields))


@given(
    encoding=st.sampled_from(COLOUR + GREY),
    colour=st.tuples(*[st.integers(0, 255)] * 3),
    shape=st.tuples(st.integers(8, 20), st.integers(8, 20)),
    padding=st.integers(0, 9),
)
def test_every_encoding_gives_the_colour_whatever_the_padding(encoding, colour, shape, padding):
    picture = np.full((2 * shape[0], 2 * shape[1], 3), colour, np.uint8)
    expected = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[..., None] if encoding in GREY else picture
    decoded = decode(image_fields(picture, encoding, padding))
    assert decoded.shape == picture.shape
    assert np.abs(decoded.astype(int) - expected).max() <= 3


@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_padding_does_not_shear_the_picture(encoding):
    assert np.array_equal(
        decode(image_fields(ground(), encoding, 7)), decode(image_fields(ground(), encoding))
    )


@given(
    encoding=st.sampled_from([*COLOUR, "mono16", "32FC1", ""]),
    sizes=st.tuples(
        st.integers(0, 40), st.integers(0, 40), st.integers(0, 170), st.integers(0, 7000)
    ),
)
def test_any_fields_give_a_frame_or_a_clear_error(encoding, sizes):
    height, width, step, length = sizes
    fields = {"height": height, "width": width, "step": step, "data": bytes(length)}
    try:
        frame = decode(fields | {"encoding": encoding, "is_bigendian": 0})
    except InputError as error:
        assert str(error)
    else:
        assert frame.shape == (height, width, 3) and frame.dtype == np.uint8


@pytest.mark.parametrize("order", "<>")
def test_a_narrow_16_bit_band_is_stretched_and_a_hot_target_does_not_rescale_it(order):
    cool = 29000 + cv2.cvtColor(ground(), cv2.COLOR_BGR2GRAY).astype(np.uint16)
    hot = cool.copy()
    hot[100:160, 100:160] = 31000
    decoder = ImageDecoder()
    first, second = (
        decode(image_fields(x.astype(f"{order}u2"), "mono16"), decoder) for x in (cool, hot)
    )
    assert np.ptp(first) > 120
    assert np.abs(first[:90].astype(int) - second[:90]).max() <= 1
    assert second[130, 130, 0] == 255


def test_a_picture_that_would_unpack_to_a_huge_one_is_refused():
    png = bytearray(cv2.imencode(".png", ground())[1])
    for side in (9000, 60000):
        png[16:24] = struct.pack(">II", side, side)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        with pytest.raises(InputError, match=r"8192|too large"):
            decode({"format": "png", "data": bytes(png)})


def test_half_a_jpeg_is_broken():
    jpeg = cv2.imencode(".jpg", ground())[1].tobytes()
    with pytest.raises(InputError, match="broken"):
        decode({"format": "jpeg", "data": jpeg[: len(jpeg) // 2]})


def test_depth_comes_in_metres():
    for encoding, depth in (("16UC1", np.uint16(2500)), ("32FC1", np.float32(2.5))):
        message = SimpleNamespace(**image_fields(np.full((20, 30), depth), encoding, padding=3))
        assert decode_depth(message) == pytest.approx(np.full((20, 30), 2.5))


@pytest.mark.parametrize(
    ("packing", "is_mosaic"), [("mono8", False), ("bayer_rggb8", True), ("", True)]
)
def test_a_bayer_cameras_jpeg_is_what_its_format_says(packing, is_mosaic):
    pixels = np.tile(np.array([[220, 100], [100, 20]], np.uint8), (16, 16))
    data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()
    picture = decode({"format": f"bayer_rggb8; jpeg compressed {packing}", "data": data})
    assert picture[8, 8] == pytest.approx([20, 100, 220] if is_mosaic else [220] * 3, abs=3)
