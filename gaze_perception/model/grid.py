"""The picture as a grid of cells, and boxes on it. Coordinates span 0 to 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaze_perception.geometry.heatmaps import cell_points
from gaze_perception.model.encoder import GRID


def cell_centers(side: int) -> Tensor:
    """Return `cell_points` as a tensor, (side * side, 2)."""
    return torch.tensor(cell_points(side), dtype=torch.float32)


def center_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Split (..., 4) xyxy boxes. A size is never zero, so its logarithm is defined."""
    low, high = boxes[..., :2], boxes[..., 2:]
    return (low + high) / 2, (high - low).clamp(min=0.005)


def box_code(boxes: Tensor) -> Tensor:
    """Describe each box to a network, in 4 numbers."""
    center, size = center_and_size(boxes)
    return torch.cat([4 * center - 2, size.log() + 2], -1)


def blobs(boxes: Tensor, cells: Tensor) -> Tensor:
    """Paint each (..., 4) box as a soft spot of height 1: (..., cells)."""
    center, size = center_and_size(boxes[..., None, :])
    offsets = (cells - center) / (0.35 * size + 0.4 / GRID)
    return torch.exp(-0.5 * (offsets * offsets).sum(-1))


def as_map(cells: Tensor) -> Tensor:
    """Turn (batch, GRID * GRID, channels) into (batch, channels, GRID, GRID)."""
    return cells.reshape(-1, GRID, GRID, cells.shape[-1]).permute(0, 3, 1, 2)


class GridBlock(nn.Module):
    """A residual 3x3 convolution over (batch, cells, width)."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.conv = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)

    def forward(self, cells: Tensor) -> Tensor:
        """Mix each cell with its neighbours."""
        mixed: Tensor = self.conv(as_map(functional.gelu(self.norm(cells))))
        return cells + mixed.permute(0, 2, 3, 1).flatten(1, 2)
