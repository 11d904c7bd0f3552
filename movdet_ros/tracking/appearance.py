"""The one answer to "is this the same thing?", from a learned embedding of its box."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

RATE = 0.15  # The weight of each new view in the recent mean.
# The similarity at which the log-likelihood ratio is zero, and the ratio's slope.
NEUTRAL_SIMILARITY, SLOPE = 0.65, 15.0
NOVEL_SIMILARITY = 0.9  # A mean that is less like all earlier ones is kept beside them.
MOST_VIEWS, MOST_NEIGHBOURS = 16, 64


def _similarity(views: np.ndarray, gallery: Sequence[np.ndarray]) -> np.ndarray:
    """Of each view to the nearest in the gallery. In this thread: `@` would wake BLAS's pool."""
    return np.einsum("...k,jk->...j", views, np.array(gallery)).max(axis=-1)


class Appearance:
    """The `recent` mean of `count` clear views. For a chosen target, also earlier means, and those
    of the movers that were seen beside it."""

    def __init__(self, view: np.ndarray) -> None:
        self.recent, self.count = view, 1
        self._earlier: list[np.ndarray] = []
        self.neighbours: dict[Hashable, np.ndarray] = {}

    def add(self, view: np.ndarray) -> None:
        self.count += 1
        mean = self.recent + max(RATE, 1 / self.count) * (view - self.recent)
        self.recent = mean / np.sqrt((mean**2).sum())

    def remember(self, neighbours: dict[Hashable, np.ndarray]) -> None:
        if not self._earlier or _similarity(self.recent, self._earlier) < NOVEL_SIMILARITY:
            # The first is the user's own choice, and stays.
            self._earlier = [*self._earlier[:1], *self._earlier[1:][-MOST_VIEWS:], self.recent]
        self.neighbours = dict([*(self.neighbours | neighbours).items()][-MOST_NEIGHBOURS:])

    def log_odds(self, views: np.ndarray) -> np.ndarray:
        """That each view shows this target, against a stranger or the likeliest neighbour."""
        rivals = list(self.neighbours.values())
        rival = _similarity(views, rivals) if rivals else 0
        own = _similarity(views, [self.recent, *self._earlier])
        return SLOPE * (own - np.maximum(rival, NEUTRAL_SIMILARITY))
