"""tf without ROS: the recent poses of a tree of frames, for nodes and bags alike."""

from __future__ import annotations

import bisect
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.errors import InputError
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.transforms import rigid, scaled

KEPT = 5 * NANOSECONDS
# How far a pose is carried beyond its samples, and the longest gap between two that it bridges.
LONGEST_REACH, LONGEST_GAP = NANOSECONDS // 10, NANOSECONDS
MOST_FRAMES = 2000


class Link(NamedTuple):
    """A frame in its parent. Samples are the stamp, the translation and the quaternion."""

    parent: str
    is_static: bool
    samples: list[tuple[int, tuple[float, ...], tuple[float, ...]]]


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, Link] = {}

    def __bool__(self) -> bool:
        return bool(self._links)

    def add(self, message: Any, *, is_static: bool) -> None:
        """From a `TFMessage`. As in tf2, an invalid transform is passed over."""
        for item in message.transforms:
            child, parent = item.child_frame_id.lstrip("/"), item.header.frame_id.lstrip("/")
            shift, turn, stamp = (
                item.transform.translation,
                item.transform.rotation,
                stamp_of(item.header),
            )
            sample = stamp, (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
            is_valid = abs(sum(q * q for q in sample[2]) - 1) < 0.01 and abs(sum(sample[1])) < 1e12
            link = self._links.get(child)
            if not is_valid or (link is None and len(self._links) >= MOST_FRAMES):
                continue
            # A step far back in time is a bag that starts over.
            if (
                link is None
                or is_static
                or link[:2] != (parent, False)
                or stamp < link.samples[-1][0] - LONGEST_GAP
            ):
                self._links[child] = Link(parent, is_static, [sample])
                continue
            bisect.insort(link.samples, sample)
            del link.samples[: bisect.bisect(link.samples, (link.samples[-1][0] - KEPT,))]

    def newest(self, goal: str, source: str) -> float:
        """The latest stamp for which all links between the frames have a sample."""
        links = [self._links[frame] for side in self._route(goal, source) for frame in side]
        return min((link.samples[-1][0] for link in links if not link.is_static), default=np.inf)

    def lookup(self, goal: str, source: str, stamp: int) -> np.ndarray:
        """The transform that takes points of `source` to `goal`."""
        ends = [np.eye(4), np.eye(4)]
        for side, frames in enumerate(self._route(goal, source)):
            for frame in frames:
                ends[side] = self._at(frame, stamp) @ ends[side]
        return inverted(ends[0]) @ ends[1]

    def _route(self, goal: str, source: str) -> list[list[str]]:
        """The frames from each of the two up to their common ancestor, without it."""
        lines = [[goal.lstrip("/")], [source.lstrip("/")]]
        for line in lines:
            while (link := self._links.get(line[-1])) and link.parent not in line:
                line.append(link.parent)
        common = next((frame for frame in lines[0] if frame in lines[1]), None)
        if common is None:
            raise InputError(f"tf does not link {source!r} to {goal!r}")
        return [line[: line.index(common)] for line in lines]

    def _at(self, frame: str, stamp: int) -> np.ndarray:
        parent, is_static, samples = self._links[frame]
        if is_static:
            return rigid(*samples[0][1:])
        index = min(max(bisect.bisect(samples, (stamp,)), 1), len(samples) - 1)
        before, after = samples[max(index - 1, 0)], samples[index]
        nearest, gap = (
            min(before, after, key=lambda sample: abs(sample[0] - stamp)),
            after[0] - before[0],
        )
        is_bridged = before[0] <= stamp <= after[0] and gap <= LONGEST_GAP
        if not is_bridged and abs(nearest[0] - stamp) > LONGEST_REACH:
            off = abs(nearest[0] - stamp) / NANOSECONDS
            raise InputError(
                f"tf from {parent!r} to {frame!r} is stale: {off:.1f} s from the image"
            )
        if nearest[0] == stamp or not 0 < gap <= LONGEST_GAP or abs(nearest[0] - stamp) > 5 * gap:
            return rigid(*nearest[1:])
        start = rigid(*before[1:])
        return start @ scaled(inverted(start) @ rigid(*after[1:]), (stamp - before[0]) / gap)
