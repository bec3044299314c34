"""Loads published tensors into our modules.

The backbones are defined here, not taken from transformers, because our weights and int8 ranges
are keyed by layer name and that library renames layers between releases. Tests hold both
definitions to the same outputs.
"""

import re
from collections.abc import Mapping

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from gaze_perception.errors import GazeError
from gaze_perception.model.pretrained import pretrained_file


def load_pretrained(module: nn.Module, source: str, renames: Mapping[str, str]) -> None:
    """Fill every tensor of `module` from `source`, whose keys are rewritten by `renames`."""
    path = pretrained_file(source)
    try:
        tensors: dict[str, Tensor] = {}
        for key, tensor in load_file(path).items():
            for pattern, replacement in renames.items():
                key = re.sub(pattern, replacement, key)
            tensors[key] = tensor
        missing = module.load_state_dict(tensors, strict=False).missing_keys
        if missing:
            raise RuntimeError(f"no tensor {missing[0]}")
    except (SafetensorError, RuntimeError) as error:
        raise GazeError(
            f"{path} does not hold the {type(module).__name__} backbone "
            f"({str(error).splitlines()[0]}). Download it again, or name the right folder."
        ) from error
