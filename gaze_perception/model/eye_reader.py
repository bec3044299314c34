"""Reads eye contact from the irises, which are too small for the head reader's patches."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaze_perception.geometry.cone import length
from gaze_perception.model.encoder import PATCH_PX, WIDTH
from gaze_perception.model.grid import cell_centers
from gaze_perception.model.layers import mlp
from gaze_perception.preprocess import CROP_PX

VALUES = 10  # Eye contact comes first. The rest only serve training.
_HEIGHT_PX, _WIDTH_PX, _APART_PX = 32, 80, 40  # the strip, and its eyes
_LEAST_APART = 0.17  # of the crop, so that a turned head's strip is not enlarged without end
_MOST_TURNED_RAD = math.radians(60)  # Further from the camera, a head shows no irises.
_TURNED_LOGIT = -6.0


def _convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def strip_axes(eyes: Tensor) -> Tensor:
    """Return the (crops, 2, 2) unit vectors along and across the line of (crops, 2, 2) eyes."""
    along = eyes[:, 1] - eyes[:, 0] + eyes.new_tensor([1e-4, 0])
    along = along / length(along)
    return torch.stack([along, torch.stack([-along[:, 1], along[:, 0]], -1)], 1)


class EyeReader(nn.Module):
    """Finds the eyes on the head reader's tokens, and reads a level strip around them."""

    cells: Tensor
    strip: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.finder = mlp(WIDTH, 64, 6)
        steps = (
            (3, 16, 2),
            (16, 32, 1),
            (32, 48, 2),
            (48, 48, 1),
            (48, 64, 2),
            (64, 64, 1),
            (64, 64, 2),
        )
        self.body = nn.Sequential(*(_convolution(*step) for step in steps))
        self.read = nn.Sequential(nn.Flatten(), nn.Dropout(0.15), mlp(640, 128, VALUES))
        x, y = (torch.arange(side) - (side - 1) / 2 for side in (_WIDTH_PX, _HEIGHT_PX))
        strip = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1) / _APART_PX
        self.register_buffer("strip", strip, persistent=False)
        self.register_buffer("cells", cell_centers(CROP_PX // PATCH_PX), persistent=False)

    def find(self, tokens: Tensor) -> Tensor:
        """Return (crops, 2, 2) eyes, the picture's left one first, where a crop spans 0 to 1."""
        votes = self.finder(tokens[:, 1:]).float().reshape(-1, len(self.cells), 2, 3)
        eyes: Tensor = (votes[..., :1].softmax(1) * (self.cells[:, None] + votes[..., 1:] / 8)).sum(
            1
        )
        return eyes

    def cut(self, crops: Tensor, eyes: Tensor) -> Tensor:
        """Return the strips, (crops, 3, height, width)."""
        apart = length(eyes[:, 1] - eyes[:, 0]).clamp(min=_LEAST_APART)
        axes = (strip_axes(eyes) * apart[:, None])[:, None, None]
        points = (self.strip[..., None] * axes).sum(-2) + eyes.mean(1)[:, None, None]
        pixels = crops.permute(0, 3, 1, 2).float()
        return functional.grid_sample(pixels, 2 * points - 1, "bilinear", "border", False)

    def values(self, strips: Tensor) -> Tensor:
        """Read strips, whatever their brightness and tint."""
        strips = strips - strips.mean((2, 3), keepdim=True)
        strips = strips / (strips.square().mean((1, 2, 3), keepdim=True).sqrt() + 4)
        values: Tensor = self.read(self.body(strips))
        return values.float()

    def forward(self, crops: Tensor, tokens: Tensor, directions: Tensor) -> Tensor:
        """Return each crop's evidence of eye contact: a logit, less that of a turned head."""
        strips = self.cut(crops, self.find(tokens))
        logits = self.values(torch.cat([strips, strips.flip(-1)]))[:, 0].reshape(2, -1).mean(0)
        return (logits - _TURNED_LOGIT) * (-directions[:, 2] > math.cos(_MOST_TURNED_RAD))
