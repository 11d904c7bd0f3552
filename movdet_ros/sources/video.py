"""Reads video files and network streams, as a player would show them."""

from __future__ import annotations

import contextlib
import itertools
import logging
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import av
import cv2
import numpy as np

from movdet_ros.core.errors import InputError
from movdet_ros.core.footage import DEFAULT_RATE, Footage, RecordedFrame, stamp_at
from movdet_ros.core.frame import check_size
from movdet_ros.core.stamps import NANOSECONDS

LOG = logging.getLogger(__name__)
SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
TIMEOUT, RETRY_SECONDS, PATIENCE = 5.0, 0.5, 120.0
# A recording may not name further files, nor a stream local ones.
FILE_OPTIONS = {"protocol_whitelist": "file", "safe": "1"}
STREAM_OPTIONS = {
    "protocol_whitelist": "http,https,tcp,tls,rtp,udp,rtsp,rtsps,crypto",
    "rtsp_transport": "tcp",
}


class Entry(NamedTuple):
    """A key frame from which to decode: the packets and the frames before it, and its time."""

    packets: int = 0
    frames: int = 0
    pts: int | None = None
    origin: float | None = None  # The time of the video's first frame.


BEGINNING = Entry()


def is_url(source: str) -> bool:
    return "://" in source


def public_name(source: str) -> str:
    """A source without what may be secret in it: a URL's user, password, path and query."""
    if not is_url(source):
        return source
    scheme, _, rest = source.partition("://")
    # A password may hold any character, so all up to the last @ goes.
    host = rest.rpartition("@")[2]
    try:
        return f"{scheme}://{urlsplit(f'//{host}').netloc}/..."
    except ValueError:
        return f"{scheme}://..."


def open_video(path: Path, rate: float = 0.0, start: float = 0.0) -> Footage:
    """`rate` replaces the video's own times. It begins at the last key frame up to `start`."""
    with _opened(f"file:{path.resolve()}", f"{path} is not a readable video") as container:
        stream = container.streams.video[0]
        own_rate, duration = _rate(stream), _duration(container)
        count = stream.frames or round((duration or 0) * own_rate)
        entry = _entry_before(container, start) if start and not rate else BEGINNING

    def shots() -> Generator[RecordedFrame, None, None]:
        number, seconds, is_damaged = entry.frames, 0.0, False
        with _opened(f"file:{path.resolve()}", f"{path} is not a readable video") as container:
            for found in _frames(container, entry):
                if found is None:
                    is_damaged = True
                    continue
                number, (image, seconds) = number + 1, found
                stamp = (
                    stamp_at(number, rate) if rate else NANOSECONDS + round(seconds * NANOSECONDS)
                )
                yield RecordedFrame(number, image, stamp)
        if not number:
            raise InputError(f"{path} holds no frame that can be read")
        # The last frame may be shown for long, so a shortfall must be one of frames too.
        if is_damaged or (duration and seconds < duration - 0.3 - 2 / own_rate and number < count):
            footage.note_cut(path, number)

    footage = Footage(shots, rate or own_rate, count)
    return footage


def open_stream(url: str) -> Footage:
    """A camera on the network is asked again when it drops out. A file on a server just ends."""
    name = public_name(url)
    if not url.lower().startswith(SCHEMES):
        raise InputError(f"{name}: a URL must begin with one of {', '.join(SCHEMES)}")
    problem = f"{name} cannot be opened"
    with _opened(url, problem) as container:
        rate, duration = _rate(container.streams.video[0]), _duration(container)
        has_clock = container.format.name != "mpjpeg"

    def shots() -> Generator[RecordedFrame, None, None]:
        numbers, heard, stamp, number = itertools.count(1), time.monotonic(), 0, 0
        while True:
            now = NANOSECONDS if duration else time.time_ns()
            began, seconds = max(now, stamp + round(NANOSECONDS / rate)), 0.0
            try:
                with _opened(url, problem) as container:
                    for image, seconds in filter(None, _frames(container)):
                        stamp = (
                            began + round(seconds * NANOSECONDS) if has_clock else time.time_ns()
                        )
                        number, heard = next(numbers), time.monotonic()
                        yield RecordedFrame(number, image, stamp)
            except InputError:
                if duration or time.monotonic() - heard > PATIENCE:
                    raise
            if duration:
                if seconds < duration - 0.3 - 2 / rate:
                    footage.note_cut(name, number)
                return
            if seconds:
                LOG.warning("%s dropped out; connecting again", name)
            elif time.monotonic() - heard > PATIENCE:
                raise InputError(f"{name} has given no frame for {PATIENCE:.0f} s")
            time.sleep(RETRY_SECONDS)

    footage = Footage(
        shots, rate, round(duration * rate) if duration else None, has_clock=not duration
    )
    return footage


