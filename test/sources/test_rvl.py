import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from rvl_encoder import encode_rvl

from gaze_perception.errors import GazeError
from gaze_perception.sources.rvl import decode_rvl

READINGS = st.sampled_from([0, 0, 1, 65535]) | st.integers(0, 65535)
IMAGES = arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=24), elements=READINGS)


def decode(data):
    return decode_rvl(np.frombuffer(bytes(13) + data, np.uint8)[13:])  # CDR does not align it.


def test_a_worked_example():
    # 2 zeros, 2 readings, +5 (10 = octal 12), -1 (1); 1 zero, 1 reading, +0.
    data = struct.pack("<3I", 3, 2, 0x22A11110)
    pixels = np.array([[0, 0, 5], [4, 0, 4]], np.uint16)
    assert decode(data).tolist() == pixels.tolist()
    assert encode_rvl(pixels) == data


@given(IMAGES)
def test_round_trip(pixels):
    np.testing.assert_array_equal(decode(encode_rvl(pixels)), pixels, strict=True)


@pytest.mark.parametrize("value", [0, 1234])
def test_one_run_may_fill_the_image(value):
    pixels = np.full((480, 640), value, np.uint16)
    np.testing.assert_array_equal(decode(encode_rvl(pixels)), pixels)


@given(IMAGES, st.data())
def test_a_cut_stream_is_refused(pixels, data):
    whole = encode_rvl(pixels)
    with pytest.raises(GazeError, match="damaged"):
        decode(whole[: data.draw(st.integers(0, len(whole) - 1))])


@given(st.integers(1, 6), st.integers(1, 6), st.binary(max_size=64))
def test_noise_gives_an_image_or_a_gaze_error(cols, rows, noise):
    with suppress(GazeError):
        assert decode(struct.pack("<2I", cols, rows) + noise).shape == (rows, cols)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((0, 480, 0), "0x480"),
        ((8000, 5001, 0), "8000x5001"),
        ((2**32 - 1, 2**32 - 1, 0), "claims"),
        ((2, 2, 0x50000000), "does not fit"),
        ((2, 2, 0, 0), "does not fit"),
        ((2, 2, 0xFFFFFFFF, 0xFFFF0000), "too large"),
    ],
)
def test_damage_is_named(words, cause):
    with pytest.raises(GazeError, match=cause):
        decode(struct.pack(f"<{len(words)}I", *words))
