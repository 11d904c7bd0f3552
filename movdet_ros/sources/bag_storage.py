"""The messages in a bag's storage files: MCAP, SQLite or ROS 1, whole or cut short.

The files are read directly. A bag's metadata.yaml is wrong after `ros2 bag reindex`, and missing
after a power cut.
"""

from __future__ import annotations

import bz2
import contextlib
import io
import sqlite3
import struct
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame
import zstandard
from mcap import records
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from movdet_ros.core.errors import InputError

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LARGEST_MESSAGE = 1 << 29
ROS1_MAGIC = b"#ROSBAG V2.0\n"
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"


class Record(NamedTuple):
    topic: str
    kind: str
    received_ns: int
    data: bytes


Topics = Counter[tuple[str, str]]  # The number of messages, by topic and type.


def _mcap_records(path: Path, topics: Collection[str] | None) -> Iterator[Record]:
    kinds, channels = {0: ""}, {}
    with path.open("rb") as file:
        for item in StreamReader(file, record_size_limit=2 * LARGEST_MESSAGE).records:
            if isinstance(item, records.Schema):
                kinds[item.id] = item.name
            elif isinstance(item, records.Channel):
                channels[item.id] = item.topic, kinds[item.schema_id]
            elif isinstance(item, records.Message) and (
                topics is None or channels[item.channel_id][0] in topics
            ):
                yield Record(*channels[item.channel_id], item.log_time, item.data)


def _mcap_topics(path: Path) -> Topics:
    with path.open("rb") as file:
        summary = make_reader(file).get_summary()
    assert summary and summary.statistics
    counts: Topics = Counter()
    for number, count in summary.statistics.channel_message_counts.items():
        channel = summary.channels[number]
        counts[channel.topic, summary.schemas[channel.schema_id].name] += count
    return counts


@contextlib.contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    # A recorder that was killed leaves its last messages in a log beside the file.
    access = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with contextlib.closing(
        sqlite3.connect(f"{path.resolve().as_uri()}?{access}", uri=True, check_same_thread=False)
    ) as database:
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        yield database


def _sqlite_records(path: Path, topics: Collection[str] | None) -> Iterator[Record]:
    with _database(path) as database:
        known = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        wanted = [number for number, (name, _) in known.items() if topics is None or name in topics]
        query = "SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN "
        query += f"({','.join('?' * len(wanted))}) ORDER BY id"
        for number, received_ns, data in database.execute(query, wanted):
            yield Record(known[number][0], known[number][1], received_ns, data)


def _sqlite_topics(path: Path) -> Topics:
    query = "SELECT name, type, COUNT(*) FROM messages JOIN topics t ON t.id = topic_id GROUP BY 1"
    with _database(path) as database:
        return Counter({(name, kind): count for name, kind, count in database.execute(query)})


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """ROS 1 writes everything as a length, and then so many bytes."""
    while size := file.read(4):
        (count,) = struct.unpack("<I", size)
        if count > 2 * LARGEST_MESSAGE or len(block := file.read(count)) < count:
            raise EOFError
        yield block


def _fields(header: bytes) -> dict[bytes, bytes]:
    return dict(field.partition(b"=")[::2] for field in _blocks(io.BytesIO(header)))


def _ros1_items(file: IO[bytes]) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    blocks = _blocks(file)
    for header, data in zip(blocks, blocks, strict=True):
        fields = _fields(header)
        if fields[b"op"] != ROS1_CHUNK:
            yield fields, data
        elif data:
            unpack: Any = {b"none": bytes, b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}
            yield from _ros1_items(io.BytesIO(unpack[fields[b"compression"]](data)))


