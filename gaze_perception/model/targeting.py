"""From heads and objects to heatmaps: the cone, GOT and the output heads."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gaze_perception.geometry import cone
from gaze_perception.model import detector, encoder
from gaze_perception.model.design import Design
from gaze_perception.model.got import GazeObjectTransformer, GotSize
from gaze_perception.model.grid import GridBlock, blobs, box_code, cell_centers, center_and_size
from gaze_perception.model.heatmap import HeatmapDecoder
from gaze_perception.model.layers import mlp
from gaze_perception.model.layout import Layout, Sight, look
from gaze_perception.model.pointer import Pointer

WIDTH = 96
_GOT = GotSize(WIDTH, layers=2, attention_heads=4, hidden=2 * WIDTH, outputs=WIDTH)


class Targets(NamedTuple):
    """One row a head."""

    log_heatmaps: Tensor
    outside_logits: Tensor
    key_logits: Tensor  # over the picture's heads, its objects, and none
    directions: Tensor  # in the optical frame


def published_logits(
    outside: Tensor, contact: Tensor, directions: Tensor, eyes: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Return out-of-frame and eye-contact logits that agree, since the camera is out of frame.

    `weights` add to the reader's contact logit: a multiple of itself, of the gaze's angle to the
    camera, of the evidence for a target in the picture, of 1, and of the eyes' evidence.
    """
    angle_rad = (-directions[:, 2]).clamp(-1, 1).acos()
    inside = nn.functional.softplus(-outside)
    contact = (
        contact
        + torch.stack([contact, angle_rad, inside, torch.ones_like(inside), eyes], -1) @ weights
    )
    return torch.maximum(outside, contact), contact


class Targeting(nn.Module):
    """Everything between the two backbones and the published heatmap."""

    cells: Tensor
    contact_weights: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.scene = nn.Sequential(nn.Linear(encoder.WIDTH, WIDTH), GridBlock(WIDTH))
        self.object_features = nn.Sequential(nn.Dropout(0.3), nn.Linear(detector.WIDTH, WIDTH))
        self.head_features = mlp(5, WIDTH, WIDTH)
        self.appearance = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, WIDTH))
        self.position = mlp(4, WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.got = GazeObjectTransformer(_GOT, design)
        self.pointer = Pointer(WIDTH)
        self.heatmap = HeatmapDecoder(WIDTH, hints=15)
        self.register_buffer("cells", cell_centers(encoder.GRID), persistent=False)
        self.register_buffer("contact_weights", torch.zeros(5))  # Calibration sets them.

    def forward(self, layout: Layout, rows: Tensor | slice = slice(None)) -> Targets:
        """Find the targets of `rows`, which count through the heads of all pictures."""
        count = layout.head_boxes.shape[1]
        sight = look(layout, self.design)
        spots = blobs(sight.boxes, self.cells)  # (batch, keys, cells)
        shares = spots / spots.sum(-1, keepdim=True)
        keys = self._keys(layout, sight.boxes, shares)
        state = self.got(keys[:, :count], keys, sight.sigma, sight.allowed)
        relations = self._relations(layout, sight, sight.rays)
        key_logits = self.pointer(state, self.got.with_null(keys), layout, sight, relations)

        cell_rays = cone.rays_through(self.cells, layout.intrinsics)
        angle_rad = math.radians(self.design.cone_angle_deg)
        in_cone = cone.flat_cone_scores(
            sight.rays[:, :count], sight.directions, cell_rays, angle_rad=angle_rad
        )
        pointed = key_logits.softmax(-1)[..., :-1] * self.design.got
        maps = [
            in_cone * (self.design.cone != "none"),
            spots[:, :count],
            layout.bodies @ spots[:, count:],
            (sight.allowed[..., :count] * 1.0) @ spots[:, :count] * self.design.got,
            sight.sigma @ shares * 4 * self.design.got,
            pointed @ spots * 2,
            (pointed @ shares * 20 + 1).log(),
        ]
        hints = torch.cat(
            [
                torch.stack(maps, -1),
                self._relations(layout, sight, cell_rays),
                4 * (self.cells - center_and_size(layout.head_boxes)[0][:, :, None]),
                layout.directions[:, :, None].expand(-1, -1, len(self.cells), -1),
            ],
            -1,
        )  # (batch, heads, cells, hints)
        pictures = torch.arange(hints.shape[0], device=hints.device)[:, None].expand(-1, count)
        pictures, hints, state, key_logits, directions = (
            x.flatten(0, 1)[rows] for x in (pictures, hints, state, key_logits, sight.directions)
        )
        scene = layout.scene.index_select(0, pictures)
        log_heatmaps, outside_logits = self.heatmap(scene, hints, state)
        return Targets(log_heatmaps, outside_logits, key_logits, directions)

    def _keys(self, layout: Layout, boxes: Tensor, shares: Tensor) -> Tensor:
        certainty = torch.stack([layout.concentrations.log() - 2, layout.contact_logits / 4], -1)
        heads = self.head_features(torch.cat([2 * layout.directions, certainty], -1))
        features = torch.cat([heads, self.object_features(layout.object_features)], 1)
        appearance = self.appearance(shares @ layout.scene)
        keys: Tensor = self.norm(features + appearance + self.position(box_code(boxes)))
        return keys

    def _relations(self, layout: Layout, sight: Sight, rays: Tensor) -> Tensor:
        """Tell how each point lies to each gaze in the picture: (batch, heads, points, 3)."""
        head_rays = sight.rays[:, : layout.head_boxes.shape[1]]
        flat = cone.project_directions(sight.directions, head_rays) * (self.design.cone != "none")
        cosines = cone.cosines(head_rays[..., :2], flat, rays[..., :2])
        likelihoods = torch.exp(
            layout.concentrations[..., None] * cone.length(flat) * (cosines - 1)
        )
        head_size = center_and_size(layout.head_boxes)[1] / layout.intrinsics[:, None, :2]
        distances = cone.length(rays[:, None, :, :2] - head_rays[:, :, None, :2])[..., 0]
        heads_away = (distances / head_size.mean(-1, keepdim=True) + 0.3).log()
        return torch.stack([cosines, 2 * likelihoods, heads_away], -1)
