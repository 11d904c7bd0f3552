from itertools import pairwise

import numpy as np
import pytest
from footage import walk_frames

from movdet_ros import Box, Pipeline, TrackState
from movdet_ros.core.reports import PipelineResult, TrackReport
from movdet_ros.core.zones import ZoneSettings
from movdet_ros.sources.factory import open_source
from movdet_ros.tracking.zones import ZoneCounter

SETTINGS = ZoneSettings(zones="east: 0.5 0, 1 0, 1 1, 0.5 1", lines="gate: 0.5 0.25, 0.5 0.75")
JITTER = [(200 + 5 * (-1) ** step, 200) for step in range(60)]


def walk(*corners):
    pairs = pairwise(corners)
    return [tuple(foot) for a, b in pairs for foot in np.linspace(a, b, 30)]


def follow(feet, settings=SETTINGS, counter=None):
    """The results for one track in a 400x400 frame. A foot of None is a frame where it is lost."""
    counter, results = counter or ZoneCounter(), []
    for index, foot in enumerate(feet):
        box = Box(foot[0] - 15, foot[1] - 80, 30, 80) if foot else Box(300, 100, 30, 80)
        track = TrackReport(1, box, TrackState.TRACKING if foot else TrackState.LOST, 1, 1)
        result = PipelineResult([], [track] * bool(foot), [track] * (not foot))
        results.append(counter.count(result, settings, (400, 400), index / 30))
    return results


@pytest.mark.parametrize(
    ("feet", "left", "right", "entered"),
    [
        (walk((100, 200), (300, 200)), 0, 1, 1),
        (walk((100, 200), (300, 200), (100, 200), (300, 200)), 1, 2, 2),
        (walk((100, 200), (195, 200)) + JITTER + walk((205, 200), (300, 200)), 0, 1, 1),
        (walk((100, 200), (195, 200)) + JITTER + walk((195, 200), (100, 200)), 0, 0, 1),
        (walk((100, 350), (300, 350)), 0, 0, 1),  # Its head crosses, but its foot goes round.
        (walk((100, 350), (300, 350), (300, 200), (100, 200)), 1, 0, 1),
        ([(100, 200), (300, 200)], 0, 1, 1),
        ([(100, 200)] + ([(204, 200)] * 40 + [(196, 200)] * 40) * 3 + [(300, 200)], 0, 1, 1),
        ([(100, 200)] + [(204, 200)] * 40 + [(100, 200)], 1, 1, 1),
        ([(100, 200), None, None, (110, 200)], 0, 0, 0),
        ([(300, 200), None, None, (310, 200), None, (100, 200)], 1, 0, 1),
    ],
)
def test_counts(feet, left, right, entered):
    counts = follow(feet)[-1].counts
    assert counts["gate"] == {"left": left, "right": right} and counts["east"]["entered"] == entered


@pytest.mark.parametrize(
    ("line", "ways"),
    [
        ("0.5 0, 0.6 1", ["right", "left"]),
        ("0.6 1, 0.5 0", ["right", "left"]),
        ("0 0.6, 1 0.4", ["down", "up"]),
        ("1 0.4, 0 0.6", ["down", "up"]),
    ],
)
def test_directions_are_the_pictures_whichever_end_comes_first(line, ways):
    results = follow(walk((100, 100), (300, 300), (100, 100)), ZoneSettings(lines=f"a: {line}"))
    assert [crossing.direction for result in results for crossing in result.crossings] == ways


def test_a_crossing_has_the_time_at_which_the_foot_passed():
    results = follow([(180.5 + step, 200) for step in range(60)])
    ((index, crossing),) = [(i, c) for i, r in enumerate(results) for c in r.crossings]
    assert index > 25 and index / 30 - crossing.seconds_ago == pytest.approx(20 / 30)


def test_a_track_that_ends_just_past_a_line_has_crossed_it():
    follow(walk((100, 200), (203, 200)), counter=(counter := ZoneCounter()))
    result = counter.count(PipelineResult([], [], []), SETTINGS, (400, 400), 1.0)
    assert [c[:3] for c in result.crossings] == [(1, "gate", "right")]


def test_membership_is_prompt_steady_and_reaches_the_frames_edge():
    results = follow([(150, 400), (201, 400), *JITTER, *[(197, 200)] * 30, (201, 200), (150, 200)])
    inside = [bool(result.tracks[0].zones) for result in results]
    assert not inside[0] and all(inside[1:62]) and inside[-3:] == [False, True, False]
    assert results[-2].counts["east"] == {"entered": 1, "inside": 1}


def test_a_shape_keeps_its_count_while_others_change():
    follow(walk((100, 200), (300, 200)), counter=(counter := ZoneCounter()))
    changed = SETTINGS.changed({"lines.new": "0.6 0, 0.6 1", "zones": ""})
    assert follow([(300, 200)], changed, counter)[-1].counts == {
        "gate": {"left": 0, "right": 1},
        "new": {"left": 0, "right": 0},
    }


def test_the_pipeline_counts_until_it_is_reset():
    pipeline = Pipeline(tracker={"lines": "gate: 0.3 0, 0.3 1", "zones.all": "0 0 1 0 1 1 0 1"})
    for index, frame in enumerate(walk_frames(25)):
        result = pipeline.process(frame, index / 30)
    assert result.tracks[0].zones == ("all",) and result.counts["gate"] == {"left": 0, "right": 1}
    pipeline.reset()
    assert pipeline.process(frame, 1.0).counts["gate"] == {"left": 0, "right": 0}


def test_three_lines_on_pets_count_within_5_percent_of_the_annotation(data):
    folder, shares = data / "multi/PETS09-S2L1", (0.3, 0.5, 0.7)
    pipeline = Pipeline(tracker={"lines": {str(x): (x, 0, x, 1) for x in shares}})
    for shot in open_source(str(folder / "video.mp4")).shots():
        counts = pipeline.process(shot.image, shot.seconds).counts
    rows = np.loadtxt(folder / "gt.txt", delimiter=",")
    rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    feet = (rows[:, 2] - 1 + rows[:, 4] / 2) / shot.image.shape[1]
    for x in shares:
        annotated = np.sum(np.diff(feet > x) & (np.diff(rows[:, 1]) == 0))
        assert sum(counts[str(x)].values()) == pytest.approx(annotated, rel=0.05)
