"""Reads the vision_msgs of the robot's own detector.

Up to Foxy, and so in ROS 1, they have no `hypothesis` or `position` level, a class's `id` may be
a number, and a detection has a `tracking_id` or none.
"""

import math
from typing import Any

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.frame import Detection
from gaze_perception.geometry.poses import pose_of, turned_size
from gaze_perception.result import vector

DETECTION_TYPES = ("vision_msgs/msg/Detection2DArray", "vision_msgs/msg/Detection3DArray")
MAX_DETECTIONS = 100


def is_3d(message: Any) -> bool:
    """Tell whether a message holds boxes in metres."""
    return any(hasattr(x.bbox, "size") for x in message.detections[:1])


def read_detections(message: Any, pose: Array) -> tuple[Detection, ...]:
    """Return a message's objects. `pose` is that of its frame in the optical frame."""
    if len(message.detections) > MAX_DETECTIONS:
        raise GazeError(
            f"A message holds more than {MAX_DETECTIONS} detections. Have the detector keep fewer."
        )
    found = {}
    for index, x in enumerate(message.detections):
        guesses = (getattr(y, "hypothesis", y) for y in x.results)
        best = max(guesses, key=lambda y: y.score, default=None)
        # Detectors that give no score leave it at zero.
        score = min(best.score, 1.0) if best and best.score > 0 else 1.0
        where = _box_3d(x.bbox, pose) if hasattr(x.bbox, "size") else _box_2d(x.bbox)
        if where:
            label = str(getattr(best, "class_id", getattr(best, "id", ""))) or "object"
            name = getattr(x, "id", getattr(x, "tracking_id", ""))
            found[name or index] = Detection(name, label, float(score), **where)
    return tuple(found.values())


def _box_2d(box: Any) -> dict[str, Any]:
    at = getattr(box.center, "position", box.center)
    center, size = np.array([at.x, at.y]), np.array([box.size_x, box.size_y])
    if not (np.abs([*center, *size, box.center.theta]).max() < 1e7 and size.min() > 0):
        return {}
    cos, sin = abs(math.cos(box.center.theta)), abs(math.sin(box.center.theta))
    half = (cos * size + sin * size[::-1]) / 2
    return {"box_px": vector(np.append(center - half, center + half))}


def _box_3d(box: Any, pose: Array) -> dict[str, Any]:
    at, turn, size = box.center.position, box.center.orientation, box.size
    values = np.array([at.x, at.y, at.z, size.x, size.y, size.z, turn.x, turn.y, turn.z, turn.w])
    if not (np.abs(values) < 1e7).all():
        return {}
    placed = pose @ pose_of(values[:3], values[6:] if abs(values[6:]).max() > 1e-6 else np.eye(3))
    size_m = turned_size(placed, values[3:6].clip(0.02))
    return {"center": vector(placed[:3, 3]), "size": vector(size_m)}
