"""Picks a bag's image topic, and the camera_info, tf and depth, scan or cloud that go with it."""

from __future__ import annotations

import contextlib
import logging
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.camera import Camera
from movdet_ros.core.errors import InputError
from movdet_ros.sources.bag_storage import Storage
from movdet_ros.sources.bag_tf import choose_tf, is_other_robots, topic_path
from movdet_ros.sources.decoding import IMAGE_TYPES
from movdet_ros.sources.range_messages import RANGE_TYPES, name_of
from movdet_ros.sources.settings import SourceSettings

LOG = logging.getLogger(__name__)
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TRANSPORT = re.compile(r"/compressed(Depth)?$")
DEPTH_NAME = re.compile(r"depth(?!_cam|ai)", re.I)
# These may have depth's encodings.
INFRARED = re.compile(r"infra|thermal|(?<![a-z])(lw)?ir(?![a-z])", re.I)
NO_VIEW = re.compile(r"confidence|disparity|amplitude", re.I)
# Clouds that we, Nav2 or a SLAM node made.
NO_SENSOR = re.compile(r"obstacles|map|voxel|endpoints|clearing")


class Chosen(NamedTuple):
    """`sweeps` is a `LaserScan` or `PointCloud2` topic, and is taken only in place of `depth`."""

    image: str
    info: str | None
    depth: str | None
    sweeps: str | None
    transforms: list[str]


def choose_topics(path: Path, storage: Storage, settings: SourceSettings) -> Chosen:
    def named(*kinds: str) -> list[str]:
        return sorted({topic for topic, kind in storage.topics if kind in kinds})

    pictures, infos = named(*IMAGE_TYPES), named(INFO_TYPE)
    if not pictures:
        raise InputError(f"{path} holds no Image or CompressedImage messages")
    # A topic that is there raw and compressed counts once.
    distinct = [
        name
        for name in pictures
        if not (TRANSPORT.search(name) and TRANSPORT.sub("", name) in pictures)
    ]
    first = _first_messages(storage, [*pictures, *infos])
    depths = [name for name in distinct if _is_depth(name, first.get(name))]
    colours = [name for name in distinct if name not in depths]
    for unlikely in (NO_VIEW, INFRARED, DEPTH_NAME):
        colours = [name for name in colours if not unlikely.search(name)] or colours
    image = _the_one(path, "topic", settings.topic, pictures, colours or distinct)
    info = _beside(image, infos) or next(
        (name for name in infos if _frame(first, name) == _frame(first, image)), None
    )
    depths, scanners = [name for name in depths if name != image], named(*RANGE_TYPES.values())
    if settings.depth_topic:
        given = _the_one(path, "depth_topic", settings.depth_topic, pictures + scanners, [])
        depth, scanners = (None, [given]) if given in scanners else (given, [])
    else:
        fitting = [
            name
            for name in depths
            if _frame(first, name) == _frame(first, image)
            and _has_lens_of(first, _beside(name, infos), info)
        ]
        depth = min(fitting, key=lambda name: not DEPTH_NAME.search(name), default=None)
    transforms = choose_tf(storage, image, _frame(first, image)) if depth or scanners else []
    if depth or settings.depth_topic:
        return Chosen(image, info, depth, None if depth else scanners[0], transforms)
    own = [name for name in scanners if not is_other_robots(storage, name, transforms)]
    sweeps = _best_scanner(storage, image, own, settings.world_frame)
    if depths and not sweeps:
        LOG.warning("no positions: %s is not registered with %s", ", ".join(depths), image)
    return Chosen(image, info, None, sweeps, transforms if sweeps else [])


def _best_scanner(storage: Storage, image: str, topics: list[str], world_frame: str) -> str | None:
    """The nearest to the image's namespace, then a scan before a cloud, then the usual name."""
    topics = [name for name in topics if not NO_SENSOR.search(name)]
    first = _first_messages(storage, topics)
    ranks = {
        name: (
            -len(set(topic_path(name).parents) & set(topic_path(image).parents)),
            name_of(message) != "scan",
            topic_path(name).name not in RANGE_TYPES,
        )
        for name, message in first.items()
        if _frame(first, name) not in (world_frame, "odom", "map")
    }
    best = sorted(name for name, rank in ranks.items() if rank == min(ranks.values()))
    if len(best) > 1:
        LOG.warning("no positions: set the depth_topic to one of: %s", ", ".join(best))
    return best[0] if len(best) == 1 else None


def _the_one(path: Path, setting: str, wanted: str, names: list[str], likely: list[str]) -> str:
    chosen = (
        [name for name in names if name.lstrip("/") == wanted.lstrip("/")] if wanted else likely
    )
    if len(chosen) != 1:
        problem = f"has nothing usable on {wanted}" if wanted else "has several image topics"
        raise InputError(f"{path} {problem}; set the {setting} to one of: {', '.join(names)}")
    return chosen[0]


def _first_messages(storage: Storage, topics: list[str]) -> dict[str, Any]:
    """However late a topic begins."""
    first: dict[str, Any] = {}
    for record in storage.records(topics) if topics else ():
        if record.topic not in first:
            with contextlib.suppress(InputError):
                first[record.topic] = storage.message(record)
        if len(first) == len(set(topics)):
            break
    return first


def _is_depth(name: str, message: Any) -> bool:
    """By its encoding, since an OAK calls its depth `stereo`, and a depth camera has colour too."""
    encoding = (getattr(message, "encoding", "") or getattr(message, "format", "")).lower()
    if "compresseddepth" in encoding or encoding.startswith(("16uc1", "32fc1")):
        return not (NO_VIEW.search(name) or INFRARED.search(name))
    # These may hold anything.
    is_open = encoding.startswith(("mono16", "png")) or not encoding
    return is_open and bool(DEPTH_NAME.search(name))


def _frame(first: dict[str, Any], topic: str) -> str | None:
    return first[topic].header.frame_id.lstrip("/") if topic in first else None


def _beside(image: str, infos: list[str]) -> str | None:
    """In the image's namespace, or one beside it, as RealSense's own recorder has it."""
    namespace = os.path.dirname(TRANSPORT.sub("", image))  # noqa: PTH120
    places = namespace, f"{os.path.dirname(namespace)}/info"  # noqa: PTH120
    return next((name for name in infos if os.path.dirname(name) in places), None)  # noqa: PTH120


def _has_lens_of(first: dict[str, Any], own: str | None, other: str | None) -> bool:
    """Registered depth has the image's field of view."""
    if own not in first or other not in first:
        return True
    size = first[other].width, first[other].height
    try:
        lenses = [Camera.from_info(first[name], size).matrix for name in (own, other)]
    except (InputError, ZeroDivisionError):
        return False
    return bool(np.allclose(lenses[0], lenses[1], atol=0.03 * size[0]))
