import numpy as np
import pytest

from gaze_perception.evaluation import metrics


def test_auc_is_the_share_of_pixels_outranked_with_ties_as_half():
    heatmap = np.array([[0.1, 0.2], [0.2, 0.5]])
    assert metrics.auc(heatmap, np.array([[1.0, 1.0]]), 2, 2) == 1
    assert metrics.auc(heatmap, np.array([[0.9, 0.1]]), 2, 2) == pytest.approx(1.5 / 3)


def test_distances_and_angle():
    point, points = np.array([0.5, 0.5]), np.array([[0.8, 0.9], [0.8, 0.1]])
    assert metrics.average_distance(point, points) == pytest.approx(0.3)
    assert metrics.minimum_distance(point, points) == pytest.approx(0.5)
    assert metrics.angular_error_deg(np.array([0.5, 0.2]), point, points) == pytest.approx(45)


def test_the_interval_is_about_two_standard_errors():
    assert metrics.interval(np.tile([0, 2.0], 200)) == pytest.approx((0.902, 1.098), abs=0.012)
