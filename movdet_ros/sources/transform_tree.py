"""tf without ROS: the recent poses of a tree of frames, for nodes and bags alike.

It answers wherever tf2 does, and the same. Unlike tf2, it also extrapolates a little, notices by
itself that time has started over, and bounds its memory.
"""

from __future__ import annotations

import bisect
import math
import struct
import sys
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.errors import InputError
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.transforms import rigid, scaled

CACHE_TIME = 10 * NANOSECONDS  # tf2's default.
LONGEST_EXTRAPOLATION = NANOSECONDS // 10
SLOT = NANOSECONDS // 500  # A link keeps one sample in each, however slowly its stamps advance.
MOST_FRAMES = 2000
# Time has started over if so many samples in a row are late by more than LATE. The old samples
# are dropped once the new ones span LATE.
LATE, RESTART_SAMPLES = NANOSECONDS, 3
POSE = struct.Struct("7d")  # Translation and quaternion, in a third of a tuple's memory.


class Sample(NamedTuple):
    stamp: int
    parent: str
    pose: bytes

    def matrix(self) -> np.ndarray:
        values = POSE.unpack(self.pose)
        return rigid(values[:3], values[3:])


class Link:
    """The samples of one frame in its parent, by stamp. Each names its own parent."""

    def __init__(self, first: Sample, *, is_static: bool) -> None:
        self.is_static, self.is_used = is_static, False
        self._samples = [first]
        # The latest arrivals, if all were late: stragglers, or a bag or simulator that restarted.
        self._rewound: list[Sample] = []

    def add(self, sample: Sample) -> None:
        if self.is_static:
            self._samples = [sample]
            return
        newest, rewound = self._samples[-1].stamp, self._rewound
        if sample.stamp >= newest or (rewound and sample.stamp < rewound[-1].stamp):
            rewound.clear()
        if sample.stamp > 0 and (rewound or sample.stamp < newest - LATE):
            _insert(rewound, sample)
        if len(rewound) > 3 * RESTART_SAMPLES and rewound[-1].stamp - rewound[0].stamp >= LATE:
            self._samples, self._rewound = rewound, []
        elif sample.stamp >= newest - CACHE_TIME:
            _insert(self._samples, sample)

    def newest(self) -> Sample:
        return (self._rewound if self._has_restarted() else self._samples)[-1]

    def parent(self, stamp: int) -> str:
        return (self._around(stamp)[0] if stamp else self.newest()).parent

    def pose(self, stamp: int) -> np.ndarray | None:
        """None if the stamp is too far outside the samples."""
        if self.is_static or not stamp:
            return self.newest().matrix()
        nearest, other = self._around(stamp)
        offset, gap = stamp - nearest.stamp, other.stamp - nearest.stamp
        if offset * gap <= 0 and abs(offset) > LONGEST_EXTRAPOLATION:
            return None
        start = nearest.matrix()
        if not offset or other.parent != nearest.parent or abs(offset) > 5 * abs(gap):
            return start
        return start @ scaled(inverted(start) @ other.matrix(), offset / gap)

    def distance(self, stamp: int) -> int:
        """From the stamp to the sample that its pose starts from."""
        return abs(stamp - self._around(stamp)[0].stamp)

    def _has_restarted(self) -> bool:
        return len(self._rewound) >= RESTART_SAMPLES or (
            bool(self._rewound) and self._rewound[0].stamp < self._samples[-1].stamp - 5 * LATE
        )

    def _around(self, stamp: int) -> tuple[Sample, Sample]:
        """The samples before and after the stamp. Outside them, the end one and its neighbour."""
        samples, rewound = self._samples, self._rewound
        if self._has_restarted() and (
            rewound[0].stamp - LONGEST_EXTRAPOLATION
            <= stamp
            <= rewound[-1].stamp + LONGEST_EXTRAPOLATION
        ):
            samples = rewound
        index = max(bisect.bisect(samples, (stamp + 1,)) - 1, 0)
        return samples[index], samples[index + 1 if index + 1 < len(samples) else index - 1]


