"""Packs images and point clouds."""

import array
from typing import Any

import numpy as np
from sensor_msgs.msg import Image, PointCloud2, PointField

from gaze_perception.arrays import Array
from gaze_perception.frame import Frame
from gaze_perception.geometry.poses import moved
from gaze_perception.geometry.registration import cloud
from gaze_perception.result import Result
from gaze_perception.ros.messages import header_of

_CLOUD_POINTS = 20_000


def to_image(pixels: Array, encoding: str, header: Any) -> Any:
    """Return an Image."""
    height, width = pixels.shape[:2]
    image = Image(header=header, height=height, width=width, encoding=encoding)
    image.step, image.data = pixels[0].nbytes, array.array("B", pixels.tobytes())
    return image


def to_cloud(frame: Frame, result: Result) -> Any:
    """Return a thinned, coloured PointCloud2 of a frame's depth, in the result's frame."""
    assert frame.depth_m is not None
    points_m, _ = cloud(frame.depth_m, frame.intrinsics, _CLOUD_POINTS)
    pixels = np.nan_to_num(frame.intrinsics.project(points_m)).round().astype(int)
    x, y = pixels.clip(0, (frame.width - 1, frame.height - 1)).T
    records = np.zeros(len(points_m), [("xyz", "<f4", 3), ("bgra", "u1", 4)])
    records["xyz"] = moved(result.camera_pose, points_m)
    records["bgra"][:, :3] = frame.color[y, x, ::-1]
    return PointCloud2(
        header=header_of(result),
        height=1,
        width=len(records),
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate(("x", "y", "z", "rgb"))
        ],
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=array.array("B", records.tobytes()),
        is_dense=True,
    )
