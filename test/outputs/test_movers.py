import csv
from contextlib import closing

import numpy as np
from footage import ground

from movdet_ros import Box, TrackState
from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.reports import PipelineResult, Place, TrackReport
from movdet_ros.core.zones import Crossing
from movdet_ros.outputs.mover_table import write_mover_table
from movdet_ros.outputs.movers import Movers
from movdet_ros.outputs.series import Series, Way


def test_thinning_keeps_every_lone_dip_and_peak_and_both_ends():
    series, way = Series(), Way()
    odd = {1: 0.2, 5_003: 0.0, 40_001: 9.0, 77_777: 0.1}
    for step in range(100_000):
        series.add(step, odd.get(step, 1.0))
        way.add(step, step, 0)
    kept = dict(series.samples())
    assert len(kept) <= 122 and odd.items() <= kept.items() and {0, 99_999} <= kept.keys()
    assert series.lowest == (0.0, 5_003) and series.highest == (9.0, 40_001)
    assert len(way.samples()) <= 101 and way.samples()[-1] == (99_999, 99_999, 0)


def test_a_row_tells_only_of_the_frames_in_which_the_track_was_followed(tmp_path):
    def seen(speed, distance, state=TrackState.TRACKING, **more):
        place = Place(np.array([0, 0, 1.0]), np.array([0, 0, distance]))
        motion = {"position": place.surface + 0.2, "velocity": np.array([speed, 0, 0])}
        return TrackReport(7, Box(9, 9, 20, 20), state, 1, 1, place=place, **motion, **more)

    lost = seen(9, 0.1, TrackState.LOST)
    # It is not reported at 3 s, as when another track has taken its place, and then comes back.
    story = [seen(1, 5), lost, seen(2, 4, class_id="dog"), None, seen(1, 3, zones=("a", "b")), lost]
    with closing(Movers(tmp_path)) as movers:
        for seconds, track in enumerate([*story, None]):
            crossings = [Crossing(7, "gate", "up", 2.5)] * (seconds == 6)
            result = PipelineResult([], [track] * bool(track), [], crossings=crossings)
            movers.add(
                RecordedFrame(seconds + 1, ground(), (100 + seconds) * 10**9), result, seconds
            )
        write_mover_table(tmp_path / "movers.csv", movers, has_clock=True)
    (row,) = csv.DictReader((tmp_path / "movers.csv").read_text().splitlines())
    assert list(row.values()) == [
        *("7", "dog", "0.000", "4.000", "4.000", "1.000", "1", "5", "100.000000"),
        *("2.000", "0.000", "3.000", "a;b", "gate up", "3.500"),
    ]
