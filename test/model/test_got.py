import math

import pytest
import torch

from gaze_perception.model.got import GazeObjectTransformer
from gaze_perception.model.layers import Attention


@pytest.fixture
def got():
    torch.manual_seed(0)
    return GazeObjectTransformer(16).eval().requires_grad_(False)


def run(got, keys, sigma, allowed=((False, True, True, True), (True, False, True, True))):
    """Two heads, then two objects. Returns the first head's state and key probabilities."""
    inputs = torch.tensor([sigma]), torch.tensor([allowed]), torch.zeros(1, 2, 4, 3)
    state, logits = got(keys[:, :2], keys, *inputs)
    return state[0, 0], logits[0, 0].softmax(-1)


KEYS = torch.randn(1, 4, 16, generator=torch.Generator().manual_seed(1))
SIGMA = [[0, 0.6, 0.9, 0.0], [0.7, 0, 0, 0]]


def changed(index):
    keys = KEYS.clone()
    keys[0, index] = keys[0, index].flip(0)
    return keys


@torch.no_grad()
def test_the_bias_multiplies_the_odds_of_attention():
    attention = Attention(2, 1)
    for layer in attention.children():
        layer.weight.copy_(torch.eye(2))
        layer.bias.zero_()
    bias = torch.tensor([[[[math.log(3), 0]]]])
    mixed = attention(torch.zeros(1, 1, 2), torch.zeros(1, 2, 2), torch.eye(2)[None], bias)
    assert mixed.flatten().tolist() == pytest.approx([0.75, 0.25])


def test_an_object_in_the_cone_counts_for_more_than_one_outside(got):
    state, _ = run(got, KEYS, SIGMA)
    inside, outside = ((run(got, changed(index), SIGMA)[0] - state).norm() for index in (2, 3))
    assert inside > 5 * outside > 0


def test_a_masked_object_counts_for_nothing(got):
    allowed = ((False, True, False, True), (True, False, False, True))
    state, probabilities = run(got, KEYS, SIGMA, allowed)
    assert torch.equal(run(got, changed(2), SIGMA, allowed)[0], state)
    assert probabilities[0] == probabilities[2] == 0


def test_an_empty_cone_skips_the_objects(got):
    state, _ = run(got, KEYS, [[0.0] * 4, SIGMA[1]])
    assert torch.allclose(state, got.without_objects(KEYS[0, 0]), atol=1e-6)


def test_a_fully_masked_row_points_at_nothing(got):
    state, probabilities = run(got, KEYS, SIGMA, ((False,) * 4,) * 2)
    assert state.isfinite().all()
    assert probabilities.tolist() == [0, 0, 0, 0, 1]
