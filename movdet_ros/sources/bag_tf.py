"""Picks the tf topics of the camera's own robot, in a bag that may hold several robots."""

from __future__ import annotations

import contextlib
import itertools
import logging
from pathlib import PurePosixPath
from typing import NamedTuple

from movdet_ros.core.errors import InputError
from movdet_ros.sources.bag_storage import Storage

LOG = logging.getLogger(__name__)
TF_TYPE = "tf2_msgs/msg/TFMessage"
MOST_PEEKED = 500


class Tree(NamedTuple):
    """The tf topics of one namespace, and the child frames of their first messages."""

    topics: list[str]
    frames: set[str]


def choose_tf(storage: Storage, image: str, frame: str | None) -> list[str]:
    """Robots in namespaces use the same frame names, so their trees must not be mixed."""
    spaces = _by_namespace(storage)
    if len(spaces) < 2:
        return next(iter(spaces.values()), [])
    trees = {space: _tree(storage, names) for space, names in spaces.items()}
    around = [space for space in topic_path(image).parents if space in trees]
    own = Tree([], set())
    for tree in map(trees.pop, around):
        # An outer namespace that places the same frames is another robot's.
        if own.frames.isdisjoint(tree.frames):
            own = Tree(own.topics + tree.topics, own.frames | tree.frames)
    has_motion = not all(map(is_static, own.topics))
    if any(space.name for space in around) or (has_motion and frame in own.frames):
        return own.topics
    # The camera is outside its robot's namespace.
    others = list(trees.values())
    likely = [tree for tree in others if frame in tree.frames] or ([] if has_motion else others)
    if len(likely) > 1:
        names = ", ".join(name for tree in likely for name in tree.topics)
        LOG.warning("no poses: any of %s may be the tf of %s", names, image)
        return []
    if not likely:
        return own.topics
    return likely[0].topics + own.topics * own.frames.isdisjoint(likely[0].frames)


def is_other_robots(storage: Storage, topic: str, own_tf: list[str]) -> bool:
    """Whether the nearest tf around this topic is not the camera's."""
    spaces = _by_namespace(storage)
    nearest = next((spaces[space] for space in topic_path(topic).parents if space in spaces), None)
    return nearest is not None and nearest[0] not in own_tf


def is_static(topic: str) -> bool:
    return topic.endswith("_static")


def _by_namespace(storage: Storage) -> dict[PurePosixPath, list[str]]:
    topics = sorted({topic for topic, kind in storage.topics if kind == TF_TYPE})
    spaces: dict[PurePosixPath, list[str]] = {}
    # Simulators publish their true poses as TFMessage too.
    for name in [name for name in topics if topic_path(name).name in ("tf", "tf_static")] or topics:
        spaces.setdefault(topic_path(name).parent, []).append(name)
    return spaces


def topic_path(topic: str) -> PurePosixPath:
    return PurePosixPath("/", topic)


def _tree(storage: Storage, topics: list[str]) -> Tree:
    frames: set[str] = set()
    for record in itertools.islice(storage.records(topics), MOST_PEEKED):
        with contextlib.suppress(InputError):
            links = storage.message(record).transforms
            frames.update(link.child_frame_id.lstrip("/") for link in links)
    return Tree(topics, frames)
