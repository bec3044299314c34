"""Reads a head's crop: where the head is, whether there is one, and how it looks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gaze_perception.geometry.cone import unit
from gaze_perception.model.encoder import FROZEN_HEAD_BLOCKS, PATCH_PX, WIDTH, Block, Dinov2
from gaze_perception.model.layers import mlp
from gaze_perception.preprocess import CROP_MARGIN, CROP_PX

_BLOCKS = 2
_PATCH_WIDTH = 24
# A spread of 9 degrees. Labels that only say nearer, level or farther cannot vouch for less.
_MAX_CONCENTRATION = 40


class Reading(NamedTuple):
    """What each crop shows."""

    boxes: Tensor  # (crops, 4), where the crop spans 0 to 1
    head_logits: Tensor
    directions: Tensor  # (crops, 3); z is the ray from the camera, so eye contact is (0, 0, -1)
    concentrations: Tensor  # kappa of a von Mises-Fisher distribution around the direction
    contact_logits: Tensor


class HeadReader(nn.Module):
    """Two tuned DINOv2 blocks and a read-out that keeps the layout of the patches."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(Block() for _ in range(_BLOCKS)))
        self.norm = nn.LayerNorm(WIDTH)
        self.patches = nn.Linear(WIDTH, _PATCH_WIDTH)
        self.dropout = nn.Dropout(0.1)
        self.read = mlp(WIDTH + _PATCH_WIDTH * (CROP_PX // PATCH_PX) ** 2, 256, 10)

    def start_from(self, encoder: Dinov2) -> None:
        """Copy the pretrained blocks that ours replace."""
        for index, block in enumerate(self.blocks):
            block.load_state_dict(encoder.blocks[FROZEN_HEAD_BLOCKS + index].state_dict())

    def forward(self, tokens: Tensor) -> Reading:
        """Read (crops, 1 + patches, width)."""
        x = self.norm(self.blocks(tokens))
        summary = torch.cat([x[:, 0], self.patches(x[:, 1:]).flatten(1)], 1)
        values = self.read(self.dropout(summary)).float()
        edges = values[:, :4] / 10
        return Reading(
            boxes=0.5
            + torch.cat([edges[:, :2] - 0.5 / CROP_MARGIN, edges[:, 2:] + 0.5 / CROP_MARGIN], 1),
            head_logits=values[:, 4],
            directions=unit(values[:, 5:8]),
            concentrations=0.5 + _MAX_CONCENTRATION * (values[:, 8] - 1).sigmoid(),
            contact_logits=values[:, 9],
        )
