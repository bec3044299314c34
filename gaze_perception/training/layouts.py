"""Builds the targeting network's training batches from the caches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gaze_perception.arrays import Array, floats
from gaze_perception.geometry.boxes import areas, centers, sizes
from gaze_perception.geometry.camera import Camera
from gaze_perception.geometry.depth import HEAD_SIZE_M
from gaze_perception.model.coco import MIN_CONFIDENCE
from gaze_perception.model.head_reader import Reading
from gaze_perception.model.targeting import Layout
from gaze_perception.preprocess import box_from_crop
from gaze_perception.sources.labels import FACE, UNKNOWN
from gaze_perception.training.augment import boxes_in_window, points_in_window
from gaze_perception.training.crops import Crops
from gaze_perception.training.directions import draw_elevations
from gaze_perception.training.heads import Heads
from gaze_perception.training.scenes import Scenes

_MAX_HEADS = 8
# The reader has seen the training heads, so its errors on them are too small to learn from.
_DIRECTION_NOISE = 0.7


class Labels(NamedTuple):
    """One row a labelled head."""

    rows: Tensor  # into the batch's heads, counted through all pictures
    heads: Tensor  # into Heads
    points: Tensor
    inside: Tensor
    keys: Tensor  # the head or object looked at, as an index into the key logits


class _Picture(NamedTuple):
    layout: Layout
    heads: Array
    points: Array
    inside: Array
    gazed_heads: Array
    gazed_objects: Array


def smallest_box_at(points: Array, boxes: Array, allowed: Array) -> Array:
    """Return the smallest allowed box that holds each point, or -1."""
    holds = ((points[:, None] >= boxes[:, :2]) & (points[:, None] <= boxes[:, 2:])).all(
        -1
    ) & allowed
    return np.where(holds.any(1), np.where(holds, areas(boxes), np.inf).argmin(1), -1)


def draw_depths(
    boxes: Array, bodies: Array, gazed: Array, labels: Array, intrinsics: Array, random: Generator
) -> Array:
    """Invent a depth for each head and object, which `boxes` lists in that order.

    A head's size gives its depth and its body's. Whatever a head looks at (`gazed`) is moved
    along its ray until it is nearer, level or farther, as that head's label says.
    """
    count = len(bodies)
    head_depths = HEAD_SIZE_M / (sizes(boxes[:count]) / intrinsics[:2]).mean(1)
    depths = np.median(head_depths) * np.exp(random.normal(0.1, 0.35, len(boxes)))
    depths[:count] = head_depths
    owners, owned = np.nonzero(bodies)
    depths[count + owned] = head_depths[owners]

    rays = np.column_stack(
        [(centers(boxes) - intrinsics[2:]) / intrinsics[:2], np.ones(len(boxes))]
    )
    lengths = np.linalg.norm(rays, axis=1)
    for head, (key, elevation) in enumerate(
        zip(gazed, draw_elevations(labels, random), strict=True)
    ):
        if key >= 0:
            apart = np.arccos(min(rays[head] @ rays[key] / (lengths[head] * lengths[key]), 1))
            ratio = np.cos(elevation) / max(np.cos(elevation + apart), 0.1)  # The law of sines.
            depths[key] = depths[head] * ratio * lengths[head] / lengths[key]
    return floats(depths * (random.random(len(boxes)) > 0.1))


@dataclass(frozen=True)
class Layouts:
    """The caches, and the trained reader's output for every crop."""

    heads: Heads
    scenes: Scenes
    crops: Crops
    readings: Reading

    def batch(self, photos: Array, random: Generator | None) -> tuple[Layout, Labels]:
        """Assemble photos: plain, or with `random` in a drawn view and half of them with depth.

        The layout's `scene` holds the encoder's tokens, not yet projected.
        """
        pictures = [self._picture(photo, random) for photo in photos]
        count = max(len(picture.heads) for picture in pictures)
        objects = max(picture.layout.bodies.shape[1] for picture in pictures)
        layouts = [
            p.layout._replace(
                bodies=torch.nn.functional.pad(
                    p.layout.bodies, (0, objects - p.layout.bodies.shape[1])
                )
            )
            for p in pictures
        ]
        layout = Layout(
            *(pad_sequence(list(x), batch_first=True) for x in zip(*layouts, strict=True))
        )
        layout.concentrations.clamp_(min=0.5)

        parts = []
        for index, p in enumerate(pictures):
            keys = np.where(p.gazed_objects >= 0, count + p.gazed_objects, count + objects)
            keys = np.where(p.gazed_heads >= 0, p.gazed_heads, keys)
            # A target that the view cuts away would teach that close heads look out of frame.
            targets = self.heads.targets[p.heads]
            known = np.flatnonzero((targets != UNKNOWN) & (p.inside | (targets > FACE)))
            parts.append(
                [index * count + known, *(x[known] for x in (p.heads, p.points, p.inside, keys))]
            )
        return layout, Labels(
            *(torch.from_numpy(np.concatenate(x)) for x in zip(*parts, strict=True))
        )

    def _picture(self, photo: int, random: Generator | None) -> _Picture:
        heads, scenes = self.heads, self.scenes
        view = random.integers(scenes.windows.shape[1]) if random else 0
        window = scenes.windows[photo, view]
        intrinsics = Camera.assumed(
            *(scenes.sizes_px[photo] * abs(window[2:] - window[:2]))
        ).normalized()

        rows, crops, head_boxes = self._visible_heads(photo, window, random)
        object_boxes, shares = boxes_in_window(scenes.boxes[photo], window)
        present = (scenes.confidences[photo] > MIN_CONFIDENCE) & (shares > 0.2)
        objects = np.flatnonzero(present | (np.arange(len(present)) == 0))  # Never none.
        bodies = heads.bodies[rows, None] == objects
        boxes = np.concatenate([head_boxes, object_boxes[objects]])

        points = np.nan_to_num(points_in_window(heads.points[rows], window), nan=-1)
        inside = (heads.targets[rows] <= FACE) & ((points >= 0) & (points <= 1)).all(1)
        allowed = np.column_stack([~np.eye(len(rows), dtype=bool), ~bodies & present[objects]])
        gazed = smallest_box_at(points, boxes, allowed & inside[:, None])
        depths = np.zeros(len(boxes))
        if random and len(rows) and random.random() < 0.5:
            depths = draw_depths(boxes, bodies, gazed, heads.depths[rows], intrinsics, random)

        directions, concentrations = self._directions(crops, window, random)
        fields = (
            intrinsics,
            scenes.tokens[photo, view],
            (scenes.confidences[photo] * present)[objects],
            object_boxes[objects],
            depths[len(rows) :],
            scenes.features[photo, objects],
            np.ones(len(rows)),
            head_boxes,
            depths[: len(rows)],
            directions,
            concentrations,
            self.readings.contact_logits.numpy()[crops],
            bodies,
        )
        layout = Layout(*(torch.from_numpy(x).float() for x in fields))
        gazed_heads = np.where(gazed < len(rows), gazed, -1)
        return _Picture(layout, rows, points, inside, gazed_heads, gazed - len(rows))

    def _visible_heads(
        self, photo: int, window: Array, random: Generator | None
    ) -> tuple[Array, Array, Array]:
        """Return the heads in a view, a crop of each, and their boxes."""
        rows = self.heads.of_photo(photo)
        crops, ends = (np.searchsorted(self.crops.heads, rows + step) for step in (0, 1))
        labelled, boxes = self.heads.labelled[rows], self.heads.boxes[rows].copy()
        scale = np.tile(self.scenes.sizes_px[photo], 2)
        for index in np.flatnonzero(~labelled):
            refined = self.readings.boxes.numpy()[crops[index]]
            boxes[index] = box_from_crop(refined, boxes[index] * scale) / scale
        real = labelled | (self.readings.head_logits.numpy()[crops] > 0)
        if random:  # A labelled head's last crop is the empty one.
            crops = random.integers(crops, ends - labelled)
        boxes, shares = boxes_in_window(boxes, window)
        kept = np.flatnonzero(real & (shares > 0.4))[:_MAX_HEADS]
        return rows[kept], crops[kept], boxes[kept]

    def _directions(
        self, crops: Array, window: Array, random: Generator | None
    ) -> tuple[Array, Array]:
        """Turn each crop's direction back to the photo, and then as the view is mirrored."""
        directions = self.readings.directions.numpy()[crops]
        concentrations = self.readings.concentrations.numpy()[crops]
        directions[:, :2] = np.einsum("cji,cj->ci", self.crops.turns[crops], directions[:, :2])
        directions[:, 0] *= np.sign(window[2] - window[0])
        if random:
            spread = _DIRECTION_NOISE / np.sqrt(concentrations[:, None])
            directions += spread * random.standard_normal(directions.shape)
        return directions / np.linalg.norm(directions, axis=1, keepdims=True), concentrations
