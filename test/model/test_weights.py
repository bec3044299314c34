import pickle

import numpy as np
import pytest
from safetensors.numpy import save_file

from gaze_perception import GazeError, Pipeline
from gaze_perception.model.weights import SHIPPED, read_weights, write_weights


def test_the_shipped_weights_are_small_halves():
    assert SHIPPED.stat().st_size <= 15_000_000
    assert {tensor.dtype for tensor in read_weights(SHIPPED).values()} == {np.dtype(np.float16)}


def incomplete(path):
    write_weights(path, {k: v for k, v in read_weights(SHIPPED).items() if "got." not in k})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no weights file"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:100_000]), "not a whole safetensors"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "not a whole safetensors"),
        (lambda path: save_file({"a": np.ones(1)}, path), "not gaze_perception weights"),
        (lambda path: write_weights(path, {"a": np.array([np.nan])}), "not finite"),
        (incomplete, r"lacks targeting\.got"),
    ],
)
def test_no_result_ever_comes_from_untrained_weights(tmp_path, write, cause):
    write(tmp_path / "weights")
    with pytest.raises(GazeError, match=cause):
        Pipeline.load(model=tmp_path / "weights")