def _ros1_records(path: Path, topics: Collection[str] | None) -> Iterator[Record]:
    """In the order of their times by the index, or without one in the order of the file."""
    with contextlib.suppress(rosbag1.ReaderError), contextlib.ExitStack() as stack:
        reader = stack.enter_context(rosbag1.Reader(path))
        connections = [c for c in reader.connections if topics is None or c.topic in topics]
        with contextlib.closing(stack.pop_all()):
            for connection, received_ns, data in (
                reader.messages(connections) if connections else ()
            ):
                yield Record(connection.topic, connection.msgtype, received_ns, data)
        return
    known = {}
    with path.open("rb") as file:
        if file.read(len(ROS1_MAGIC)) != ROS1_MAGIC:
            raise ValueError("it does not begin as a ROS 1 bag does")
        for fields, data in _ros1_items(file):
            if fields[b"op"] == ROS1_CONNECTION:
                known[fields[b"conn"]] = (
                    fields[b"topic"].decode(),
                    _fields(data)[b"type"].decode().replace("/", "/msg/"),
                )
            elif fields[b"op"] == ROS1_MESSAGE and (
                topics is None or known[fields[b"conn"]][0] in topics
            ):
                second, nanosecond = struct.unpack("<II", fields[b"time"])
                yield Record(*known[fields[b"conn"]], second * 10**9 + nanosecond, data)
    raise EOFError


def _ros1_topics(path: Path) -> Topics:
    counts: Topics = Counter()
    with rosbag1.Reader(path) as reader:
        for connection in reader.connections:
            counts[connection.topic, connection.msgtype] += connection.msgcount
    return counts


class Format(NamedTuple):
    """`topics` reads the file's index, and raises if there is none."""

    topics: Callable[[Path], Topics]
    records: Callable[[Path, Collection[str] | None], Iterator[Record]]


FORMATS = {
    ".mcap": Format(_mcap_topics, _mcap_records),
    ".db3": Format(_sqlite_topics, _sqlite_records),
    ".bag": Format(_ros1_topics, _ros1_records),
}


def format_of(path: Path) -> str | None:
    name = path.name.lower().removesuffix(".zstd").removesuffix(".active")
    return next((suffix for suffix in FORMATS if name.endswith(suffix)), None)


@cache
def _types(is_ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    if is_ros1:
        store.register(
            get_types_from_msg(
                "geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"
            )
        )
    return store


class Storage:
    """The files of one recording, in order. `is_cut` is set once one of them ends too early."""

    def __init__(self, files: list[Path]) -> None:
        self.is_cut, self._scratch = False, tempfile.TemporaryDirectory(prefix="movdet-")
        self._files = [(self._unpacked(file), FORMATS[format_of(file) or ""]) for file in files]
        self._is_ros1 = format_of(files[0]) == ".bag"
        self.topics: Topics = Counter()
        for file, kind in self._files:
            try:
                self.topics += kind.topics(file)
            except Exception as error:  # Damage surfaces as an error of any storage library.
                self.topics.update(record[:2] for record in self._records(file, kind, None))
                if not self.topics:
                    raise InputError(
                        f"{files[0]} is not a readable bag: {error or 'it holds no message'}"
                    ) from None

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for file, kind in self._files:
            yield from self._records(file, kind, topics)

    def message(self, record: Record) -> Any:
        types, data = _types(self._is_ros1), record.data
        try:
            if self._is_ros1:
                return types.deserialize_ros1(data, record.kind)
            if data[:4] == ZSTD_MAGIC:
                data = zstandard.ZstdDecompressor().stream_reader(data).read(LARGEST_MESSAGE)  # type: ignore[attr-defined]
            return types.deserialize_cdr(data, record.kind)
        except Exception:  # As above.
            raise InputError(f"a message on {record.topic} is damaged") from None

    def _records(
        self, file: Path, kind: Format, topics: Collection[str] | None
    ) -> Iterator[Record]:
        try:
            yield from kind.records(file, topics)
        except OSError:
            raise
        except Exception:  # As above.
            self.is_cut = True

    def _unpacked(self, file: Path) -> Path:
        if file.suffix.lower() != ".zstd":
            return file
        plain = Path(self._scratch.name) / file.stem
        with file.open("rb") as source, plain.open("wb") as goal:
            try:
                zstandard.ZstdDecompressor().copy_stream(source, goal)
            except zstandard.ZstdError:
                self.is_cut = True
        return plain
