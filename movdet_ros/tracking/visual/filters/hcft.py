"""HCFT (Ma et al., 2015): one linear filter per VGG layer, read from coarse to fine."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch.nn import functional

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.networks.backbones import Backbone
from movdet_ros.tracking.visual.filters.base import (
    LayerView,
    Match,
    cell_grid,
    gaussian_label,
    hann,
    is_near,
    peak_match,
    shift_phase,
)
from movdet_ros.tracking.visual.filters.cnn_windows import CnnWindows, Order, Recipe
from movdet_ros.tracking.visual.filters.deep_settings import HcftSettings

LAYERS = ("conv3_3", "conv4_3", "conv5_3")
CELL = 4
PLAUSIBLE = 0.3  # A finer layer counts only where the coarser ones reach this share of their peak.


class Hcft:
    def __init__(self, settings: HcftSettings, vgg: Backbone) -> None:
        self._settings, self._device = settings, vgg.placement.device
        self._windows = CnnWindows(Recipe(vgg, LAYERS, settings.input_size))
        self._last: tuple[Frame, Box, list[torch.Tensor]] | None = None

    def init(self, frame: Frame, box: Box) -> None:
        wide = high = 1 + self._settings.padding
        if box.h > 2 * box.w:
            high = 1 + self._settings.tall_padding
        elif box.area > 0.05 * frame.width * frame.height:
            wide = high = 1 + self._settings.large_padding
        self._reach = wide, high
        self._grid = rows, cols = cell_grid(self.window(box), CELL, 24**2, 40**2)
        sigma = self._settings.label_sigma * math.sqrt(rows * cols / (wide * high))
        self._label = torch.fft.rfft2(
            torch.tensor(gaussian_label(rows, cols, sigma), device=self._device)
        )
        self._taper = torch.tensor(hann(rows, cols)[..., 0], device=self._device)
        self._last = None
        self._templates, self._alphas = self._train(frame, box)

    def window(self, box: Box) -> Box:
        return Box.around(*box.centre, box.w * self._reach[0], box.h * self._reach[1])

    def order(self, box: Box) -> Order:
        return Order(self._windows, [self.window(box)])

    def locate(self, frame: Frame, box: Box) -> Match:
        maps = self._maps(frame, box)
        self._last = frame, box, maps
        pairs = []
        for layer, template, alpha in zip(maps, self._templates, self._alphas, strict=True):
            kernel = _linear_kernel(self._spectrum(layer), template)
            response = torch.fft.irfft2(alpha * kernel, self._grid)
            pairs.append(torch.stack([layer.mean(0), response]))
        views = [LayerView(*pair) for pair in torch.stack(pairs).cpu().numpy()]
        deepest_first = [view.response for view in reversed(views)]
        weights = self._settings.layer_weights
        score = _coarse_to_fine(deepest_first, weights)
        height = np.average(
            [layer.flat[score.argmax()] for layer in deepest_first], weights=weights
        )
        return Match(peak_match(score, box, self.window(box)).box, float(height), tuple(views))

    def learn(self, frame: Frame, box: Box) -> None:
        templates, alphas = self._train(frame, box)
        for old, new in zip(self._templates + self._alphas, templates + alphas, strict=True):
            torch.view_as_real(old).lerp_(torch.view_as_real(new), self._settings.learning_rate)

    def _maps(self, frame: Frame, box: Box) -> list[torch.Tensor]:
        features = self._windows.features(frame, [self.window(box)])
        layers = [layer.float() for layer in features.layers]
        # A channel's mean would only show the taper, and pull every peak to zero shift.
        layers = [layer - layer.mean((2, 3), keepdim=True) for layer in layers]
        return [
            functional.interpolate(layer, self._grid, mode="bilinear")[0].contiguous()
            for layer in layers
        ]

    def _spectrum(self, layer: torch.Tensor) -> torch.Tensor:
        return torch.fft.rfft2(layer * self._taper)

    def _train(self, frame: Frame, box: Box) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        templates = self._centred_spectra(frame, box)
        ridge = self._settings.regularisation
        return templates, [self._label / (_linear_kernel(x, x) + ridge) for x in templates]

    def _centred_spectra(self, frame: Frame, box: Box) -> list[torch.Tensor]:
        """After a short move, shifting the searched maps saves a second pass through VGG."""
        window = self.window(box)
        if (
            self._last is None
            or self._last[0] is not frame
            or not is_near(box, self._last[1], window)
        ):
            return [self._spectrum(layer) for layer in self._maps(frame, box)]
        _, searched, maps = self._last
        # Whole cells are rolled before the cosine window, so that it is centred on the target.
        rows, cols = self._grid
        dx, dy = np.subtract(box.centre, searched.centre) / window[2:] * (cols, rows)
        whole = -round(dy), -round(dx)
        phase = shift_phase(self._grid, (dx - round(dx)) / cols, (dy - round(dy)) / rows)
        turn = torch.from_numpy(phase).to(self._device, non_blocking=True)
        return [self._spectrum(layer.roll(whole, (1, 2))) * turn for layer in maps]


def _linear_kernel(sample: torch.Tensor, template: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vecdot(template, sample, dim=0) / sample.numel()


def _coarse_to_fine(responses: list[np.ndarray], weights: tuple[float, ...]) -> np.ndarray:
    """Eq. 5 of the appearance paper, deepest layer first: each finer one may move the peak, but
    only within the area that the deeper ones find plausible."""
    total = np.zeros_like(responses[0])
    for response, weight in zip(responses, weights, strict=True):
        # Layers respond at different heights, which would override their weights.
        finer = total + weight * response / max(float(response.max()), 1e-9)
        total = np.where(total >= PLAUSIBLE * total.max(), finer, np.minimum(total, 0))
    return total
