"""What a class detector has said of one track."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

LEAST_SIGHTINGS = 3
CONFIDENCE = 0.95  # That the box of a settled object is on it.


@dataclass
class Recognition:
    """Its boxes lead the track until `valid_until`. It `is_seen` if the last answer had it."""

    moves: bool
    valid_until: float = 0.0
    is_seen: bool = True
    votes: Counter[str] = field(default_factory=Counter)

    @property
    def class_id(self) -> str:
        return self.votes.most_common(1)[0][0]

    @property
    def is_settled(self) -> bool:
        """Whether it has been seen often enough to be real, and to have a velocity."""
        return self.votes.total() >= LEAST_SIGHTINGS
