"""From heads and objects to heatmaps: the cone, GOT and the output heads."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gaze_perception.geometry import cone
from gaze_perception.model import detector, encoder
from gaze_perception.model.coco import MIN_CONFIDENCE
from gaze_perception.model.got import GazeObjectTransformer
from gaze_perception.model.grid import GridBlock, blobs, box_code, cell_centers, center_and_size
from gaze_perception.model.heatmap import HeatmapDecoder
from gaze_perception.model.layers import mlp

WIDTH = 96


class Layout(NamedTuple):
    """A batch of pictures. Boxes span 0 to 1, depth 0 is none, and padding has confidence 0."""

    intrinsics: Tensor  # (batch, 4)
    scene: Tensor  # (batch, cells, WIDTH), from `Targeting.scene`
    object_confidences: Tensor  # (batch, objects)
    object_boxes: Tensor
    object_depths_m: Tensor
    object_features: Tensor
    head_confidences: Tensor  # (batch, heads)
    head_boxes: Tensor
    head_depths_m: Tensor
    directions: Tensor  # as in the crop
    concentrations: Tensor
    contact_logits: Tensor
    bodies: Tensor  # (batch, heads, objects), 1 at a head's own body


class Targets(NamedTuple):
    """One row a head."""

    log_heatmaps: Tensor
    outside_logits: Tensor
    key_logits: Tensor  # over the picture's heads, its objects, and none
    directions: Tensor  # in the optical frame


class Targeting(nn.Module):
    """Everything between the two backbones and the published heatmap."""

    cells: Tensor

    def __init__(self, cone_angle_rad: float = math.radians(120)) -> None:
        super().__init__()
        self.cone_angle_rad = cone_angle_rad
        self.scene = nn.Sequential(nn.Linear(encoder.WIDTH, WIDTH), GridBlock(WIDTH))
        self.object_features = nn.Sequential(nn.Dropout(0.3), nn.Linear(detector.WIDTH, WIDTH))
        self.head_features = mlp(5, WIDTH, WIDTH)
        self.appearance = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, WIDTH))
        self.position = mlp(4, WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.got = GazeObjectTransformer(WIDTH)
        self.heatmap = HeatmapDecoder(WIDTH, hints=15)
        self.register_buffer("cells", cell_centers(encoder.GRID), persistent=False)

    def forward(self, layout: Layout, rows: Tensor | slice = slice(None)) -> Targets:
        """Find the targets of `rows`, which count through the heads of all pictures."""
        count = layout.head_boxes.shape[1]
        boxes = torch.cat([layout.head_boxes, layout.object_boxes], 1)  # (batch, keys, 4)
        rays = cone.rays_through(center_and_size(boxes)[0], layout.intrinsics)
        head_rays = rays[:, :count]
        directions = cone.to_optical(layout.directions, head_rays)
        depths_m = torch.cat([layout.head_depths_m, layout.object_depths_m], 1)
        sigma = cone.object_scores(
            head_rays, layout.head_depths_m, directions, rays, depths_m,
            angle_rad=self.cone_angle_rad,
        )  # fmt: skip

        sure = torch.cat([layout.head_confidences, layout.object_confidences], 1) > MIN_CONFIDENCE
        itself = torch.eye(count, device=boxes.device).expand(boxes.shape[0], -1, -1)
        allowed = sure[:, None] & (torch.cat([itself, layout.bodies], -1) == 0)
        spots = blobs(boxes, self.cells)  # (batch, keys, cells)
        shares = spots / spots.sum(-1, keepdim=True)
        keys = self._keys(layout, boxes, shares)
        relations = self._relations(layout, head_rays, directions, rays)
        state, key_logits = self.got(keys[:, :count], keys, sigma, allowed, relations)

        cell_rays = cone.rays_through(self.cells, layout.intrinsics)
        pointed = key_logits.softmax(-1)[..., :-1]
        maps = [
            cone.flat_cone_scores(head_rays, directions, cell_rays, angle_rad=self.cone_angle_rad),
            spots[:, :count],
            layout.bodies @ spots[:, count:],
            (allowed[..., :count] * 1.0) @ spots[:, :count],
            (sigma * allowed) @ shares * 4,
            pointed @ spots * 2,
            (pointed @ shares * 20 + 1).log(),
        ]
        hints = torch.cat(
            [
                torch.stack(maps, -1),
                self._relations(layout, head_rays, directions, cell_rays),
                4 * (self.cells - center_and_size(layout.head_boxes)[0][:, :, None]),
                layout.directions[:, :, None].expand(-1, -1, len(self.cells), -1),
            ],
            -1,
        )  # (batch, heads, cells, hints)
        scene = layout.scene[:, None].expand(-1, count, -1, -1)
        per_head = [x.flatten(0, 1)[rows] for x in (scene, hints, state, key_logits, directions)]
        return Targets(*self.heatmap(*per_head[:3]), *per_head[3:])

    def _keys(self, layout: Layout, boxes: Tensor, shares: Tensor) -> Tensor:
        certainty = torch.stack([layout.concentrations.log() - 2, layout.contact_logits / 4], -1)
        heads = self.head_features(torch.cat([2 * layout.directions, certainty], -1))
        features = torch.cat([heads, self.object_features(layout.object_features)], 1)
        appearance = self.appearance(shares @ layout.scene)
        keys: Tensor = self.norm(features + appearance + self.position(box_code(boxes)))
        return keys

    @staticmethod
    def _relations(layout: Layout, head_rays: Tensor, directions: Tensor, rays: Tensor) -> Tensor:
        """Tell how each point lies to each gaze in the picture: (batch, heads, points, 3)."""
        flat = cone.project_directions(directions, head_rays)
        cosines = cone.cosines(head_rays[..., :2], flat, rays[..., :2])
        likelihoods = torch.exp(
            layout.concentrations[..., None] * cone.length(flat) * (cosines - 1)
        )
        head_size = center_and_size(layout.head_boxes)[1] / layout.intrinsics[:, None, :2]
        distances = cone.length(rays[:, None, :, :2] - head_rays[:, :, None, :2])[..., 0]
        heads_away = (distances / head_size.mean(-1, keepdim=True) + 0.3).log()
        return torch.stack([cosines, 2 * likelihoods, heads_away], -1)
