"""A bag of ROS 1 or 2 as footage, with its ranges, calibration and poses. It needs no ROS."""

from __future__ import annotations

import itertools
import logging
from collections import deque
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import DEFAULT_RATE, Footage, RecordedFrame
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.sources.bag_storage import Record, Storage
from movdet_ros.sources.bag_tf import is_static
from movdet_ros.sources.bag_topics import Chosen, choose_topics
from movdet_ros.sources.decoding import ImageDecoder
from movdet_ros.sources.range_messages import RANGE_TYPES
from movdet_ros.sources.sensor_inputs import KEPT_DEPTHS, SensorInputs
from movdet_ros.sources.settings import SourceSettings

LOG = logging.getLogger(__name__)
# How many later images may come before an image stops waiting for its depth and its pose.
MOST_WAITING = KEPT_DEPTHS // 2


def open_bag(path: Path, files: list[Path], settings: SourceSettings) -> Footage:
    storage = Storage(files)
    topics = choose_topics(path, storage, settings)
    count = sum(count for (topic, _), count in storage.topics.items() if topic == topics.image)
    gaps = np.diff(
        [record.received_ns for record in itertools.islice(storage.records([topics.image]), 30)]
    )
    rate = NANOSECONDS / gaps.mean() if len(gaps) and gaps.mean() > 1e6 else DEFAULT_RATE

    def shots() -> Generator[RecordedFrame, None, None]:
        decoder, inputs, used, cause, has_warned = ImageDecoder(), SensorInputs(), 0, "", False
        number = 0
        for number, (message, received_ns) in enumerate(
            _images(storage, topics, inputs, settings.world_frame), 1
        ):
            try:
                if message is None:
                    raise InputError("the message is damaged")
                image = decoder.decode(message)
            except InputError as error:
                cause = cause or f"frame {number}: {error}"
                continue
            size = image.shape[1], image.shape[0]
            found = inputs.readings(message.header, size, settings)
            if found.problem and not has_warned:
                LOG.warning("frame %d: %s", number, found.problem)
                has_warned = True
            used += 1
            yield RecordedFrame(
                number,
                image,
                stamp_of(message.header) or received_ns,
                message.header.frame_id,
                found.depth,
                found.camera,
                found.pose,
                found.points,
            )
        if not used:
            raise InputError(
                f"no frame of {topics.image} in {path} is usable ({cause or 'it is cut short'})"
            )
        if used < number:
            LOG.warning("dropped %d of %d frames, first %s", number - used, number, cause)
        if storage.is_cut:
            footage.note_cut(path, used)

    kinds = [name for name, kind in RANGE_TYPES.items() if (topics.sweeps, kind) in storage.topics]
    footage = Footage(
        shots,
        float(rate),
        count,
        has_clock=True,
        has_depth=bool(topics.depth),
        sweeps="".join(kinds[:1]),
    )
    return footage


def _images(
    storage: Storage, topics: Chosen, inputs: SensorInputs, world_frame: str
) -> Iterator[tuple[Any, int]]:
    """Each image and its time of arrival, once `inputs` holds what goes with it."""
    waiting: deque[tuple[Any, int, int]] = deque()  # Each with `range_count` at its arrival.
    range_topic, range_count = topics.depth or topics.sweeps, 0
    inputs.sweeps = deque(maxlen=KEPT_DEPTHS)  # Images wait longer here than in a node.
    ranges = inputs.depths if topics.depth else inputs.sweeps

    def is_ready(message: Any, ranges_before: int) -> bool:
        # A sensor that is faster than the camera would push out the image's own range.
        is_crowded = range_count - ranges_before >= KEPT_DEPTHS - 2
        if message is None or len(waiting) > MOST_WAITING or is_crowded:
            return True
        if range_topic:
            has_tf = bool(inputs.transforms) or not topics.transforms
            return has_tf and inputs.is_complete(message.header, world_frame)
        return inputs.info is not None or not topics.info

    wanted = [
        topic for topic in (topics.image, topics.info, range_topic, *topics.transforms) if topic
    ]
    for record in storage.records(wanted):
        message = _read(storage, record)
        if record.topic == topics.image:
            waiting.append((message, record.received_ns, range_count))
        elif message is None:
            continue
        elif record.topic == topics.info:
            inputs.info = message
        elif record.topic == range_topic:
            ranges.append(message)
            range_count += 1
        else:
            inputs.transforms.add(message, is_static=is_static(record.topic))
        while waiting and is_ready(waiting[0][0], waiting[0][2]):
            yield waiting.popleft()[:2]
    yield from (entry[:2] for entry in waiting)


def _read(storage: Storage, record: Record) -> Any:
    try:
        return storage.message(record)
    except InputError:
        return None
