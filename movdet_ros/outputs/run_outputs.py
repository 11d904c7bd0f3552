"""The files of one source's run. They are written aside, and put in place when the run is over."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from movdet_ros.core.errors import OutputError
from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.core.reports import PipelineResult
from movdet_ros.core.settings import Settings
from movdet_ros.core.zones import INSIDE
from movdet_ros.outputs.drawing import Painter
from movdet_ros.outputs.files import free_name, remove_abandoned, scratch_in
from movdet_ros.outputs.mask_files import MASKS, write_mask
from movdet_ros.outputs.mot_format import mot_lines
from movdet_ros.outputs.mover_table import write_mover_table
from movdet_ros.outputs.movers import Movers
from movdet_ros.outputs.overlay_file import OverlayChoice, OverlayFile
from movdet_ros.outputs.review_page import listed_settings, write_review_page
from movdet_ros.outputs.run_record import RECORD, RunRecord
from movdet_ros.outputs.series import Way
from movdet_ros.outputs.summary import summary_text
from movdet_ros.outputs.track_table import TrackTable

TRACKS, TABLE, MOVERS = "tracks.txt", "tracks.csv", "movers.csv"
VIDEO, PAGE, BAG = "overlay.mp4", "report.html", "bag"
FILES = TRACKS, TABLE, MOVERS, VIDEO, PAGE, RECORD
ROBOT_PLACES = 4000


class Wanted(NamedTuple):
    """A bag is written if `bag_prediction` gives the seconds that its obstacles sweep."""

    world_frame: str
    overlay: OverlayChoice = OverlayChoice()
    bag_prediction: float | None = None
    masks: bool = False


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename2})" if error.filename2 else ""
        raise OutputError(f"cannot write the results{where}: {error.strerror}") from None


class RunOutputs:
    """Until `finish`, nothing in `out` changes; `close` removes whatever was not put in place."""

    def __init__(
        self, out: Path, record: RunRecord, footage: Footage, painter: Painter, wanted: Wanted
    ) -> None:
        self._out, self._record, self._footage, self._wanted = out, record, footage, wanted
        self._folder = ExitStack()
        self._scratch = scratch = self._folder.enter_context(scratch_in(out))
        self._movers, self._robot = Movers(scratch), Way(ROBOT_PLACES)
        self._checksum = zlib.crc32(record.job_id.encode())
        self._overlay = OverlayFile(scratch / VIDEO, painter, footage.rate, wanted.overlay)
        self._open = stack = ExitStack()
        self._lines = stack.enter_context((scratch / TRACKS).open("w"))
        table = stack.enter_context((scratch / TABLE).open("w", encoding="utf-8", newline=""))
        self._table = TrackTable(table, wanted.world_frame)
        self._bag = None
        if wanted.bag_prediction is not None:
            from movdet_ros.outputs.bag_writer import result_bag

            self._bag = stack.enter_context(
                result_bag(scratch / BAG, wanted.world_frame, wanted.bag_prediction)
            )

    @_writing()
    def add(self, shot: RecordedFrame, result: PipelineResult, seconds: float) -> None:
        """`seconds` is the frame's place in the recording."""
        record, lines = self._record, mot_lines(shot.number, result.tracks)
        if not record.frames:
            record.start, (record.height, record.width) = round(seconds, 3), shot.image.shape[:2]
        record.frames, record.end, record.counts = (
            record.frames + 1,
            round(seconds, 3),
            result.counts,
        )
        self._lines.write(lines)
        self._checksum = zlib.crc32(lines.encode(), self._checksum)
        self._table.add(shot, result, shot.seconds if self._footage.has_clock else seconds)
        self._movers.add(shot, result, seconds)
        self._overlay.add(shot.image, result, seconds)
        if result.pose is not None:
            self._robot.add(record.end, *result.pose[:2, 3])
        if self._bag:
            self._bag.add(shot, result)
        if self._wanted.masks:
            write_mask(self._scratch / MASKS, shot.number, result.mask)

    def summary(self) -> str:
        lives, record = (mover.life for mover in self._movers), self._record
        return summary_text(lives, len(self._movers), record.frames, record.counts)

    @_writing()
    def finish(
        self, settings: Mapping[str, Settings], is_stopped: Callable[[], bool]
    ) -> list[Path]:
        """Completes the record. A partial run takes names that are not in use."""
        record, scratch = self._record, self._scratch
        self._open.close()
        video = self._overlay.finish(self._checksum, is_stopped)
        record.is_stopped = is_stopped()
        self._complete_record(settings)
        suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        for suffix in suffixes:
            goals = {name: (self._out / name).with_stem(Path(name).stem + suffix) for name in FILES}
            if not (record.note and any(map(Path.exists, goals.values()))):
                break
        outdated = None if video else goals.pop(VIDEO)
        folders = [name for name in (BAG, MASKS) if (scratch / name).exists()]
        goals |= {name: free_name(self._out / name) for name in folders}
        # The record goes last, since it says that the rest is there.
        goals[RECORD] = goals.pop(RECORD)
        record.files = {name: goal.name for name, goal in goals.items()}
        write_mover_table(scratch / MOVERS, self._movers, has_clock=self._footage.has_clock)
        frame = self._wanted.world_frame
        write_review_page(scratch / PAGE, record, self._movers, settings, video, self._robot, frame)
        record.write(scratch / RECORD)
        if not record.note:
            remove_abandoned(self._out, TRACKS)
        if outdated:
            outdated.unlink(missing_ok=True)
        return [(scratch / name).replace(goal) for name, goal in goals.items()]

    @_writing()
    def close(self) -> None:
        with self._folder, closing(self._movers), closing(self._overlay):
            self._open.close()

    def _complete_record(self, settings: Mapping[str, Settings]) -> None:
        record = self._record
        speeds: list[float] = []
        ranges: list[float] = []
        for mover in self._movers:
            speeds += (mover.highest("speed") or ())[:1]
            ranges += (mover.nearest or ())[:1]
        record.top_speed, record.nearest_range = (
            max(speeds, default=None),
            min(ranges, default=None),
        )
        record.rate, record.is_cut = self._footage.rate, self._footage.is_cut
        record.tracks = len(self._movers)
        record.settings = {node: listed_settings(own) for node, own in settings.items()}
        record.counts = {
            name: {way: count for way, count in ways.items() if way != INSIDE}
            for name, ways in record.counts.items()
        }
