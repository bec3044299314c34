"""The pipeline's input."""

import math
from dataclasses import dataclass

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.geometry.camera import Camera

MIN_SIDE_PX, MAX_SIDE_PX = 16, 16384


@dataclass(frozen=True)
class Frame:
    """One picture. Depth and intrinsics may be for another resolution of the same view."""

    color: Array  # (height, width, 3) RGB bytes
    depth_m: Array | None = None  # along z; 0, NaN and infinity are no reading
    camera: Camera | None = None
    stamp_ns: int = 0

    def __post_init__(self) -> None:
        color, depth = self.color, self.depth_m
        if not isinstance(color, np.ndarray) or color.shape[2:] != (3,) or color.dtype != np.uint8:
            raise GazeError(f"color is {_describe(color)}. Give (height, width, 3) RGB of uint8.")
        if min(self.width, self.height) < MIN_SIDE_PX or max(color.shape) > MAX_SIDE_PX:
            raise GazeError(
                f"The picture is {self.width}x{self.height}. "
                f"Scale it so that each side has {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels."
            )
        if depth is not None:
            if not isinstance(depth, np.ndarray) or depth.ndim != 2 or depth.dtype.kind != "f":
                raise GazeError(
                    f"depth_m is {_describe(depth)}. Give (height, width) floats in metres: "
                    "divide millimetres by 1000."
                )
            fix = "Use depth that is aligned to the colour image, or turn depth off."
            self._check_view("Depth", depth.shape[1], depth.shape[0], fix)
        if self.camera is not None:
            fix = "Use the intrinsics of the colour camera in this mode."
            self._check_view("The calibration", self.camera.width, self.camera.height, fix)

    def _check_view(self, name: str, width: int, height: int, fix: str) -> None:
        if not width or not math.isclose(width * self.height, height * self.width, rel_tol=0.01):
            raise GazeError(
                f"{name} is {width}x{height} but colour is {self.width}x{self.height}, "
                f"so they show different views. {fix}"
            )

    @property
    def width(self) -> int:
        """The colour image's width in pixels."""
        return int(self.color.shape[1])

    @property
    def height(self) -> int:
        """The colour image's height in pixels."""
        return int(self.color.shape[0])

    @property
    def box_scale(self) -> Array:
        """The factors that turn a normalised box into pixels."""
        return np.array([self.width, self.height] * 2)

    @property
    def intrinsics(self) -> Camera:
        """The camera at the colour image's resolution, or an assumed one."""
        if self.camera is None:
            return Camera.assumed(self.width, self.height)
        return self.camera.scaled_to(self.width, self.height)


def _describe(value: object) -> str:
    return f"{value.shape} {value.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
