"""Whether a new mover could be seen and ranged right now, and if not, why."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Sight:
    """`obstacles` and the tracker's health both follow from this. `cause` is empty if it is clear.

    `is_ranged` says that tracks get positions, whether or not a new mover would be found.
    """

    cause: str = ""
    is_ranged: bool = True

    @property
    def is_clear(self) -> bool:
        return not self.cause


NO_RANGE = Sight("there is no depth, scan or points", is_ranged=False)
STARTING = Sight("the stream has only just begun")
