"""The pipeline's output. Fields have the names and meanings of those in gaze_msgs."""

from dataclasses import dataclass, field, fields, is_dataclass
from enum import IntEnum
from typing import Any

from gaze_perception.arrays import Array

Vector = tuple[float, ...]
NO_ID = -1
NO_POINT = (0.0, 0.0, 0.0)


def vector(values: Array) -> Vector:
    """Return plain floats, which JSON and ROS messages both need."""
    return tuple(float(value) for value in values)


class TargetKind(IntEnum):
    """What sort of thing a person looks at."""

    UNKNOWN = 0
    OBJECT = 1
    PERSON = 2
    ROBOT = 3
    REGION = 4
    SURFACE = 5
    OUT_OF_FRAME = 6


@dataclass(frozen=True)
class Candidate:
    """Something that a person may be looking at."""

    kind: TargetKind
    id: int
    label: str
    probability: float


@dataclass(frozen=True)
class SceneObject:
    """A detected thing, or a person's body."""

    id: int
    external_id: str
    label: str
    confidence: float
    box_px: Vector
    has_depth: bool
    center: Vector
    size: Vector


@dataclass(frozen=True)
class Gaze:
    """One person, and what they look at. `gaze_msgs/msg/Gaze.msg` explains each field."""

    person_id: int
    head_box_px: Vector
    head_confidence: float
    has_depth: bool
    origin: Vector
    direction: Vector
    direction_sigma_rad: float
    target_kind: TargetKind
    target_px: Vector
    has_target_point: bool
    target_point: Vector
    target_id: int
    target_label: str
    target_confidence: float
    candidates: tuple[Candidate, ...]
    out_of_frame_probability: float
    eye_contact_probability: float
    eye_contact: bool
    dwell: float = 0.0
    # Where in the picture the target is, if it is in it: 64x64, sums to 1. Python only.
    heatmap: Array | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Result:
    """All that one frame shows, in the camera's optical frame."""

    stamp_ns: int
    width: int
    height: int
    gazes: tuple[Gaze, ...]
    objects: tuple[SceneObject, ...]


def published_fields(record: Any) -> list[str]:
    """Name the fields of a result's class that go into messages and JSON."""
    return [entry.name for entry in fields(record) if entry.compare]


def to_json(value: Any) -> Any:
    """Turn a result, or a part of one, into what `json.dumps` takes."""
    if is_dataclass(value):
        return {name: to_json(getattr(value, name)) for name in published_fields(value)}
    if isinstance(value, tuple):
        return [to_json(item) for item in value]
    if isinstance(value, TargetKind):
        return value.name.lower()
    return round(value, 5) if isinstance(value, float) else value
