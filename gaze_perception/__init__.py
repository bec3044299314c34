"""What each person in front of a camera is looking at."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaze_perception.errors import GazeError
    from gaze_perception.frame import Detection, Detections, Frame
    from gaze_perception.geometry.camera import Camera
    from gaze_perception.pipeline import Pipeline
    from gaze_perception.result import EndReason, EventKind, Phase, Result, TargetKind
    from gaze_perception.settings import Settings

__all__ = [
    "Camera",
    "Detection",
    "Detections",
    "EndReason",
    "EventKind",
    "Frame",
    "GazeError",
    "Phase",
    "Pipeline",
    "Result",
    "Settings",
    "TargetKind",
]
_MODULES = {
    "Camera": "geometry.camera",
    "Detection": "frame",
    "Detections": "frame",
    "EndReason": "result",
    "EventKind": "result",
    "Frame": "frame",
    "GazeError": "errors",
    "Phase": "result",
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
