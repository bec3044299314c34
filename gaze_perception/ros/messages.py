"""Converts between results and gaze_msgs, which share their field names.

rclpy sends a number of the wrong type as garbage, so each is cast as the message declares it.
"""

from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3

from gaze_msgs import msg
from gaze_perception.result import (
    Candidate,
    Gaze,
    Result,
    SceneObject,
    TargetKind,
    published_fields,
    vector,
)
from gaze_perception.sources.messages import stamp_ns

_LISTS = {"gazes": Gaze, "objects": SceneObject, "candidates": Candidate}


def set_xyz(target: Any, values: Any) -> Any:
    """Fill a Point or Vector3, and return it."""
    target.x, target.y, target.z = map(float, values)
    return target


def _fill(message: Any, record: Any, names: list[str]) -> Any:
    for name in names:
        value, slot = getattr(record, name), getattr(message, name)
        if name in _LISTS:
            kind, fields = getattr(msg, _LISTS[name].__name__), published_fields(_LISTS[name])
            setattr(message, name, [_fill(kind(), item, fields) for item in value])
        elif isinstance(slot, Point | Vector3):
            set_xyz(slot, value)
        elif isinstance(slot, Duration):
            slot.sec, slot.nanosec = divmod(round(value * 1e9), 1_000_000_000)
        elif isinstance(value, tuple):
            slot[:] = value
        else:
            setattr(message, name, type(slot)(value))
    return message


def _read(message: Any, kind: Any, **known: Any) -> Any:
    for name in set(published_fields(kind)) - set(known):
        value = getattr(message, name)
        if name in _LISTS:
            value = tuple(_read(item, _LISTS[name]) for item in value)
        elif isinstance(value, Point | Vector3):
            value = (value.x, value.y, value.z)
        elif isinstance(value, Duration):
            value = value.sec + value.nanosec / 1e9
        elif name.endswith("_px"):
            value = vector(value)
        elif name.endswith("kind"):
            value = TargetKind(value)
        known[name] = value
    return kind(**known)


def to_message(result: Result, header: Any) -> Any:
    """Return the GazeArray for the colour image that had `header`."""
    message = msg.GazeArray(header=header, camera_frame_id=header.frame_id)
    return _fill(message, result, ["width", "height", "gazes", "objects"])


def from_message(message: Any) -> Result:
    """Return the result that a GazeArray carries."""
    result: Result = _read(message, Result, stamp_ns=stamp_ns(message))
    return result
