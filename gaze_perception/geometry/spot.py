"""A box in the picture, held in metres so that it can follow the camera's motion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gaze_perception.arrays import Array
from gaze_perception.geometry.boxes import centers, sizes
from gaze_perception.geometry.camera import Camera
from gaze_perception.geometry.poses import moved

USUAL_DEPTH_M = 2.0  # Stands in where there is none. A turn of the camera needs no depth.


@dataclass(frozen=True)
class Spot:
    """A rectangle that faces the camera."""

    center_m: Array
    size_m: Array

    @classmethod
    def of(cls, box_px: ArrayLike, depth_m: float, camera: Camera) -> "Spot":
        """Place a box at a depth."""
        box, depth_m = np.asarray(box_px), depth_m or USUAL_DEPTH_M
        size_m = sizes(box) / (camera.fx, camera.fy) * depth_m
        return cls(camera.back_project(centers(box), depth_m), size_m)

    def moved(self, pose: Array) -> "Spot":
        """Return it in another frame."""
        return Spot(moved(pose, self.center_m), self.size_m)

    def box_px(self, camera: Camera) -> Array:
        """Return its box, cut to the picture. Out of view, that has no area."""
        center = camera.project(self.center_m)
        if np.isnan(center).any():
            return np.zeros(4)
        half = self.size_m * (camera.fx, camera.fy) / self.center_m[2] / 2
        return np.append(center - half, center + half).clip(0, [camera.width, camera.height] * 2)
