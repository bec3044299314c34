import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import camera_info, compressed, image

from gaze_perception import GazeError
from gaze_perception.sources.messages import FrameBuilder, color_of, depth_of

RGB = np.full((24, 32, 3), (200, 100, 30), np.uint8)
ALPHA = np.full((24, 32), 255, np.uint8)
MILLIMETRES = np.arange(1000, 1000 + 24 * 32, dtype=np.uint16).reshape(24, 32)


def mosaic(*cells):
    return np.tile(np.array(cells, np.uint8).reshape(2, 2), (12, 16))


def packed(*four_bytes):
    return np.tile(np.array(four_bytes, np.uint8).reshape(2, 2), (24, 16, 1))


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("8UC3", RGB[..., ::-1]),
        ("rgba8", np.dstack([RGB, ALPHA])),
        ("bgra8", np.dstack([RGB[..., ::-1], ALPHA])),
        ("bayer_rggb8", mosaic(200, 100, 100, 30)),
        ("bayer_grbg8", mosaic(100, 200, 30, 100)),
        ("yuv422", packed(82, 121, 177, 121)),
        ("yuv422_yuy2", packed(121, 82, 121, 177)),
    ],
)
@pytest.mark.parametrize("padding", [0, 5])
def test_each_encoding_gives_the_right_colours(encoding, pixels, padding):
    color = color_of(image(pixels, encoding, padding=padding))
    assert color.shape == RGB.shape
    assert np.abs(color.astype(int) - RGB).max() <= 2


def test_grey_compressed_and_wrongly_big_endian_colour():
    assert (color_of(image(RGB[..., 0], "mono8")) == 200).all()
    assert (color_of(compressed(RGB[..., ::-1], "rgb8; png compressed bgr8")) == RGB).all()
    assert (color_of(replace(image(RGB, "rgb8"), is_bigendian=1)) == RGB).all()


@given(
    kind=st.sampled_from([("16UC1", "u2", 1), ("mono16", "u2", 1), ("32FC1", "f4", 1000)]),
    order=st.sampled_from("<>"),
    padding=st.integers(0, 9),
)
def test_each_layout_of_depth_gives_the_same_metres(kind, order, padding):
    encoding, dtype, divisor = kind
    message = image((MILLIMETRES / divisor).astype(order + dtype), encoding, padding=padding)
    assert depth_of(message) == pytest.approx(MILLIMETRES / 1000)


def test_compressed_depth():
    plain = compressed(MILLIMETRES, "16UC1; compressedDepth png", bytes(12))
    assert depth_of(plain) == pytest.approx(MILLIMETRES / 1000)
    inverse = np.array([[0, 4040, 9090]], np.uint16)
    message = compressed(inverse, "32FC1; compressedDepth", struct.pack("<iff", 0, 10100, -1010))
    assert depth_of(message)[0].tolist() == [0, 2, 1]
    with pytest.raises(GazeError, match="not depth"):
        depth_of(compressed(RGB[..., 0], "16UC1; jpeg compressed mono8"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": np.zeros(100, np.uint8)}, "100 bytes"),
        ({"step": 3}, "step of 3"),
        ({"height": 0}, "do not fit"),
        ({"encoding": "h264"}, "'h264'"),
    ],
)
def test_a_broken_colour_image_is_named(change, cause):
    with pytest.raises(GazeError, match=cause):
        color_of(replace(image(RGB, "rgb8"), **change))


@pytest.mark.parametrize(
    ("depth", "info", "cause"),
    [
        (
            image(MILLIMETRES[:12], "16UC1"),
            camera_info(32, 24),
            "Depth is 32x12 but colour is 32x24",
        ),
        (image(MILLIMETRES, "16UC1", frame_id="ir"), camera_info(32, 24), "align_depth"),
        (image(RGB, "rgb8"), camera_info(32, 24), "not depth"),
        (image(MILLIMETRES, "16UC1"), camera_info(32, 24, focal=0), "not calibrated"),
        (image(MILLIMETRES, "16UC1"), camera_info(848, 480), "calibration is 848x480"),
    ],
)
def test_what_does_not_fit_gives_2d_and_one_warning(depth, info, cause, caplog):
    builder = FrameBuilder()
    builder.camera_info = info
    for _ in range(3):
        assert builder.build(image(RGB, "rgb8"), depth).depth_m is None
    (warning,) = caplog.messages
    assert cause in warning


def test_depth_and_intrinsics_of_another_resolution_are_used():
    builder = FrameBuilder()
    builder.camera_info = camera_info(64, 48, focal=100)
    frame = builder.build(image(RGB, "rgb8", 1.5), image(MILLIMETRES[::2, ::2], "16UC1"))
    assert (frame.intrinsics.fx, frame.depth_m.shape, frame.stamp_ns) == (50, (12, 16), 1.5e9)
