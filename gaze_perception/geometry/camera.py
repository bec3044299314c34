"""The pinhole model of the colour camera."""

import math
from dataclasses import dataclass

import numpy as np

from gaze_perception.arrays import Array, floats
from gaze_perception.errors import GazeError

ASSUMED_FIELD_OF_VIEW_RAD = math.radians(60)


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels. The optical frame has x right, y down and z forward."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        positive = (self.width, self.height, self.fx, self.fy)
        if not (np.isfinite([*positive, self.cx, self.cy]).all() and min(positive) > 0):
            raise GazeError(
                f"{self} is not calibrated: its size and focal lengths must be above zero. "
                "Give the colour camera's intrinsics, in pixels."
            )

    @classmethod
    def assumed(cls, width: int, height: int) -> "Camera":
        """Stand in for unknown intrinsics, with 60 degrees across the longer side."""
        focal = max(width, height) / 2 / math.tan(ASSUMED_FIELD_OF_VIEW_RAD / 2)
        return cls(width, height, focal, focal, width / 2, height / 2)

    def scaled_to(self, width: int, height: int) -> "Camera":
        """Return the intrinsics of the same view at another resolution."""
        x, y = width / self.width, height / self.height
        return Camera(width, height, self.fx * x, self.fy * y, self.cx * x, self.cy * y)

    def normalized(self) -> Array:
        """Return fx, fy, cx, cy for a picture that spans 0 to 1."""
        unit = self.scaled_to(1, 1)
        return floats([unit.fx, unit.fy, unit.cx, unit.cy])

    def back_project(self, point_px: Array, depth_m: float) -> Array:
        """Return the point in metres that a pixel shows at a depth along z."""
        x, y = point_px
        return np.multiply([(x - self.cx) / self.fx, (y - self.cy) / self.fy, 1.0], depth_m)

    def project(self, point_m: Array) -> Array:
        """Return the pixel that shows a point in front of the camera."""
        x, y, z = point_m
        return np.array([self.fx * x / z + self.cx, self.fy * y / z + self.cy])
