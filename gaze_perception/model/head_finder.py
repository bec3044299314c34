"""Regresses a head's box from each of DETR's queries, since COCO has no head class."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaze_perception.model import detector, encoder
from gaze_perception.model.grid import GridBlock, box_code, cell_centers, center_and_size
from gaze_perception.model.layers import mlp

_WIDTH = 64


class HeadFinder(nn.Module):
    """Each scene cell votes for a box, and the query weighs the votes."""

    cells: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.scene = nn.Sequential(nn.Linear(encoder.WIDTH, _WIDTH), GridBlock(_WIDTH))
        self.query = mlp(detector.WIDTH + 4, 128, _WIDTH)
        self.place = nn.Linear(6, _WIDTH)
        self.vote = mlp(_WIDTH, _WIDTH, 5)
        self.register_buffer("cells", cell_centers(encoder.GRID), persistent=False)

    def forward(self, tokens: Tensor, features: Tensor, boxes: Tensor) -> Tensor:
        """Return a head box for each (batch, queries) feature and body box."""
        return self.choose(*self.votes(tokens, features, boxes))

    def votes(self, tokens: Tensor, features: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Return (batch, queries, cells) logits, and each cell's box."""
        center, size = center_and_size(boxes[:, :, None])
        offsets = (self.cells - center) / (size + 1 / encoder.GRID)
        from_top = (self.cells - boxes[:, :, None, :2]) * 4
        place = torch.cat([2 * offsets, 2 * offsets.abs(), from_top], -1).clamp(-3, 3)
        query = self.query(torch.cat([features, box_code(boxes)], -1))
        mixed = self.scene(tokens)[:, None] + query[:, :, None] + self.place(place)
        votes = self.vote(functional.gelu(mixed)).float()  # (batch, queries, cells, 5)

        middle = self.cells + votes[..., 1:3] / encoder.GRID
        half = 0.15 * (size[..., :1] * size[..., 1:]).sqrt() * (votes[..., 3:] / 2).exp()
        outside = (offsets.abs().amax(-1) - 0.5).relu()
        return votes[..., 0] - 20 * outside, torch.cat([middle - half, middle + half], -1)

    def choose(self, logits: Tensor, boxes: Tensor) -> Tensor:
        """Average the votes around the strongest, so that two heads never blend."""
        best = self.cells[logits.argmax(-1)][:, :, None]
        far = (self.cells - best).abs().amax(-1) > 1.5 / encoder.GRID
        return (logits.masked_fill(far, -1e4).softmax(-1)[..., None] * boxes).sum(2).clamp(0, 1)
