"""Shows a depth image as the colour camera would see it."""

import math
from functools import lru_cache

import numpy as np

from gaze_perception.arrays import Array, floats
from gaze_perception.geometry.camera import Camera
from gaze_perception.geometry.depth import MAX_DEPTH_M

_SAMPLES = 110_000  # A head at 4 m then has about 15 across.
_COARSER = 0.75  # than the samples, so that stretching leaves no gaps between them


@lru_cache(4)
def _rays(camera: Camera, step: int) -> Array:
    rows, columns = np.mgrid[: camera.height : step, : camera.width : step]
    return floats(camera.back_project(np.column_stack([columns.ravel(), rows.ravel()]), 1.0))


def cloud(depth_m: Array, camera: Camera, samples: int) -> tuple[Array, int]:
    """Return at most about `samples` (n, 3) points of a depth image, and their step in pixels."""
    step = math.ceil(math.sqrt(depth_m.size / samples))
    depths = depth_m[::step, ::step].ravel()
    valid = np.flatnonzero((depths > 0) & (depths < MAX_DEPTH_M))
    rays = _rays(camera.scaled_to(depth_m.shape[1], depth_m.shape[0]), step)
    return rays.take(valid, 0) * floats(depths.take(valid))[:, None], step


def register(depth_m: Array, depth_camera: Camera, pose: Array, camera: Camera) -> Array:
    """Return depth in the view of `camera`, in whose frame the depth camera has `pose`."""
    points, step = cloud(depth_m, depth_camera, _SAMPLES)
    points = (floats(pose[:3, :3]) @ points.T + floats(pose[:3, 3:])).T
    focal = depth_camera.fx * depth_m.shape[1] / depth_camera.width / step
    scale = min(_COARSER * focal / camera.fx, 1)
    width = max(round(camera.width * scale), 100)
    view = camera.scaled_to(width, round(width * camera.height / camera.width))
    x, y = view.project(points).T + 0.5
    seen = (x >= 0) & (x < view.width) & (y >= 0) & (y < view.height)
    nearest = np.full(view.height * view.width, np.inf, np.float32)
    np.minimum.at(nearest, y[seen].astype(int) * width + x[seen].astype(int), points[:, 2][seen])
    return nearest.reshape(view.height, width)
