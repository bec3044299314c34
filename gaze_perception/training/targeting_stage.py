"""Trains GOT, the heatmap and the out-of-frame head."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from gaze_perception.arrays import Array
from gaze_perception.geometry.heatmaps import geometric_median
from gaze_perception.model.grid import cell_centers
from gaze_perception.model.targeting import Targeting, Targets
from gaze_perception.preprocess import HEATMAP_SIDE
from gaze_perception.sources.labels import UNKNOWN
from gaze_perception.training.fitting import fast_precision, fit
from gaze_perception.training.layouts import Labels, Layouts

_CELLS = cell_centers(HEATMAP_SIDE)
_BLUR = 2.5 / HEATMAP_SIDE


def _losses(targets: Targets, labels: Labels) -> dict[str, Tensor]:
    distances = torch.cdist(labels.points, _CELLS)
    wanted = (-0.5 * (distances / _BLUR) ** 2).softmax(-1)
    inside = labels.inside.float()
    return {
        "heatmap": (-(wanted * targets.log_heatmaps).sum(-1) * inside).mean(),
        "expected": 2 * ((targets.log_heatmaps.exp() * distances).sum(-1) * inside).mean(),
        "outside": functional.binary_cross_entropy_with_logits(targets.outside_logits, 1 - inside),
        "key": 0.3 * functional.cross_entropy(targets.key_logits, labels.keys),
    }


def train_targeting(
    targeting: Targeting, layouts: Layouts, datasets: Array, epochs: int, work: Path
) -> None:
    """Fit `targeting` in place. `datasets` names each photo's data set."""
    heads = layouts.heads

    def run(photos: Array, random: Generator | None) -> tuple[Targets, Labels]:
        layout, labels = layouts.batch(photos, random)
        if not len(labels.rows):  # The drawn views have cut away every target.
            layout, labels = layouts.batch(photos, None)
        with fast_precision():
            scene = targeting.scene(layout.scene)
            return targeting(layout._replace(scene=scene), labels.rows), labels

    def loss(photos: Array, random: Generator) -> Tensor:
        return torch.stack(list(_losses(*run(photos, random)).values())).sum()

    def validate() -> dict[str, float]:
        photos = np.unique(heads.photos[~heads.training & (heads.targets != UNKNOWN)])
        figures = {}
        for dataset in np.unique(datasets[photos]):
            targets, labels = run(photos[datasets[photos] == dataset], None)
            heatmaps = targets.log_heatmaps.exp().view(-1, HEATMAP_SIDE, HEATMAP_SIDE).numpy()
            errors = np.stack([geometric_median(x) for x in heatmaps]) - labels.points.numpy()
            figures[f"{dataset} distance"] = np.linalg.norm(
                errors[labels.inside.numpy()], axis=1
            ).mean()
            figures |= {f"{dataset} {k}": float(v) for k, v in _losses(targets, labels).items()}
        return figures

    photos = np.unique(heads.photos[heads.training & (heads.targets != UNKNOWN)])
    groups = [{"params": targeting.parameters(), "lr": 1.5e-3}]
    checkpoint = work / "targeting.pt"
    fit(
        targeting,
        groups,
        photos,
        loss,
        validate,
        epochs=epochs,
        batch_size=24,
        checkpoint=checkpoint,
    )
