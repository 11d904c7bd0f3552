"""Reads the images of a rosbag2 bag, MCAP or SQLite, without ROS."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from movdet_ros.core.errors import InputError
from movdet_ros.media.decoding import IMAGE_TYPES, ImageDecoder
from movdet_ros.media.footage import NANOSECONDS, Footage, Shot

LOG = logging.getLogger(__name__)


def open_bag(path: Path, topic: str = "") -> Footage:
    with _reading(path) as reader:
        counts = {n: t.msgcount for n, t in reader.topics.items() if t.msgtype in IMAGE_TYPES}
        seconds = reader.duration / NANOSECONDS
    topic = _choose_topic(path, counts, topic)
    rate = (counts[topic] - 1) / seconds if counts[topic] > 1 and seconds > 0.001 else 30.0

    def shots() -> Generator[Shot, None, None]:
        decoder, dropped, cause = ImageDecoder(), 0, ""
        for number, (message, received_ns) in enumerate(_messages(path, topic), 1):
            try:
                image = decoder.decode(message)
            except InputError as error:
                dropped, cause = dropped + 1, cause or f"frame {number}: {error}"
                continue
            stamp = message.header.stamp
            stamp_ns = stamp.sec * NANOSECONDS + stamp.nanosec
            yield Shot(number, image, stamp_ns or received_ns, message.header.frame_id)
        if dropped == counts[topic]:
            raise InputError(f"no frame of {topic} in {path} is usable ({cause})")
        if dropped:
            LOG.warning("dropped %d of %d frames, first %s", dropped, counts[topic], cause)

    return Footage(shots, rate, counts[topic], has_clock=True)


def _choose_topic(path: Path, counts: dict[str, int], wanted: str) -> str:
    names = sorted(name for name, count in counts.items() if count)
    if not names:
        raise InputError(f"{path} holds no Image or CompressedImage messages")
    chosen = [name for name in names if not wanted or name.lstrip("/") == wanted.lstrip("/")]
    if len(chosen) != 1:
        problem = f"has no images on {wanted}" if wanted else "has several image topics"
        raise InputError(f"{path} {problem}; set the topic to one of: {', '.join(names)}")
    return chosen[0]


def _messages(path: Path, topic: str) -> Iterator[tuple[Any, int]]:
    types = get_typestore(Stores.ROS2_JAZZY)
    with _reading(path) as reader:
        connections = [c for c in reader.connections if c.topic == topic]
        for connection, received_ns, data in reader.messages(connections):
            yield types.deserialize_cdr(data, connection.msgtype), received_ns


@contextmanager
def _reading(path: Path) -> Iterator[Reader]:
    try:
        with Reader(path) as reader:
            yield reader
    except Exception as error:  # Damage surfaces as an error of any storage or codec library.
        raise InputError(f"{path} is not a readable bag: {error}") from None
