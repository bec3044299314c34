"""A filter that holds still against noise, and lets go at once when something really moves."""

import math

import numpy as np

from gaze_perception.arrays import Array

_HOLD_SEC = 0.4


def smoothed(last: Array, new: Array, elapsed_sec: float, *, noise: float) -> Array:
    """Move from `last` towards `new`: slowly within `noise`, and ever faster beyond it."""
    rate = (1 + (float(np.linalg.norm(new - last)) / noise) ** 3) / _HOLD_SEC
    kept = math.exp(-rate * elapsed_sec) if elapsed_sec else 0.0
    return kept * last + (1 - kept) * new
