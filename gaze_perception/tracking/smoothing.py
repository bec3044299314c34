"""A filter that holds still against noise, and lets go at once when something really moves."""

from collections import deque
from statistics import median

import numpy as np

from gaze_perception.arrays import Array

_HOLD_SEC = 1.5
_NOISE_GAIN = 1.5
_MOST_NOISE = 4  # times the least


class Smoother:
    """A running mean of a vector, which a reading beyond the noise cuts short."""

    def __init__(self) -> None:
        self._mean_sec = 0.0
        self._readings: deque[Array] = deque(maxlen=3)
        self._bends: deque[float] = deque(maxlen=15)

    def step(self, last: Array, new: Array, elapsed_sec: float, *, least_noise: float) -> Array:
        """Move from `last` towards the reading `new`."""
        self._readings.append(new)
        if len(self._readings) == 3:  # Steady motion has no second difference, and noise has.
            self._bends.append(float(np.linalg.norm(np.diff(self._readings, 2, axis=0))))
        measured = _NOISE_GAIN * median(self._bends) if len(self._bends) > 4 else 0
        noise = min(max(measured, least_noise), _MOST_NOISE * least_noise)
        self._mean_sec = min(self._mean_sec, _HOLD_SEC)
        self._mean_sec /= 1 + (float(np.linalg.norm(new - last)) / noise) ** 6
        if not elapsed_sec:
            return new
        self._mean_sec += elapsed_sec
        return np.asarray(last + (new - last) * elapsed_sec / self._mean_sec)
