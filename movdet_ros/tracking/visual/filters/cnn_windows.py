"""CNN features of search windows, computed for all tracks of a frame in one batch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame

if TYPE_CHECKING:
    import torch

    from movdet_ros.networks.backbones import Backbone


class Recipe(NamedTuple):
    """Windows of one recipe can share a batch. `side` is their size as the network sees it."""

    backbone: Backbone
    layers: tuple[str, ...]
    side: int


class Features(NamedTuple):
    """One entry per window in the patches and in each layer."""

    patches: np.ndarray
    layers: list[torch.Tensor]


class CnnWindows:
    """One filter's access to its network."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._ready: tuple[Frame, Sequence[Box], Features] | None = None

    def features(self, frame: Frame, windows: Sequence[Box]) -> Features:
        ready, self._ready = self._ready, None
        if ready and ready[0] is frame and ready[1] == windows:
            return ready[2]
        return _computed(self.recipe, frame, windows)

    def receive(self, frame: Frame, windows: Sequence[Box], features: Features) -> None:
        self._ready = frame, windows, features


class Order(NamedTuple):
    client: CnnWindows
    windows: list[Box]


@runtime_checkable
class CnnFilter(Protocol):
    def order(self, box: Box) -> Order:
        """The windows that `locate` will ask for."""


def compute_together(frame: Frame, orders: Iterable[Order]) -> None:
    batches: dict[Recipe, list[Order]] = defaultdict(list)
    for order in orders:
        batches[order.client.recipe].append(order)
    for recipe, batch in batches.items():
        patches, layers = _computed(recipe, frame, [w for order in batch for w in order.windows])
        end = 0
        for client, windows in batch:
            own = slice(end, end := end + len(windows))
            client.receive(frame, windows, Features(patches[own], [maps[own] for maps in layers]))


def _computed(recipe: Recipe, frame: Frame, windows: Sequence[Box]) -> Features:
    patches = np.array([frame.patch(window, (recipe.side, recipe.side)) for window in windows])
    return Features(patches, recipe.backbone(patches, recipe.layers))
