"""Keeps a face's depth while a hand hides all of it."""

import math
from dataclasses import dataclass

_MAX_STEP_M = 0.12
_WALKING_M_PER_SEC = 1.5
_SLOWING_SEC = 0.3
_HOLD_SEC = 0.5


@dataclass
class SteadyDepth:
    """No head leaps towards the camera from rest, so such a reading is doubted for a moment."""

    _depth_m: float = 0.0
    _stamp_ns: int = 0
    _approach_m_per_sec: float = _WALKING_M_PER_SEC  # A newcomer may well be walking.

    def update(self, reading_m: float, stamp_ns: int) -> float:
        """Return the depth to report. No reading stays no reading."""
        if not reading_m:
            return 0.0
        elapsed_sec, step_m = (stamp_ns - self._stamp_ns) / 1e9, self._depth_m - reading_m
        if self._depth_m and elapsed_sec > 0:
            reach_m = _MAX_STEP_M + self._approach_m_per_sec * elapsed_sec
            if step_m > reach_m and elapsed_sec <= _HOLD_SEC:
                return self._depth_m
            faded = self._approach_m_per_sec * math.exp(-elapsed_sec / _SLOWING_SEC)
            self._approach_m_per_sec = max(step_m / elapsed_sec, faded)
        self._depth_m, self._stamp_ns = reading_m, stamp_ns
        return reading_m
