"""What each person in front of a camera is looking at."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaze_perception.errors import GazeError
    from gaze_perception.frame import Frame
    from gaze_perception.geometry.camera import Camera
    from gaze_perception.pipeline import Pipeline
    from gaze_perception.result import Result, TargetKind
    from gaze_perception.settings import Settings

__all__ = ["Camera", "Frame", "GazeError", "Pipeline", "Result", "Settings", "TargetKind"]
_MODULES = {
    "Camera": "geometry.camera",
    "Frame": "frame",
    "GazeError": "errors",
    "Pipeline": "pipeline",
    "Result": "result",
    "Settings": "settings",
    "TargetKind": "result",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `gaze --help` and the launch file start at once."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
