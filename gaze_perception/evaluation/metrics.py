"""GazeFollow's metrics (Recasens et al. 2015), as Gaze-LLE's evaluation computes them."""

import cv2
import numpy as np

from gaze_perception.arrays import Array


def auc(heatmap: Array, points: Array, width: int, height: int) -> float:
    """Return the chance that a marked pixel outranks another, at the picture's own size."""
    scores = cv2.resize(heatmap.astype(np.float32), (width, height))
    x, y = (points * (width, height)).astype(int).clip(0, (width - 1, height - 1)).T
    marked = np.zeros((height, width), bool)
    marked[y, x] = True
    others = scores[~marked]
    return float(np.mean([(others < s).mean() + (others == s).mean() / 2 for s in scores[marked]]))


def average_distance(point: Array, points: Array) -> float:
    """Return the normalised distance to the mean of the marked points."""
    return float(np.linalg.norm(point - points.mean(0)))


def minimum_distance(point: Array, points: Array) -> float:
    """Return the normalised distance to the nearest marked point."""
    return float(np.linalg.norm(point - points, axis=1).min())


def angular_error_deg(eye: Array, point: Array, points: Array) -> float:
    """Return the angle at the eye between a point and the mean of the marked ones."""
    ours, theirs = (complex(*(end - eye)) for end in (point, points.mean(0)))
    return float(abs(np.angle(ours * theirs.conjugate(), deg=True)))


def interval(values: Array) -> tuple[float, float]:
    """Return a 95% bootstrap interval for the mean."""
    means = np.random.default_rng(0).choice(values, (1000, len(values))).mean(1)
    low, high = np.percentile(means, (2.5, 97.5))
    return float(low), float(high)