def _insert(samples: list[Sample], sample: Sample) -> None:
    if samples:
        del samples[: bisect.bisect(samples, (samples[-1].stamp - CACHE_TIME,))]
    slot = sample.stamp // SLOT
    index = bisect.bisect(samples, (slot * SLOT,))
    if index == len(samples) or samples[index].stamp // SLOT != slot:
        samples.insert(index, sample)
    elif sample.stamp >= samples[index].stamp:
        samples[index] = sample


class Transforms:
    def __init__(self) -> None:
        self._links: OrderedDict[str, Link] = OrderedDict()  # The longest silent comes first.

    def __bool__(self) -> bool:
        return bool(self._links)

    def add(self, message: Any, *, is_static: bool) -> None:
        """From a `TFMessage`. As in tf2, an invalid transform is passed over."""
        for item in message.transforms:
            child, parent = item.child_frame_id.lstrip("/"), item.header.frame_id.lstrip("/")
            shift, turn = item.transform.translation, item.transform.rotation
            pose = shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
            is_rigid = math.hypot(*pose[:3]) < 1e12 and abs(sum(q * q for q in pose[3:]) - 1) < 0.01
            if not (is_rigid and child and parent and child != parent):
                continue
            sample = Sample(stamp_of(item.header), sys.intern(parent), POSE.pack(*pose))
            link = self._links.get(child)
            if link is None and len(self._links) >= MOST_FRAMES:
                self._forget_one()
            if link is None or link.is_static != is_static:
                self._links[child] = Link(sample, is_static=is_static)
            else:
                link.add(sample)
            self._links.move_to_end(child)

    def newest(self, goal: str, source: str) -> float:
        """The latest stamp for which all links between the frames have a sample."""
        links = [link for side in self._route(goal, source, 0) for link in side.values()]
        return min((link.newest().stamp for link in links if not link.is_static), default=np.inf)

    def lookup(self, goal: str, source: str, stamp: int) -> np.ndarray:
        """The transform that takes points of `source` to `goal`. Stamp zero means the latest."""
        if not stamp and math.isfinite(newest := self.newest(goal, source)):
            stamp = int(newest)
        ends = [np.eye(4), np.eye(4)]
        for side, links in enumerate(self._route(goal, source, stamp)):
            for frame, link in links.items():
                pose = link.pose(stamp)
                if pose is None:
                    raise InputError(
                        f"tf from {link.parent(stamp)!r} to {frame!r} is stale: "
                        f"{link.distance(stamp) / NANOSECONDS:.1f} s from the image"
                    )
                ends[side] = pose @ ends[side]
        return inverted(ends[0]) @ ends[1]

    def _route(self, goal: str, source: str, stamp: int) -> list[dict[str, Link]]:
        """The links from each of the two frames up to their common ancestor, by child frame."""
        lines = [self._ancestry(frame.lstrip("/"), stamp) for frame in (goal, source)]
        common = next((frame for frame in lines[0] if frame in lines[1]), None)
        if common is None:
            raise InputError(f"tf does not link {source!r} to {goal!r}")
        route = [{name: self._links[name] for name in list(line)[: line[common]]} for line in lines]
        for side in route:
            for link in side.values():
                link.is_used = True
        return route

    def _ancestry(self, frame: str, stamp: int) -> dict[str, int]:
        """The frame and its ancestors, each with its number of steps from the frame."""
        line: dict[str, int] = {}
        while frame not in line:
            line[frame] = len(line)
            if link := self._links.get(frame):
                frame = link.parent(stamp)
        return line

    def _forget_one(self) -> None:
        """Some nodes make a frame per object. Those must not displace the robot's own."""
        unused = (name for name, link in self._links.items() if not link.is_used)
        moving = (name for name in unused if not self._links[name].is_static)
        del self._links[
            next(moving, None) or min(self._links, key=lambda name: self._links[name].is_used)
        ]
