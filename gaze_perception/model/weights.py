"""The weights file: our trained parts and the int8 ranges, as half-precision safetensors."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.files import replacing

SHIPPED = Path(__file__).parents[1] / "weights" / "default.safetensors"
FORMAT = {"format": "gaze_perception", "format_version": "1"}
RANGES = "ranges."
FIX = "Name a file that gaze train wrote, or leave the setting model empty for the shipped one."


def read_weights(path: Path) -> dict[str, Array]:
    """Return the tensors of a weights file. Nothing in it is run."""
    if not path.is_file():
        raise GazeError(f"There is no weights file at {path}. {FIX}")
    try:
        with safe_open(path, "numpy") as file:
            if not FORMAT.items() <= (file.metadata() or {}).items():
                raise GazeError(f"{path} is not gaze_perception weights of format 1. {FIX}")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise GazeError(f"{path} is not a whole safetensors file ({error}). {FIX}") from error
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise GazeError(f"{path} holds values that are not finite. {FIX}")
    return tensors


def write_weights(path: Path, tensors: Mapping[str, Array]) -> None:
    """Write a weights file."""
    halves = {name: np.ascontiguousarray(value, np.float16) for name, value in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(halves, FORMAT))
