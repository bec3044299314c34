"""Every head in the photos: the labelled ones, and those that the head finder adds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch

from gaze_perception.arrays import Array, floats
from gaze_perception.geometry.boxes import distinct, match_bodies
from gaze_perception.model.coco import PERSON
from gaze_perception.model.head_finder import HeadFinder
from gaze_perception.sources.labels import DEPTHS, UNKNOWN, Photo
from gaze_perception.training.scenes import Scenes


@dataclass(frozen=True)
class Heads:
    """One row a head, in the order of the photos."""

    photos: Array
    bodies: Array  # index into the photo's objects, or -1
    labelled: Array
    training: Array
    boxes: Array
    points: Array
    targets: Array
    depths: Array

    def of_photo(self, index: int) -> Array:
        """Return the rows of one photo."""
        return np.arange(*np.searchsorted(self.photos, [index, index + 1]))


@torch.no_grad()
def list_heads(photos: Sequence[Photo], scenes: Scenes, finder: HeadFinder | None) -> Heads:
    """List the labelled heads and, given a finder, one for each other person."""
    parts = []
    for index, photo in enumerate(photos):
        person = scenes.confidences[index] * (scenes.classes[index] == PERSON)
        boxes, count = photo.boxes, len(photo.boxes)
        bodies = match_bodies(boxes, scenes.boxes[index], person)
        others = np.setdiff1d(np.flatnonzero(person > 0.5), bodies)
        if finder is not None and len(others):
            inputs = (
                scenes.tokens[index, 0], scenes.features[index, others], scenes.boxes[index, others]
            )  # fmt: skip
            found = finder(*(torch.from_numpy(floats(x))[None] for x in inputs))[0].numpy()
            boxes, bodies = np.concatenate([boxes, found]), np.concatenate([bodies, others])
            kept = sorted({*range(count), *distinct(boxes)})
            boxes, bodies = boxes[kept], bodies[kept]
        added = len(boxes) - count
        parts.append(
            Heads(
                photos=np.full(len(boxes), index),
                bodies=bodies,
                labelled=np.arange(len(boxes)) < count,
                training=np.full(len(boxes), photo.split == "train"),
                boxes=boxes,
                points=np.pad(photo.points, ((0, added), (0, 0)), constant_values=np.nan),
                targets=np.pad(photo.targets, (0, added), constant_values=UNKNOWN),
                depths=np.pad(photo.depths, (0, added), constant_values=DEPTHS.index("")),
            )
        )
    return Heads(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Heads)))
