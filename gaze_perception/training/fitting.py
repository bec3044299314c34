"""The optimisation loop that every trained part uses."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from tqdm import tqdm

from gaze_perception.arrays import Array
from gaze_perception.files import replacing

_log = logging.getLogger(__name__)


def fast_precision() -> torch.autocast:
    """Compute in bfloat16 on CPUs that have it, where it is about three times as fast."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def fit(
    model: nn.Module,
    groups: Iterable[dict[str, Any]],
    samples: Array,
    loss: Callable[[Array, Generator], Tensor],
    validate: Callable[[], Mapping[str, float]],
    *,
    epochs: int,
    batch_size: int,
    checkpoint: Path,
) -> None:
    """Minimise `loss` over batches of `samples`, resuming after the last finished epoch."""
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    steps = math.ceil(len(samples) / batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / 100) * (1 - step / (epochs * steps))
    )
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "schedule": schedule}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, weights_only=True).items():
            parts[name].load_state_dict(state)

    for epoch in range(schedule.last_epoch // steps, epochs):
        random = np.random.default_rng(epoch)
        torch.manual_seed(epoch)
        model.train()
        total = 0.0
        title = f"{checkpoint.stem} {epoch + 1}/{epochs}"
        for batch in tqdm(np.array_split(random.permutation(samples), steps), title, leave=False):
            value = loss(batch, random)
            optimizer.zero_grad()
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            total += value.item()
        with replacing(checkpoint) as draft:
            torch.save({name: part.state_dict() for name, part in parts.items()}, draft)
        model.eval()
        with torch.no_grad():
            figures = ", ".join(f"{name} {value:.4f}" for name, value in validate().items())
        _log.info("%s: loss %.3f; val %s", title, total / steps, figures)
    model.eval()
