"""Trains the head reader on cached crops."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from gaze_perception.arrays import Array
from gaze_perception.geometry.cone import unit
from gaze_perception.model.head_reader import HeadReader, Reading
from gaze_perception.sources.labels import CAMERA, FACE, UNKNOWN
from gaze_perception.training.crops import Crops
from gaze_perception.training.directions import camera_loss, point_loss
from gaze_perception.training.fitting import fast_precision, fit
from gaze_perception.training.heads import Heads


@torch.no_grad()
def read_crops(reader: HeadReader, crops: Crops, rows: Array) -> Reading:
    """Run the reader over many cached crops."""
    with fast_precision():
        batches = np.array_split(rows, len(rows) // 32 + 1)
        parts = [reader(torch.from_numpy(crops.tokens[batch]).float()) for batch in batches]
    return Reading(*map(torch.cat, zip(*parts, strict=True)))


def train_reader(
    reader: HeadReader,
    heads: Heads,
    crops: Crops,
    azimuths: Array,
    acted: Array,
    epochs: int,
    work: Path,
) -> None:
    """Fit `reader` in place.

    `acted` marks the photos of actors, who never look into the lens. They teach nothing about eye
    contact, or the reader learns to deny it in whatever looks like indoor video.
    """
    turned = torch.from_numpy(np.einsum("cij,cj->ci", crops.turns, azimuths[crops.heads]))
    has_head, boxes = torch.from_numpy(crops.has_head), torch.from_numpy(crops.boxes)
    targets = torch.from_numpy(np.where(crops.has_head, heads.targets[crops.heads], UNKNOWN))
    depths = torch.from_numpy(heads.depths[crops.heads])
    pointed = (targets != UNKNOWN) & (targets != CAMERA) & turned.isfinite().all(1)
    turned = turned.nan_to_num()
    candid = (targets != UNKNOWN) & ~torch.from_numpy(acted[heads.photos[crops.heads]])

    def losses(reading: Reading, rows: Array) -> dict[str, Tensor]:
        gaze = reading.directions, reading.concentrations
        contact = targets[rows] == CAMERA
        bce = functional.binary_cross_entropy_with_logits
        terms = {
            "head": bce(reading.head_logits, has_head[rows].float(), reduction="none"),
            "box": 10 * (reading.boxes - boxes[rows]).abs().mean(1) * has_head[rows],
            "point": point_loss(*gaze, turned[rows], depths[rows]) * pointed[rows],
            "camera": 0.5 * camera_loss(*gaze) * contact,
            "contact": bce(reading.contact_logits, contact.float(), reduction="none")
            * (2 * candid[rows]),
        }
        return {name: term.mean() for name, term in terms.items()}

    def loss(rows: Array, _random: Generator) -> Tensor:
        with fast_precision():
            reading = reader(torch.from_numpy(crops.tokens[rows]).float())
        return torch.stack(list(losses(reading, rows).values())).sum()

    def validate() -> dict[str, float]:
        rows = np.flatnonzero((heads.labelled & ~heads.training)[crops.heads])
        reading = read_crops(reader, crops, rows)
        cosines = (unit(reading.directions[:, :2]) * turned[rows]).sum(1).clamp(-1, 1)
        plain = torch.from_numpy(np.diff(crops.heads[rows], prepend=-1) > 0)
        errors = cosines.acos().rad2deg()[plain & pointed[rows] & (targets[rows] <= FACE)]
        figures = {**losses(reading, rows), "degrees": errors.mean()}
        return {name: float(value) for name, value in figures.items()}

    tuned = list(reader.blocks.parameters())
    new = [value for name, value in reader.named_parameters() if not name.startswith("blocks")]
    groups = [{"params": tuned, "lr": 2e-4}, {"params": new, "lr": 5e-4}]
    rows = np.flatnonzero((heads.labelled & heads.training)[crops.heads])
    fit(
        reader,
        groups,
        rows,
        loss,
        validate,
        epochs=epochs,
        batch_size=48,
        checkpoint=work / "reader.pt",
    )
