"""The network as Tonini et al. describe it, with the same three passes as the default one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import MLP, box_convert, generalized_box_iou

from gaze_perception.model import coco
from gaze_perception.model.design import Design
from gaze_perception.model.detector import DROPOUT, MAX_OBJECTS, WIDTH, Detr, take_rows
from gaze_perception.model.got import GazeObjectTransformer, GotSize
from gaze_perception.model.head_reader import NO_CONTACT_LOGIT, Reading
from gaze_perception.model.layers import mlp
from gaze_perception.model.layout import Layout, look
from gaze_perception.model.stored import Stored
from gaze_perception.preprocess import HEATMAP_SIDE

HEAD = len(coco.LABELS)
NO_OBJECT = HEAD + 1
GAZE_QUERIES = 20
_GOT = GotSize(WIDTH, 6, attention_heads=8, hidden=2048, outputs=HEATMAP_SIDE**2, dropout=DROPOUT)
_CONCENTRATION = 8.0  # The paper predicts no spread, so we publish 20 degrees.
_SHARPNESS = 12
_ODDS, _QUERY, _FEATURES = 4, 5, 6  # Where these stand in a token, after its head's box.
_RARER_THAN_PERSON = 2  # The new class starts as an unlikely person.


class Queries(NamedTuple):
    """The Object Detector Transformer's output, (batch, queries, ...)."""

    logits: Tensor
    boxes: Tensor  # xyxy, from 0 to 1
    features: Tensor


def from_spherical(values: Tensor) -> Tensor:
    """Turn (..., 3) polar angle, azimuth and magnitude into x, y, z."""
    polar, azimuth, magnitude = values.unbind(-1)
    axes = polar.sin() * azimuth.cos(), polar.sin() * azimuth.sin(), polar.cos()
    return magnitude[..., None] * torch.stack(axes, -1)


def _rows_at(tokens: Tensor, boxes: Tensor) -> Tensor:
    """Give each box the head query that fits it best and is surest. No gaze plays a part."""
    return tokens[(generalized_box_iou(boxes, tokens[:, :4]) + tokens[:, _ODDS] / 2).argmax(1)]


class PaperNetwork(Stored):
    """End-to-end DETR with a head class, a gaze vector from the head's query, and GOT."""

    TRAINED = ("",)

    def __init__(self, detector: str, design: Design) -> None:
        super().__init__(design)
        self.detector = Detr(detector)
        # The paper's larger MLPs add to DETR's own, so that training starts from COCO's answers.
        self.classes, self.boxes = (MLP(WIDTH, [512, 512, n]) for n in (NO_OBJECT + 1, 4))
        for head in (self.classes, self.boxes):
            nn.init.zeros_(head[-2].weight)
        self.vector = mlp(WIDTH, WIDTH, 3)
        self.gaze_queries = nn.Embedding(GAZE_QUERIES, WIDTH)
        self.got = GazeObjectTransformer(_GOT, design)
        self.outside = mlp(WIDTH, WIDTH, 1)
        self.eval()

    def detect(self, images: Tensor) -> Queries:
        """Find objects, heads among them (section 3.1)."""
        features = self.detector.decode(images).float()
        with torch.autocast(images.device.type, enabled=False):
            known = self.detector.class_labels_classifier(features)
            head = known[..., coco.PERSON, None] - _RARER_THAN_PERSON
            logits = torch.cat([known[..., :-1], head, known[..., -1:]], -1) + self.classes(
                features
            )
            boxes = (self.detector.bbox_predictor(features) + self.boxes(features)).sigmoid()
        return Queries(logits, box_convert(boxes, "cxcywh", "xyxy"), features)

    def objects(self, queries: Queries) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return confidences, classes, boxes and features of the surest things but heads."""
        confidences, classes = queries.logits.softmax(-1)[..., :HEAD].max(-1)
        confidences, best = confidences.topk(MAX_OBJECTS)
        boxes, features = (
            take_rows(x, best) for x in (queries.boxes.clamp(0, 1), queries.features)
        )
        return confidences, classes.gather(1, best), boxes, features

    def gaze_vectors(self, head_features: Tensor) -> Tensor:
        """Predict each head's gaze vector, with z along the camera's ray (section 3.2)."""
        polar, azimuth, magnitude = self.vector(head_features).float().unbind(-1)
        polar = torch.pi * (polar.sigmoid() if self.design.cone == "3d" else 0 * polar + 0.5)
        magnitude = nn.functional.softplus(magnitude)
        return from_spherical(torch.stack([polar, torch.pi * azimuth, magnitude], -1))

    def gaze(self, layout: Layout, queries: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return heatmaps, out-of-frame logits and directions.

        `layout.scene` is the heads' features, and `queries` says which of the detector's each is.
        That picks its gaze query: the heads' order would tell GOT which of them have labels.
        """
        heads, sight, slots = layout.scene, look(layout, self.design), queries % GAZE_QUERIES
        keys = torch.cat([heads, layout.object_features], 1)
        heatmaps = self.got(heads + self.gaze_queries(slots), keys, sight.sigma, sight.allowed)
        return heatmaps.float(), self.outside(heads)[..., 0].float(), sight.directions

    def scene_pass(self, detector_images: Tensor, _scene_images: Tensor) -> tuple[Tensor, ...]:
        """Return the objects, the likely heads, and as tokens all that is known of those."""
        queries = self.detect(detector_images)
        odds, best = queries.logits.softmax(-1)[..., HEAD].topk(MAX_OBJECTS)
        boxes, features = (
            take_rows(x, best) for x in (queries.boxes.clamp(0, 1), queries.features)
        )
        tokens = torch.cat([boxes, odds[..., None], best[..., None], features], -1)
        return *self.objects(queries), odds, boxes, tokens

    def head_pass(self, tokens: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        """Answer as the default network does. Boxes in and out span the whole picture."""
        rows = _rows_at(tokens, boxes)
        directions = nn.functional.normalize(self.gaze_vectors(rows[:, _FEATURES:]), dim=-1)
        fixed = (torch.full_like(rows[:, _ODDS], x) for x in (_CONCENTRATION, NO_CONTACT_LOGIT))
        reading = Reading(rows[:, :4], rows[:, _ODDS].logit(1e-6), directions, *fixed)
        return *reading, torch.zeros_like(reading.head_logits)

    def target_pass(
        self, _cell_depths_m: Tensor, _eyes: Tensor, *fields: Tensor
    ) -> tuple[Tensor, ...]:
        """Return one picture's heatmaps, directions, and out-of-frame and contact probabilities."""
        layout = Layout(*fields)
        rows = _rows_at(layout.scene[0], layout.head_boxes[0])[None]
        outputs = self.gaze(layout._replace(scene=rows[..., _FEATURES:]), rows[..., _QUERY].long())
        heatmaps, outside, directions = (x[0] for x in outputs)
        # The regressed heatmap is no distribution. This keeps its order and its peak.
        peaks = heatmaps.amax(-1, keepdim=True).clamp(min=1e-3)
        heatmaps = (_SHARPNESS * heatmaps / peaks).softmax(-1)
        return heatmaps, directions, outside.sigmoid(), torch.zeros_like(outside)
