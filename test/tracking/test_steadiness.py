"""Jitter and delay, with the shipped weights and settings."""

import numpy as np
import pytest
from stage import cameraman, noisy, render

from gaze_perception.geometry.poses import unit
from gaze_perception.tracking.smoothing import Smoother


def degrees(directions, other):
    return np.degrees(np.arccos((unit(directions) @ unit(other)).clip(-1, 1)))


@pytest.mark.parametrize("depth", [True, False])
def test_a_still_head_is_steady_and_a_turn_of_it_is_followed_within_200_ms(pipeline, depth):
    stream, random, directions = pipeline.stream(), np.random.default_rng(0), []
    for index in range(80):
        who = cameraman() if index < 55 else cameraman().mirrored()
        frame = noisy(render([(who, (0, -0.3, 2))], index / 30, depth=depth), random)
        (gaze,) = stream(frame).gazes
        directions.append(gaze.direction)
    still, turned = np.array(directions[10:55]), np.array(directions[55:])
    assert np.percentile(degrees(still, still.mean(0)), 95) < 2
    step = degrees(still.mean(0), turned[-5:].mean(0))
    assert step > 60
    assert degrees(turned[5:], turned[-5:].mean(0)).max() < 0.1 * step


@pytest.mark.parametrize("hz", [10, 30])
@pytest.mark.parametrize("step", [10, 30, 90])
def test_the_filter_removes_noise_and_follows_small_steps_too(hz, step):
    truth = np.repeat([[0.0, 0], [step, 0]], [4 * hz, hz], axis=0)
    readings = truth + np.random.default_rng(step).normal(0, 1, truth.shape)
    smoother, values = Smoother(), [readings[0]]
    for reading in readings[1:]:
        values.append(smoother.step(values[-1], reading, 1 / hz, least_noise=3))
    errors = np.linalg.norm(values - truth, axis=1)
    assert np.percentile(errors[hz : 4 * hz], 95) < 1
    assert errors[4 * hz + hz // 5 - 1 :].max() < 2.5
