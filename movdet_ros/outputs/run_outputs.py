"""The files of one `movdet run`. They are written aside, and put in place when the run is over."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.reports import PipelineResult
from movdet_ros.outputs.drawing import Mark, Painter
from movdet_ros.outputs.files import free_name
from movdet_ros.outputs.mask_files import MASKS, write_mask
from movdet_ros.outputs.mot_format import mot_lines
from movdet_ros.outputs.review_page import ReviewPage
from movdet_ros.outputs.track_table import TrackTable
from movdet_ros.outputs.video_writer import VideoWriter

TRACKS, TABLE, VIDEO, PAGE, BAG = "tracks.txt", "tracks.csv", "overlay.mp4", "report.html", "bag"
FILES = TRACKS, TABLE, VIDEO, PAGE


class RunOutputs:
    """Until `finish`, nothing in `out` changes; `close` removes whatever was not put in place."""

    def __init__(
        self,
        out: Path,
        painter: Painter,
        rate: float,
        world_frame: str,
        bag_prediction: float | None,
        with_masks: bool = False,
    ) -> None:
        """A bag is written if `bag_prediction` gives the seconds that its obstacles sweep."""
        out.mkdir(parents=True, exist_ok=True)
        self._out, self._painter, self._with_masks = out, painter, with_masks
        self._folder = tempfile.TemporaryDirectory(dir=out, prefix=".partial-")
        self._scratch = scratch = Path(self._folder.name)
        self._page = ReviewPage(scratch)
        self._open = stack = ExitStack()
        self._lines = stack.enter_context((scratch / TRACKS).open("w"))
        table = stack.enter_context((scratch / TABLE).open("w", encoding="utf-8", newline=""))
        self._table = TrackTable(table, world_frame)
        self._video = stack.enter_context(closing(VideoWriter(scratch / VIDEO, rate)))
        self._bag = None
        if bag_prediction is not None:
            from movdet_ros.outputs.bag_writer import result_bag

            self._bag = stack.enter_context(result_bag(scratch / BAG, world_frame, bag_prediction))

    def add(self, shot: RecordedFrame, result: PipelineResult) -> None:
        self._lines.write(mot_lines(shot.number, result.tracks))
        self._table.add(shot, result)
        picture = self._painter.paint(shot.image, shot.seconds, list(map(Mark.of, result.tracks)))
        self._page.add(shot, result, self._video.add(picture, shot.seconds))
        if self._bag:
            self._bag.add(shot, result)
        if self._with_masks:
            write_mask(self._scratch / MASKS, shot.number, result.mask)

    def finish(
        self, source: str, note: str, settings: Mapping[str, Mapping[str, object]]
    ) -> list[Path]:
        """A `note` says why the run is partial. Such a run takes names that are not in use."""
        self._open.close()
        suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        for suffix in suffixes:
            goals = {name: (self._out / name).with_stem(Path(name).stem + suffix) for name in FILES}
            if not (note and any(map(Path.exists, goals.values()))):
                break
        self._page.write(
            self._scratch / PAGE,
            source=source,
            video=goals[VIDEO].name,
            note=note,
            settings=settings,
        )
        folders = [name for name in (BAG, MASKS) if (self._scratch / name).exists()]
        goals |= {name: free_name(self._out / name) for name in folders}
        return [(self._scratch / name).replace(goal) for name, goal in goals.items()]

    def close(self) -> None:
        with self._folder, closing(self._page):
            self._open.close()
