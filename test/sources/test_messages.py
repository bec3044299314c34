import struct
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import camera_info, compressed, image

from gaze_perception import Camera, GazeError, Settings
from gaze_perception.notices import Notices
from gaze_perception.room import Room
from gaze_perception.sources.builder import FrameBuilder
from gaze_perception.sources.messages import camera_of, color_of, depth_of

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
        ("bayer_bggr8", mosaic(30, 100, 100, 200)),
        ("bayer_gbrg8", mosaic(100, 30, 200, 100)),
        ("yuv422", packed(82, 121, 177, 121)),
        ("uyvy", packed(82, 121, 177, 121)),
        ("yuv422_yuy2", packed(121, 82, 121, 177)),
        ("yuyv", packed(121, 82, 121, 177)),
        ("rgb16", RGB.astype(">u2") * np.array(257, ">u2")),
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
        (image(MILLIMETRES, "h264"), camera_info(32, 24), "'h264'"),
        (image(MILLIMETRES, "16UC1"), camera_info(32, 24, focal=0), "not calibrated"),
        (image(MILLIMETRES, "16UC1"), camera_info(848, 480), "calibration is 848x480"),
    ],
)
def test_what_does_not_fit_gives_2d_and_one_warning(depth, info, cause, caplog):
    builder = FrameBuilder(Room.of(Settings()), Notices())
    builder.camera_info = info
    for _ in range(3):
        assert builder.build(image(RGB, "rgb8"), depth).depth_m is None
    (warning,) = caplog.messages
    assert cause in warning


def test_depth_and_intrinsics_of_another_resolution_are_used():
    builder = FrameBuilder(Room.of(Settings()), Notices())
    builder.camera_info = camera_info(64, 48, focal=100)
    frame = builder.build(image(RGB, "rgb8", 1.5), image(MILLIMETRES[::2, ::2], "16UC1"))
    assert (frame.intrinsics.fx, frame.depth_m.shape, frame.stamp_ns) == (50, (12, 16), 1.5e9)


def test_intrinsics_follow_a_region_of_interest():
    info = camera_info(640, 480)
    roi = replace(info.roi, x_offset=100, y_offset=40, width=320, height=240)
    assert camera_of(replace(info, roi=roi)) == Camera(320, 240, 500, 500, 220, 200)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
def test_an_image_past_the_limit_is_refused_before_it_is_decoded(suffix, monkeypatch):
    monkeypatch.setattr("gaze_perception.sources.messages.MAX_PIXELS", 24 * 32 - 1)
    monkeypatch.delattr(cv2, "imdecode")
    data = cv2.imencode(suffix, RGB)[1]
    message = replace(compressed(RGB, suffix), data=data)
    packed = replace(message, format="16UC1; compressedDepth", data=np.pad(data, (12, 0)))
    for read, each in ((color_of, message), (depth_of, message), (depth_of, packed)):
        with pytest.raises(GazeError, match="32x24, over the limit"):
            read(each)


@given(
    encoding=st.sampled_from(["rgb8", "mono16", "32FC1", "yuv422", "bayer_rggb8", "8UC2", "8UC0"]),
    sizes=st.tuples(*[st.integers(0, 9)] * 2, st.integers(0, 40), st.integers(0, 400)),
    description=st.sampled_from(["", "32FC1; compressedDepth", "16UC1; compressedDepth rvl"]),
)
def test_any_damage_is_a_named_error(encoding, sizes, description):
    width, height, step, length = sizes
    data = np.ones(length, np.uint8)
    raw = replace(image(RGB, encoding), width=width, height=height, step=step, data=data)
    for message in (raw, replace(compressed(RGB, "png"), format=description, data=data)):
        for read in (color_of, depth_of):
            with suppress(GazeError):
                read(message)
