"""Compiles the passes of the PyTorch network with OpenVINO. `compiled.py` runs this."""

import io
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gaze_perception.errors import GazeError
from gaze_perception.files import replacing
from gaze_perception.model import detector, encoder, targeting
from gaze_perception.model.network import Network
from gaze_perception.preprocess import CROP_PX, HEATMAP_SIDE, SCENE_PX
from gaze_perception.runtime.compiled import CONFIG, PASSES, WEIGHT_LIMIT
from gaze_perception.runtime.int8 import quantize
from gaze_perception.runtime.interface import Pass
from gaze_perception.runtime.offline_openvino import openvino
from gaze_perception.runtime.pytorch import load_network
from gaze_perception.settings import Settings

_ANY = -1
_OBJECTS = (1, detector.MAX_OBJECTS)
_SHAPES: dict[Pass, list[tuple[int, ...]]] = {
    "scene_pass": [(1, _ANY, _ANY, 3), (1, SCENE_PX, SCENE_PX, 3)],
    "head_pass": [(_ANY, CROP_PX, CROP_PX, 3)],
    "target_pass": [
        (HEATMAP_SIDE**2,),
        (_ANY,),
        (1, 4),
        (1, encoder.GRID**2, targeting.WIDTH),
        *[(*_OBJECTS, *rest) for rest in ((), (4,), (), (detector.WIDTH,))],
        *[(1, _ANY, *rest) for rest in ((), (4,), (), (3,), (), (), (detector.MAX_OBJECTS,))],
    ],
}


class _OnePass(nn.Module):
    def __init__(self, network: Network, name: Pass) -> None:
        super().__init__()
        self.network, self.name = network, name

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)


def convert(network: Network, name: Pass) -> Any:
    """Trace one pass."""
    dtype = torch.float32 if name == "target_pass" else torch.uint8
    some = 64 if name == "scene_pass" else 2
    shapes = _SHAPES[name]
    examples = tuple(
        torch.ones([some if size == _ANY else size for size in shape], dtype=dtype)
        for shape in shapes
    )
    kind = openvino.Type.f32 if dtype.is_floating_point else openvino.Type.u8
    inputs = [(openvino.PartialShape(list(shape)), kind) for shape in shapes]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # The tracer warns of each constant that it records.
        traced = torch.jit.trace(_OnePass(network, name).eval(), examples, check_trace=False)  # type: ignore[no-untyped-call]
        return openvino.convert_model(traced, example_input=examples, input=inputs)


def compile_into(folder: Path, settings: Settings) -> None:
    """Write one file for each pass."""
    network = load_network(settings)
    assert isinstance(network, Network)
    quantize(network, weight_limit=WEIGHT_LIMIT)
    for name in PASSES:
        blob = io.BytesIO()
        openvino.Core().compile_model(convert(network, name), "CPU", CONFIG).export_model(blob)
        with replacing(folder / name) as draft:
            draft.write_bytes(blob.getbuffer())


if __name__ == "__main__":
    try:
        compile_into(Path(sys.argv[1]), Settings(**json.load(sys.stdin)))
    except GazeError as error:
        print(error)
        sys.exit(1)
