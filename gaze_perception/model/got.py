"""The Gaze-Object Transformer (Tonini et al., section 3.3)."""

import torch
from torch import Tensor, nn

from gaze_perception.model.layers import DecoderLayer, mlp

_ATTENTION_HEADS = 4
_MASKED = -1e4  # Finite, and within half precision.


class GazeObjectTransformer(nn.Module):
    """Heads attend to each other and to objects, biased towards what lies in their cones."""

    def __init__(self, width: int, layers: int = 2) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            DecoderLayer(width, _ATTENTION_HEADS, 2 * width) for _ in range(layers)
        )
        self.null_key = nn.Parameter(torch.randn(1, 1, width) * 0.1)
        # The paper's 1 / sqrt(d) would change the odds of attention by 1.19x at most.
        self.sigma_gain = nn.Parameter(torch.linspace(2, 8, _ATTENTION_HEADS))
        self.with_objects = mlp(width, width, width)
        self.without_objects = mlp(width, width, width)
        self.pointer_query = nn.Linear(width, width)
        self.pointer_key = nn.Linear(width, width)
        self.pointer_bias = mlp(4, 32, 1)

    def forward(
        self, heads: Tensor, keys: Tensor, sigma: Tensor, allowed: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return each head's state, and its logits over the keys and, last, none of them.

        `keys` is (batch, keys, width) and starts with the heads. `sigma` and `allowed` are
        (batch, heads, keys); `relations` adds three numbers about each such pair.
        """
        count = heads.shape[1]
        sigma = sigma * allowed
        mask = torch.where(allowed, 0.0, _MASKED)
        bias = sigma[:, None] * self.sigma_gain[:, None, None] + mask[:, None]
        # A head always sees itself and the null key, so that no row is fully masked.
        self_bias = bias[..., :count] * (1 - torch.eye(count, device=heads.device))
        cross_bias = torch.cat([bias, torch.zeros_like(bias[..., :1])], -1)
        keys = torch.cat([keys, self.null_key.expand(keys.shape[0], -1, -1)], 1)

        x = heads
        for layer in self.layers:
            x = layer(x, heads, keys, keys, self_bias, cross_bias)
        occupied = sigma.amax(-1, keepdim=True) > 0
        state = torch.where(occupied, self.with_objects(x), self.without_objects(heads))

        logits = self.pointer_query(state) @ self.pointer_key(keys).transpose(1, 2)
        placed = self.pointer_bias(torch.cat([sigma[..., None], relations], -1))[..., 0]
        placed = 4 * placed + 2 * sigma + mask
        placed = torch.cat([placed, torch.zeros_like(placed[..., :1])], -1)
        return state, logits.float() / keys.shape[-1] ** 0.5 + placed
