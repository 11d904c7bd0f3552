from contextlib import closing

import numpy as np
import pytest
from footage import frame_with, ground, noisy, read_video, walk

from movdet_ros import TrackState
from movdet_ros.core.reports import PipelineResult, TrackReport
from movdet_ros.core.zones import ZoneSettings
from movdet_ros.outputs.drawing import LINE_COLOUR, ZONE_COLOUR, Painter
from movdet_ros.outputs.overlay_file import OverlayChoice, OverlayFile
from movdet_ros.sources.factory import open_source

TIMES = [index / 10 + (index > 20) for index in range(40)]


def write(path, choice, is_hurried=False):
    with closing(OverlayFile(path, Painter(), 10, choice)) as overlay:
        for index, seconds in enumerate(TIMES):
            track = TrackReport(1, walk(index), TrackState.TRACKING, 1, 1)
            image = noisy(frame_with(track.box), 5, index)
            overlay.add(image, PipelineResult([], [track], []), seconds)
        facts = overlay.finish(5, lambda: is_hurried)
    return facts, path.stat().st_size


def test_a_video_over_its_limit_is_made_smaller_and_keeps_its_times(tmp_path):
    facts, size = write(tmp_path / "a.mp4", OverlayChoice())
    limited = OverlayChoice(most_bytes=size // 3)
    smaller = write(tmp_path / "b.mp4", limited)
    assert smaller[0] == facts and size / 9 < smaller[1] <= size / 3
    shots = open_source(str(tmp_path / "b.mp4")).shots()
    assert [shot.seconds - 1 for shot in shots] == pytest.approx(TIMES)
    assert write(tmp_path / "c.mp4", limited._replace(crf=18))[1] > size
    assert write(tmp_path / "d.mp4", limited, is_hurried=True)[1] == size
    assert len(read_video(tmp_path / "d.mp4")) == len(TIMES)


def test_zones_and_lines_are_drawn_in_their_places():
    zones = ZoneSettings("Tür: 0.1 0.5, 0.4 0.5, 0.4 0.9", "gate: 0.75 0.2, 0.75 0.9")
    picture = Painter(zones=zones).paint(ground(), 0, [], {"gate": {"left": 1, "right": 0}})
    for (x, y), colour in (((80, 120), ZONE_COLOUR), ((239, 120), LINE_COLOUR)):
        assert np.abs(picture[y, x].astype(int) - colour).max() < 50
    assert tuple(picture[0, 30]) == LINE_COLOUR and (picture[140, 110] == ground()[140, 110]).all()
