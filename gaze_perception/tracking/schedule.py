"""Decides on which frames the scene pass runs."""

import cv2
import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.frame import Frame
from gaze_perception.preprocess import resize

_CHANGED_LEVELS = 20
# A share of the picture that has changed, and the least age at which that refreshes the scene:
# a person moving waits a little, and a camera that turns waits less.
_TRIGGERS = ((0.04, 0.25), (0.3, 0.1))


class Schedule:
    """Refreshes the scene when it is old, or when the picture has changed."""

    def __init__(self, max_age_sec: float) -> None:
        self._max_age_sec = max_age_sec
        self._stamp_ns = 0
        self._thumbnail: Array = np.zeros((24, 32, 3), np.uint8)
        self._had_depth = False
        self._hurried = False

    def hurry(self) -> None:
        """Ask for a scene pass soon, since a head has moved out of its crop."""
        self._hurried = True

    def is_due(self, frame: Frame, *, force: bool) -> bool:
        """Tell whether this frame gets a scene pass, and if so count it as done."""
        step = max(min(frame.height // 96, frame.width // 128), 1)
        thumbnail = resize(frame.color[::step, ::step], 32, 24)
        changed = (cv2.absdiff(thumbnail, self._thumbnail).max(-1) > _CHANGED_LEVELS).mean()
        has_depth = frame.depth_m is not None
        if self._hurried or (has_depth and not self._had_depth):
            changed = 1.0
        age_sec = (frame.stamp_ns - self._stamp_ns) / 1e9
        triggers = ((0.0, self._max_age_sec), *_TRIGGERS)
        # Frames that all carry one stamp have no age to go by.
        due = force or not age_sec or any(changed >= x and age_sec >= age for x, age in triggers)
        if due:
            self._stamp_ns, self._thumbnail = frame.stamp_ns, thumbnail
            self._had_depth, self._hurried = has_depth, False
        return due
