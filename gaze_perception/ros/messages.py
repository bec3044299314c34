"""Converts between results and gaze_msgs, which share their field names.

rclpy sends a number of the wrong type as garbage, so each is cast as the message declares it.
"""

from typing import Any

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from gaze_msgs import msg
from gaze_perception.arrays import Array
from gaze_perception.result import (
    Candidate,
    Gaze,
    GazeEvent,
    Result,
    SceneObject,
    TargetKind,
    published_fields,
    vector,
)
from gaze_perception.sources.messages import frame_of, stamp_ns

_LISTS = {"gazes": Gaze, "objects": SceneObject, "candidates": Candidate}


def set_xyz(target: Any, values: Any) -> Any:
    """Fill a Point or Vector3, and return it."""
    target.x, target.y, target.z = map(float, values)
    return target


def set_rotation(target: Any, pose: Array) -> None:
    """Fill a Quaternion from a pose."""
    rotation = Rotation.from_matrix(pose[:3, :3].copy())
    target.x, target.y, target.z, target.w = rotation.as_quat().tolist()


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


def _time(nanoseconds: int) -> Any:
    seconds, rest = divmod(nanoseconds, 1_000_000_000)
    return Time(sec=seconds, nanosec=rest)


def header_of(result: Result) -> Any:
    """Return a result's stamp and frame."""
    return Header(stamp=_time(result.stamp_ns), frame_id=result.frame_id)


def to_message(result: Result) -> Any:
    """Return the GazeArray."""
    camera = (result.optical or result).frame_id
    message = msg.GazeArray(header=header_of(result), camera_frame_id=camera)
    return _fill(message, result, ["width", "height", "gazes", "objects"])


def from_message(message: Any) -> Result:
    """Return the result that a GazeArray carries."""
    result: Result = _read(message, Result, stamp_ns=stamp_ns(message), frame_id=frame_of(message))
    return result


def to_event_message(event: GazeEvent, frame_id: str) -> Any:
    """Return the GazeEvent message."""
    message = msg.GazeEvent(
        header=Header(stamp=_time(event.stamp_ns), frame_id=frame_id),
        onset=_time(event.onset_ns),
        person_ids=list(event.person_ids),
    )
    names = [x for x in published_fields(event) if not x.endswith(("_ns", "_ids"))]
    return _fill(message, event, names)


def to_transform(header: Any, child: str, pose: Array) -> Any:
    """Return the TransformStamped that puts `child` at a pose in the header's frame."""
    message = TransformStamped(header=header, child_frame_id=child)
    set_xyz(message.transform.translation, pose[:3, 3])
    set_rotation(message.transform.rotation, pose)
    return message
