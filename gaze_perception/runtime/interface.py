"""What the pipeline needs of a runtime."""

from pathlib import Path
from typing import Literal, Protocol

from gaze_perception.arrays import Array
from gaze_perception.model.weights import SHIPPED
from gaze_perception.settings import Settings

Pass = Literal["scene_pass", "head_pass", "target_pass"]


class Runtime(Protocol):
    """Runs the passes of `model.network.Network` on NumPy arrays."""

    description: str
    on_gpu: bool

    def run(self, name: Pass, *inputs: Array) -> list[Array]:
        """Return the outputs of one pass."""


def weights_path(settings: Settings) -> Path:
    """Return the weights file that the settings name."""
    return Path(settings.model).expanduser() if settings.model else SHIPPED
