"""C-COT (Danelljan et al., 2016): one continuous operator over maps of several resolutions."""

from __future__ import annotations

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.features.colour_names import colour_names
from movdet_ros.features.hog import hog
from movdet_ros.networks.backbones import Backbone
from movdet_ros.numerics.matrices import inverted
from movdet_ros.tracking.visual.filters import continuous
from movdet_ros.tracking.visual.filters.base import Match, is_near, peak_match, signed_offsets
from movdet_ros.tracking.visual.filters.cnn_windows import CnnWindows, Order, Recipe
from movdet_ros.tracking.visual.filters.continuous import Series
from movdet_ros.tracking.visual.filters.deep_settings import CcotSettings
from movdet_ros.tracking.visual.filters.sample_set import SampleSet
from movdet_ros.tracking.visual.filters.spatial_penalty import SpatialPenalty

PATCH = 240
HOG_CELL, COLOUR_CELL = 5, 6
# HOG, colour, then ResNet-18's layer2 and layer3, whose first cell is centred on the first pixel.
GRIDS = (
    continuous.grid(PATCH // HOG_CELL),
    continuous.grid(PATCH // COLOUR_CELL),
    continuous.grid(PATCH // 8, (PATCH - 1) / 16),
    continuous.grid(PATCH // 16, (PATCH - 1) / 32),
)
# Principal channels kept of each: 400 full samples would take 0.6 GB for every track.
CHANNELS = (16, 8, 32, 64)
# At equal gains, a jump to a neighbour of another colour often wins.
GAINS = (1.0, 1.5, 0.6, 0.6)
NEWTON_STEPS = 5


class Ccot:
    def __init__(self, settings: CcotSettings, resnet: Backbone) -> None:
        self._settings = settings
        self._windows = CnnWindows(Recipe(resnet, ("layer2", "layer3"), PATCH))
        exponents = np.arange(settings.scales) - settings.scales // 2
        self._factors = settings.scale_step**exponents

    def init(self, frame: Frame, box: Box) -> None:
        settings = self._settings
        self._last: tuple[Frame, Box, Series] | None = None
        self._reach = (
            settings.search_area * box.side / box.w,
            settings.search_area * box.side / box.h,
        )
        maps = self._maps(frame, [box])[0]
        kinds = zip(maps, CHANNELS, GAINS, strict=True)
        self._axes = [continuous.principal_axes(part, count) * gain for part, count, gain in kinds]
        self._labels = [grid.label(settings.label_sigma / settings.search_area) for grid in GRIDS]
        width, height = 1 / self._reach[0], 1 / self._reach[1]
        self._penalty = SpatialPenalty(
            width, height, settings.centre_penalty, settings.edge_penalty
        )
        first = self._series(maps)
        self._samples = SampleSet(first, settings.samples, settings.learning_rate)
        self._filter = [np.zeros_like(part) for part in first]
        self._solver = continuous.ConjugateGradient((1 - settings.learning_rate) ** 10)
        self._train(settings.first_iterations)

    def window(self, box: Box) -> Box:
        return Box.around(*box.centre, box.w * self._reach[0], box.h * self._reach[1])

    def order(self, box: Box) -> Order:
        return Order(self._windows, [self.window(scaled) for scaled in self._scaled(box)])

    def locate(self, frame: Frame, box: Box) -> Match:
        boxes = self._scaled(box)
        samples = [self._series(maps) for maps in self._maps(frame, boxes)]
        matches = [self._match(*pair) for pair in zip(samples, boxes, strict=True)]
        best = int(np.argmax([match.response for match in matches]))
        self._last = frame, boxes[best], samples[best]
        found = matches[best]
        fits = (
            min(found.box[2:]) >= 6 and found.box.w <= frame.width and found.box.h <= frame.height
        )
        return found if fits else Match(Box.around(*found.box.centre, box.w, box.h), found.response)

    def learn(self, frame: Frame, box: Box) -> None:
        window = self.window(box)
        if self._last and self._last[0] is frame and is_near(box, self._last[1], window):
            dx, dy = np.subtract(box.centre, self._last[1].centre) / window[2:]
            parts = zip(GRIDS, self._last[2], strict=True)
            self._samples.add([grid.shifted(part, dx, dy) for grid, part in parts])
        else:
            self._samples.add(self._series(self._maps(frame, [box])[0]))
        self._train(self._settings.iterations)

    def _scaled(self, box: Box) -> list[Box]:
        return [box.grown(factor) for factor in self._factors]

    def _maps(self, frame: Frame, boxes: list[Box]) -> list[list[np.ndarray]]:
        patches, layers = self._windows.features(frame, [self.window(box) for box in boxes])
        deep = [layer.permute(0, 2, 3, 1).float().cpu().numpy() for layer in layers]
        return [
            [
                continuous.unit_power(part)
                for part in (hog(patch, HOG_CELL), colour_names(patch, COLOUR_CELL), *layers)
            ]
            for patch, *layers in zip(patches, *deep, strict=True)
        ]

    def _series(self, maps: list[np.ndarray]) -> Series:
        parts = zip(GRIDS, maps, self._axes, strict=True)
        return [grid.series(part @ axes) for grid, part, axes in parts]

    def _match(self, sample: Series, box: Box) -> Match:
        cells = GRIDS[0].cells
        score = sum(
            continuous.widened(np.einsum("ijk,ijk->ij", weights, part), cells)
            for weights, part in zip(self._filter, sample, strict=True)
        )
        window = self.window(box)
        rough = peak_match(continuous.sampled(np.asarray(score), cells), box, window)
        start = np.subtract(rough.box.centre, box.centre) / window[2:]
        (dx, dy), response = newton_peak(np.asarray(score), start)
        if response < rough.response:
            return rough
        return Match(box.shifted(dx * window.w, dy * window.h), response)

    def _train(self, iterations: int) -> None:
        def operator(weights: Series) -> Series:
            parts = zip(self._samples.gram_times(weights), weights, strict=True)
            return [data + self._penalty(part) for data, part in parts]

        pairs = zip(self._samples.mean, self._labels, strict=True)
        target = [mean.conj() * label[..., None] for mean, label in pairs]
        scaling = [continuous.preconditioner(part, self._penalty) for part in self._samples.energy]
        self._solver.improve(self._filter, operator, target, scaling, iterations)


def newton_peak(score: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
    """The sub-pixel maximum (x, y) of a half Fourier series near `start`, and its height."""
    down = 2j * np.pi * signed_offsets(len(score))
    across = 2j * np.pi * np.arange(score.shape[1])
    whole = score * np.where(across == 0, 1, 2)
    orders = np.arange(3)[:, None]

    def derivatives(at: np.ndarray) -> np.ndarray:
        """[i, j] is the i-th derivative in y and the j-th in x."""
        rows, cols = down**orders * np.exp(down * at[1]), across**orders * np.exp(across * at[0])
        return (rows @ whole @ cols.T).real

    position = start
    for _ in range(NEWTON_STEPS):
        d = derivatives(position)
        hessian = np.array([[d[0, 2], d[1, 1]], [d[1, 1], d[2, 0]]])
        if d[0, 2] >= 0 or np.linalg.det(hessian) <= 1e-12:
            break
        position = position - inverted(hessian) @ [d[0, 1], d[1, 0]]
    return position, float(derivatives(position)[0, 0])
