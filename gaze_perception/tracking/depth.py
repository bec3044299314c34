"""Keeps a face's depth while a hand hides all of it."""

import math
from collections import deque

_MAX_STEP_M = 0.12
_NOISE_M = 0.03
_WALKING_M_PER_SEC = 1.5
_SLOWING_SEC = 0.3
_HOLD_SEC = 0.5


class SteadyDepth:
    """No head leaps towards the camera from rest, so such a reading is doubted for a moment."""

    def __init__(self) -> None:
        self._accepted_m: deque[float] = deque(maxlen=5)
        self._stamp_ns, self._doubted_m = 0, 0.0
        self._approach_m_per_sec = _WALKING_M_PER_SEC  # A newcomer may well be walking.

    def update(self, reading_m: float, stamp_ns: int) -> float:
        """Return the depth to report. No reading stays no reading."""
        if not reading_m:
            return 0.0
        elapsed_sec = (stamp_ns - self._stamp_ns) / 1e9
        if self._accepted_m and elapsed_sec > 0:
            # From the nearest of the last few, so that the way back from a stray reading is free.
            step_m = min(self._accepted_m) - reading_m
            reach_m = _MAX_STEP_M + self._approach_m_per_sec * elapsed_sec
            # A walker keeps coming, and a hand stays where it was.
            stays = abs(reading_m - self._doubted_m) < _NOISE_M
            if (step_m > reach_m or stays) and elapsed_sec <= _HOLD_SEC:
                self._doubted_m = reading_m
                return self._accepted_m[-1]
            faded = self._approach_m_per_sec * math.exp(-elapsed_sec / _SLOWING_SEC)
            self._approach_m_per_sec = max((step_m - _NOISE_M) / elapsed_sec, faded)
        self._accepted_m.append(reading_m)
        self._stamp_ns, self._doubted_m = stamp_ns, 0.0
        return reading_m
