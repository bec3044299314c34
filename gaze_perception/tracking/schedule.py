"""Decides on which frames the scene pass runs."""

import cv2
import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.frame import Frame
from gaze_perception.geometry.poses import IDENTITY, shift_rad
from gaze_perception.preprocess import resize, thumbnail

_CHANGED_LEVELS = 20
# A share of the picture that has changed, and the least age at which that refreshes the scene:
# a person moving waits a little, and a change of light or of view waits less.
_TRIGGERS = ((0.04, 0.25), (0.3, 0.1))
_STALE_RAD = 0.02  # Boxes and tokens are then off by about a quarter of a token.


class Schedule:
    """Refreshes the scene when it is old, or the picture has changed, or the camera has moved."""

    def __init__(self) -> None:
        self._motion = IDENTITY
        self._stamp_ns = 0
        self._thumbnail: Array = np.zeros((24, 32, 3), np.uint8)
        self._had_depth = False
        self._hurried = False

    def hurry(self) -> None:
        """Ask for a scene pass soon, since a head has moved out of its crop."""
        self._hurried = True

    def move(self, motion: Array) -> None:
        """Count a step of the camera."""
        self._motion = motion @ self._motion

    def is_due(self, frame: Frame, max_age_sec: float) -> bool:
        """Tell whether this frame gets a scene pass, and if so count it as done."""
        small = resize(thumbnail(frame.color, 64, 48), 32, 24)
        changed = (cv2.absdiff(small, self._thumbnail).max(-1) > _CHANGED_LEVELS).mean()
        has_depth = frame.depth_m is not None
        if self._hurried or (has_depth and not self._had_depth):
            changed = 1.0
        age_sec = (frame.stamp_ns - self._stamp_ns) / 1e9
        triggers = ((0.0, max_age_sec), *_TRIGGERS)
        # Frames that all carry one stamp have no age to go by.
        due = (
            age_sec <= 0
            or shift_rad(self._motion) > _STALE_RAD
            or any(changed >= x and age_sec >= age for x, age in triggers)
        )
        if due:
            self._stamp_ns, self._thumbnail, self._motion = frame.stamp_ns, small, IDENTITY
            self._had_depth, self._hurried = has_depth, False
        return due
