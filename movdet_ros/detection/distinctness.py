"""How unlike the rest of the scene each place looks. It tells things from mere change.

Water, foliage and parallax change pixels too, but they look like much else in the frame.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import torch
from torch.nn import functional

FAR = 0.22  # Places further apart than this share of the frame's size are not the same thing.
NEAREST = 4


class Likeness:
    """Cosine similarity between all places of a map (h, w, C)."""

    @torch.inference_mode()
    def __init__(self, layer: torch.Tensor) -> None:
        self._shape = layer.shape[0], layer.shape[1]
        self._features = layer.flatten(0, 1).float()
        unit = functional.normalize(self._features, dim=1)
        self._similarity = unit @ unit.T

    def unlike_border(self) -> np.ndarray:
        border, _ = _layout(*self._shape, self._features.device)
        return self._gap(self._similarity[:, border])

    def unlike_afar(self) -> np.ndarray:
        _, far = _layout(*self._shape, self._features.device)
        return self._gap(self._similarity * far)

    def unlike_mean(self) -> np.ndarray:
        return self._as_map((self._features - self._features.mean(0)).square().sum(1))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The mean of `values` over places that look alike: Eq. 5 with features for colours.

        It fills a uniform object of which only the rim changed.
        """
        kernel = ((self._similarity - 1) / 0.15).exp().fill_diagonal_(0.3)
        return self._as_map(kernel @ torch.from_numpy(values.ravel()).to(kernel) / kernel.sum(1))

    def _gap(self, similarity: torch.Tensor) -> np.ndarray:
        return self._as_map((1 - similarity.topk(NEAREST, dim=1).values.mean(1)).clamp(min=0))

    def _as_map(self, values: torch.Tensor) -> np.ndarray:
        return values.reshape(self._shape).cpu().numpy()


@lru_cache(maxsize=8)
def _layout(rows: int, cols: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Indices of the border's places, and which pairs of places are far apart."""
    y, x = np.divmod(np.arange(rows * cols), cols)
    border = np.flatnonzero((y == 0) | (x == 0) | (y == rows - 1) | (x == cols - 1))
    far = np.hypot(y[:, None] - y, x[:, None] - x) > FAR * (rows * cols) ** 0.5
    return torch.from_numpy(border).to(device), torch.from_numpy(far).to(device, torch.float32)
