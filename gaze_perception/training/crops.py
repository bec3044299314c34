"""Caches the frozen encoder's tokens for crops of each head, and for crops of no head."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator

from gaze_perception.arrays import Array, floats
from gaze_perception.geometry.boxes import centers, ious, sizes
from gaze_perception.model.encoder import Dinov2
from gaze_perception.preprocess import box_to_crop, head_crop, resize
from gaze_perception.sources.labels import Photo
from gaze_perception.training.augment import degrade
from gaze_perception.training.cache import cached
from gaze_perception.training.fitting import fast_precision
from gaze_perception.training.heads import Heads
from gaze_perception.training.scenes import Scenes

_PHOTOS_PER_BATCH = 2


@dataclass(frozen=True)
class Crops:
    """One row a crop. The first crop of each head is plain."""

    heads: Array  # row in Heads
    has_head: Array
    boxes: Array  # the head in the crop
    turns: Array  # (crops, 2, 2): from a direction in the photo to that in the crop
    tokens: Array


class _Crop(NamedTuple):
    image: Array
    has_head: bool
    box: Array
    turn: Array


def _jitter(box: Array, random: Generator) -> Array:
    """Misplace a box, mostly as little as a track does and at times as much as the finder."""
    spread = 0.05 if random.random() < 0.65 else 0.17
    center = centers(box) + sizes(box).max() * random.normal(0, spread, 2)
    half = sizes(box) / 2 * np.exp(random.normal(0, 1.4 * spread))
    return np.concatenate([center - half, center + half])


def _cut_off(color: Array, box: Array, random: Generator) -> tuple[Array, Array]:
    """Let the picture end within the box, most often at its top."""
    side = random.choice(4, p=[0.15, 0.6, 0.15, 0.1])
    bounds = np.array([0, 0, *color.shape[1::-1]])
    depth = random.uniform(0, 0.5 if side == 1 else 0.35) * sizes(box)[side % 2]
    bounds[side] = box[side] + (depth if side < 2 else -depth)
    x0, y0, x1, y1 = bounds.clip(0)
    if min(x1 - x0, y1 - y0) < 2:
        return color, box
    return color[y0:y1, x0:x1], box.clip([x0, y0] * 2, [x1, y1] * 2) - [x0, y0, x0, y0]


def _varied(color: Array, box: Array, random: Generator, *, has_head: bool) -> _Crop:
    turn: Array = np.eye(2)
    if random.random() < 0.25:
        color, box = _cut_off(color, box, random)
    elif random.random() < 0.6:
        matrix = cv2.getRotationMatrix2D(tuple(map(float, centers(box))), random.normal(0, 14), 1)
        color = cv2.warpAffine(color, matrix, color.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        turn = matrix[:, :2]
    seen = _jitter(box, random)
    image, box = head_crop(color, seen), box_to_crop(box, seen)
    if random.random() < 0.1:  # A head 14 to 30 pixels high.
        side = int(random.integers(21, 45))
        image = resize(resize(image, side, side), *image.shape[:2])
    if random.random() < 0.5:
        image, turn = image[:, ::-1], turn * [[-1], [1]]
        box = np.array([1 - box[2], box[1], 1 - box[0], box[3]])
    return _Crop(degrade(image, random), has_head, box, turn)


def _empty(color: Array, head: Array, heads: Array, objects: Array, random: Generator) -> _Crop:
    """Crop a body, an object or any place, clear of all heads."""
    size = np.array(color.shape[1::-1])
    for _ in range(30):
        kind, half = random.random(), sizes(head) / 2 * np.exp(random.normal(0, 0.3))
        if kind < 0.45:
            center = centers(head) + sizes(head) * [random.normal(0, 0.5), random.uniform(0.9, 3)]
        elif kind < 0.7:
            thing = objects[random.integers(6)]
            center = centers(thing) + sizes(thing) * random.uniform(-0.3, 0.3, 2)
        else:
            center = random.random(2) * size
        box = np.concatenate([center - half, center + half]).clip(0, np.tile(size, 2))
        if sizes(box).min() > 4 and ious(box[None], heads).max() < 0.05:
            return _varied(color, box, random, has_head=False)
    return _varied(np.full_like(color, random.integers(256)), head, random, has_head=False)


@torch.no_grad()
def cache_crops(
    photos: Sequence[Photo], heads: Heads, scenes: Scenes, encoder: Dinov2, views: int, folder: Path
) -> Crops:
    """Give a training head `views` crops and an empty one; other heads need fewer."""
    varied = heads.labelled * np.where(heads.training, views - 1, 1)

    def crops_of(index: int) -> list[tuple[int, _Crop]]:
        color, random = photos[index].read(), np.random.default_rng([index, 1])
        scale, rows = np.tile(color.shape[1::-1], 2), heads.of_photo(index)
        boxes, objects = heads.boxes[rows] * scale, scenes.boxes[index] * scale
        crops = []
        for row, box in zip(rows, boxes, strict=True):
            mine = [_Crop(head_crop(color, box), True, box_to_crop(box, box), np.eye(2))]
            mine += [_varied(color, box, random, has_head=True) for _ in range(varied[row])]
            if heads.labelled[row]:
                mine.append(_empty(color, box, boxes, objects, random))
            crops += [(row, crop) for crop in mine]
        return crops

    batches = np.array_split(np.arange(len(photos)), max(len(photos) // _PHOTOS_PER_BATCH, 1))

    def compute(batch: int) -> dict[str, Array]:
        rows, crops = zip(*(x for index in batches[batch] for x in crops_of(index)), strict=True)
        images, has_head, boxes, turns = map(np.stack, zip(*crops, strict=True))
        with fast_precision():
            tokens = encoder.crop_tokens(torch.from_numpy(images))
        return {
            "heads": np.array(rows),
            "has_head": has_head,
            "boxes": floats(boxes),
            "turns": floats(turns),
            "tokens": tokens.half().numpy(),
        }

    return Crops(**cached(folder, int((1 + varied + heads.labelled).sum()), len(batches), compute))
