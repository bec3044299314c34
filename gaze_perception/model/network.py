"""The default network as three passes, from which every runtime is made."""

from copy import deepcopy
from pathlib import Path

import torch
from torch import Tensor

from gaze_perception.geometry.cone import rays_through
from gaze_perception.model.adapters import Adapters
from gaze_perception.model.coco import PERSON
from gaze_perception.model.design import Design
from gaze_perception.model.detector import Detr
from gaze_perception.model.encoder import CROP_BLOCKS, Dinov2
from gaze_perception.model.eye_reader import EyeReader
from gaze_perception.model.grid import cell_centers, center_and_size
from gaze_perception.model.head_finder import HeadFinder
from gaze_perception.model.head_reader import HeadReader
from gaze_perception.model.layout import Layout
from gaze_perception.model.metric_cone import own_body_cells, weigh_by_depth
from gaze_perception.model.stored import Stored
from gaze_perception.model.targeting import Targeting, published_logits
from gaze_perception.model.weights import Weights
from gaze_perception.preprocess import HEATMAP_SIDE


class Network(Stored):
    """Two frozen backbones and five trained parts."""

    TRAINED = ("finder.", "adapters.", "reader.", "eyes.", "targeting.")
    cells: Tensor

    def __init__(self, detector: str, encoder: str, design: Design) -> None:
        super().__init__(design)
        self.detector = Detr(detector).frozen()
        self.encoder = Dinov2(encoder)
        self.crop_encoder = deepcopy(self.encoder)
        del self.crop_encoder.blocks[CROP_BLOCKS:]
        self.finder = HeadFinder()
        self.adapters = Adapters(self.encoder)
        self.reader = HeadReader()
        self.targeting = Targeting(design)
        self.eyes = EyeReader()
        self.register_buffer("cells", cell_centers(HEATMAP_SIDE), persistent=False)
        self.eval()

    def load(self, weights: Weights, path: Path) -> None:
        """Take the trained parts, all or none, from what was read at `path`."""
        super().load(weights, path)
        self.adapt()

    @torch.no_grad()
    def adapt(self) -> None:
        """Bring the encoder of crops up to date with the adapters."""
        self.crop_encoder.load_state_dict(self.adapters(self.encoder), strict=False)

    def scene_pass(self, detector_images: Tensor, scene_images: Tensor) -> tuple[Tensor, ...]:
        """Return objects' confidences, classes, boxes and features, likely heads, and tokens."""
        confidences, classes, boxes, features = self.detector(detector_images)
        tokens = self.encoder.scene_tokens(scene_images)
        heads = confidences * (classes == PERSON), self.finder(tokens, features, boxes)
        return confidences, classes, boxes, features, *heads, self.targeting.scene(tokens)

    def head_pass(self, crops: Tensor) -> tuple[Tensor, ...]:
        """Return the fields of a `Reading`, and the eyes' evidence of eye contact."""
        tokens = self.reader.tokens(self.crop_encoder(crops))
        reading = self.reader.reading(tokens)
        return *reading, self.eyes(crops, tokens, reading.directions)

    def target_pass(
        self, cell_depths_m: Tensor, eyes: Tensor, *fields: Tensor
    ) -> tuple[Tensor, ...]:
        """Return one picture's heatmaps, directions, and out-of-frame and contact probabilities."""
        layout = Layout(*fields)
        targets = self.targeting(layout)
        intrinsics = layout.intrinsics[0]
        head_rays = rays_through(center_and_size(layout.head_boxes[0])[0], intrinsics)
        origins_m = head_rays * layout.head_depths_m[0, :, None]
        cells_m = rays_through(self.cells, intrinsics) * cell_depths_m[:, None]
        cells_m = cells_m * (self.design.cone == "3d")
        heatmaps = weigh_by_depth(
            targets.log_heatmaps.exp(),
            origins_m,
            targets.directions,
            layout.concentrations[0],
            cells_m,
            own_body_cells(layout, self.cells, origins_m, cells_m),
        )
        outside, contact = published_logits(
            targets.outside_logits,
            layout.contact_logits[0],
            layout.directions[0],
            eyes,
            self.targeting.contact_weights,
        )
        heatmaps = self.targeting.heatmap.sharpen(heatmaps)
        return heatmaps, targets.directions, outside.sigmoid(), contact.sigmoid()