def _opened(location: str, problem: str) -> Any:
    options = FILE_OPTIONS if location.startswith("file:") else STREAM_OPTIONS
    try:
        container = av.open(
            location, options=dict(options), timeout=TIMEOUT, metadata_errors="ignore"
        )
    except av.FFmpegError as error:
        # The error's own text holds the whole URL.
        raise InputError(f"{problem}: {error.strerror}") from None
    stream = container.streams.video[0] if container.streams.video else None
    try:
        if stream is None or not stream.codec_context or not stream.width:
            raise InputError(f"{problem}: it holds no pictures")
        check_size(stream.width, stream.height)
    except InputError:
        container.close()
        raise
    return container


def _rate(stream: Any) -> float:
    rates = (float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate)
    return next((rate for rate in rates if 0 < rate < 1000), DEFAULT_RATE)


def _duration(container: Any) -> float | None:
    stream = container.streams.video[0]
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (
        container.duration / av.time_base
        if container.duration and len(container.streams) == 1
        else None
    )


def _entry_before(container: Any, seconds: float) -> Entry:
    """Counts packets without decoding them, so that frames keep their numbers."""
    stream, entry = container.streams.video[0], BEGINNING
    shown, first = 0, None
    with contextlib.suppress(av.FFmpegError):
        for index, packet in enumerate(container.demux(stream)):
            if not packet.size or packet.is_discard:
                continue
            # A decoder drops what comes before the first key frame, and so spoils the count.
            is_countable = packet.is_keyframe or first is not None
            if packet.pts is None or not is_countable or container.format.name == "avi":
                return entry
            if packet.pts < (first := packet.pts if first is None else first):
                return BEGINNING
            if packet.is_keyframe:
                if (packet.pts - first) * stream.time_base > seconds:
                    break
                entry = Entry(index, shown, packet.pts, float(first * stream.time_base))
            elif entry.pts is not None and packet.pts < entry.pts:
                # It is stored after the key frame, and shown before it.
                entry = entry._replace(frames=entry.frames + 1)
            shown += 1
    return entry if entry.frames else BEGINNING


def _frames(
    container: Any, entry: Entry = BEGINNING
) -> Generator[tuple[np.ndarray, float] | None, None, None]:
    """Each picture with its seconds from the first, and None where data was damaged."""
    stream, start, seconds = container.streams.video[0], entry.origin, None
    period = 1 / _rate(stream)
    packets = itertools.islice(container.demux(stream), entry.packets, None)
    while True:
        try:
            packet = next(packets)
        except StopIteration:
            return
        except av.FFmpegError:
            yield None
            return
        if None not in (entry.pts, packet.pts) and packet.pts < entry.pts and seconds is None:
            continue
        try:
            frames = [None] if packet.is_corrupt else packet.decode()
        except av.FFmpegError:
            frames = [None]
        for frame in frames:
            if frame is None:
                yield None
                continue
            if start is None and frame.time is not None:
                # The first frame over RTSP has no time, and has been counted as 0.
                start = frame.time - (0 if seconds is None else seconds + period)
            given = None if frame.time is None else frame.time - start
            # Some containers give no times, or give them in the order of decoding.
            is_usable = given is not None and container.format.name != "avi"
            seconds = (
                given
                if is_usable
                else 0.0
                if seconds is None
                else max(seconds + period, (given or 0) - 2 * period)
            )
            yield _as_shown(frame, stream.sample_aspect_ratio), float(seconds or 0)


def _as_shown(frame: Any, pixel_shape: Any) -> np.ndarray:
    check_size(frame.width, frame.height)
    image = frame.to_ndarray(format="bgr24")
    if pixel_shape and 0.01 < abs(pixel_shape - 1) < 3:
        image = cv2.resize(image, (round(frame.width * pixel_shape), frame.height))
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
