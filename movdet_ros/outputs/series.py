"""Values over time in bounded memory."""

from __future__ import annotations

Sample = tuple[float, ...]  # Seconds first.


class Series:
    """Each stretch of samples keeps its lowest and its highest, so no dip or peak is lost."""

    def __init__(self, most_stretches: int = 60) -> None:
        self._most, self._stride, self._count = most_stretches, 1, 0
        self._stretches: list[list[tuple[float, float]]] = []  # Value first, to be compared.
        self._ends: list[tuple[float, float]] = []

    def add(self, seconds: float, value: float) -> None:
        sample = value, seconds
        self._ends = [*self._ends[:1], sample]
        if self._count % self._stride:
            low, high = self._stretches[-1]
            self._stretches[-1] = [min(low, sample), max(high, sample)]
        else:
            if len(self._stretches) == self._most:
                pairs = zip(self._stretches[::2], self._stretches[1::2], strict=True)
                self._stretches = [[min(a + b), max(a + b)] for a, b in pairs]
                self._stride *= 2
            self._stretches.append([sample, sample])
        self._count += 1

    @property
    def lowest(self) -> tuple[float, float] | None:
        """The value and its time."""
        return min((low for low, _ in self._stretches), default=None)

    @property
    def highest(self) -> tuple[float, float] | None:
        return max((high for _, high in self._stretches), default=None)

    def samples(self) -> list[Sample]:
        kept = {sample for stretch in (*self._stretches, self._ends) for sample in stretch}
        return sorted((seconds, round(value, 3)) for value, seconds in kept)


class Way:
    """A path over the ground, thinned evenly. It always holds its newest place."""

    def __init__(self, most_places: int = 100) -> None:
        self._most, self._stride, self._count = most_places, 1, 0
        self._places: list[Sample] = []
        self._newest: list[Sample] = []

    def add(self, seconds: float, x: float, y: float) -> None:
        self._newest = [(seconds, round(float(x), 2), round(float(y), 2))]
        if self._count % self._stride == 0:
            if len(self._places) == self._most:
                self._places, self._stride = self._places[::2], 2 * self._stride
            self._places.append(self._newest.pop())
        self._count += 1

    def samples(self) -> list[Sample]:
        return self._places + self._newest
