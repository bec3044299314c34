import math

import pytest
import torch

from gaze_perception.model.targeting import published_logits


def test_a_target_in_the_picture_lowers_eye_contact_and_eye_contact_is_out_of_frame():
    outside, contact = torch.tensor([20, -math.log(3)]), torch.tensor([4.0, 4.0])
    directions = torch.tensor([[1.0, 0, 0], [0, 0, -1]])
    weights = torch.tensor([-0.5, -2, -1, 0, 0.5])
    outside, contact = published_logits(
        outside, contact, directions, torch.tensor([2.0, 2]), weights
    )
    assert contact.tolist() == pytest.approx([3 - math.pi, 3 - math.log(4)], abs=1e-5)
    assert outside.tolist() == pytest.approx([20, 3 - math.log(4)])
