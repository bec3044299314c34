"""Trains the head finder on the people whose heads are labelled. Others are left out."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from gaze_perception.arrays import Array, floats
from gaze_perception.geometry.boxes import ious
from gaze_perception.model.encoder import GRID
from gaze_perception.model.grid import center_and_size
from gaze_perception.model.head_finder import HeadFinder
from gaze_perception.training.augment import boxes_in_window
from gaze_perception.training.fitting import fast_precision, fit
from gaze_perception.training.heads import Heads
from gaze_perception.training.scenes import VIEWS, Scenes


def _batch(heads: Heads, scenes: Scenes, rows: Array, views: Array) -> list[Tensor]:
    """Return the finder's three inputs, and the true boxes."""
    photos, bodies = heads.photos[rows], heads.bodies[rows]
    windows = scenes.windows[photos, views]
    pairs = np.stack([scenes.boxes[photos, bodies], heads.boxes[rows]], 1)
    seen, shares = zip(*map(boxes_in_window, pairs, windows), strict=True)
    # The detector saw the unmirrored photo, so its features would point the wrong way.
    features = scenes.features[photos, bodies] * (windows[:, :1] < windows[:, 2:3])
    boxes = np.stack(seen)
    arrays = (scenes.tokens[photos, views], features[:, None], boxes[:, :1], boxes[:, 1:])
    visible = np.stack(shares)[:, 1] > 0.4
    return [torch.from_numpy(array[visible]).float() for array in arrays]


def train_finder(finder: HeadFinder, heads: Heads, scenes: Scenes, epochs: int, work: Path) -> None:
    """Fit `finder` in place."""

    def loss(rows: Array, random: Generator) -> Tensor:
        views = random.integers(VIEWS + 1, size=len(rows)) % VIEWS
        *inputs, truth = _batch(heads, scenes, rows, views)
        with fast_precision():
            logits, boxes = finder.votes(*inputs)
        offsets = (finder.cells - center_and_size(truth)[0]) * GRID
        near = (-2 * offsets.square().sum(-1)).softmax(-1)  # (rows, cells)
        weights, cells = near.topk(4)
        voted = boxes[:, 0].gather(1, cells[..., None].expand(-1, -1, 4))
        misfit = generalized_box_iou_loss(voted, truth.expand_as(voted))
        chosen = generalized_box_iou_loss(finder.choose(logits, boxes), truth, "mean")
        total: Tensor = 2 * (weights * misfit).sum(1).mean() + 2 * chosen
        return total + functional.cross_entropy(logits[:, 0], near)

    def validate() -> dict[str, float]:
        rows = np.flatnonzero(~heads.training & (heads.bodies >= 0))
        *inputs, truth = _batch(heads, scenes, rows, np.zeros_like(rows))
        fits = ious(floats(finder(*inputs)[:, 0]), floats(truth[:, 0])).diagonal()
        return {"IoU": fits.mean(), "above 0.5": (fits > 0.5).mean()}

    rows = np.flatnonzero(heads.training & (heads.bodies >= 0))
    groups = [{"params": finder.parameters(), "lr": 3e-3}]
    fit(
        finder,
        groups,
        rows,
        loss,
        validate,
        epochs=epochs,
        batch_size=32,
        checkpoint=work / "finder.pt",
    )
