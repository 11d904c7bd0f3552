import numpy as np
from footage import ground

from movdet_ros import Box, Detection
from movdet_ros.core.frame import Frame
from movdet_ros.networks.embedding import embed
from movdet_ros.tracking.association import are_covered, associate, views_of
from movdet_ros.tracking.duplicates import Duplicates
from movdet_ros.tracking.life_cycle import Phase
from movdet_ros.tracking.measurement import Measurement, Source
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.track import Track

NOW = BufferedFrame(Frame(ground()), 0.0, 0.0, np.eye(3), True, False)
RED, BLUE = np.eye(2, dtype=np.float32)
HERE = Box(100, 100, 30, 60)


def measured(box, log_odds=1.0):
    return Measurement(Detection(box, 0.6), 0.05, Source.CANDIDATE, log_odds)


def track(box, view=RED, phase=Phase.TRACKING):
    made = Track([NOW], measured(box), view)
    made.phase = phase
    return made


def paired(tracks, found, views):
    pairs = associate(tracks, found, np.array(views), NOW)
    return [pairs.get(each) for each in tracks]


def test_appearance_decides_where_place_cannot():
    tracks = [track(HERE, RED), track(HERE.shifted(4, 0), BLUE)]
    found = [measured(HERE.shifted(1, 0)), measured(HERE.shifted(3, 0))]
    assert paired(tracks, found, [BLUE, RED]) == [1, 0]


def test_a_lone_tracks_box_is_embedded_now_and_then_and_a_contested_one_always():
    (real,) = embed(NOW.frame, [HERE])
    lone = track(HERE, -real)
    assert np.array_equal(views_of([lone], [HERE], NOW), [real])
    assert np.array_equal(views_of([lone], [HERE], NOW), [-real])
    assert np.array_equal(views_of([lone, track(HERE.shifted(15, 0))], [HERE], NOW), [real])


def test_a_far_box_is_a_newcomer_however_alike():
    assert paired([track(HERE)], [measured(HERE.shifted(120, 0))], [RED]) == [None]


def test_a_lost_track_takes_only_a_strong_box_that_looks_like_it():
    for log_odds, view, wanted in ((1, RED, 0), (1, BLUE, None), (-1, RED, None)):
        assert paired([track(HERE, phase=Phase.LOST)], [measured(HERE, log_odds)], [view]) == [
            wanted
        ]


def test_confirmed_tracks_choose_before_tentative_ones():
    tracks = [track(HERE, phase=Phase.TENTATIVE), track(HERE.shifted(4, 0))]
    assert paired(tracks, [measured(HERE)], [RED]) == [None, 0]


def test_the_one_that_reaches_lower_is_in_front():
    assert are_covered([track(HERE), track(HERE.shifted(5, 15))]) == [True, False]


def test_the_younger_of_two_tracks_that_long_share_one_mover_is_a_duplicate():
    def after(seconds, view, detected):
        tracks, duplicates = [track(HERE), track(HERE.shifted(2, 0), view)], Duplicates()
        tracks[0].id, tracks[1].id = 1, 2
        for step in range(round(10 * seconds)):
            found = duplicates.found(tracks, [tracks[n] for n in detected(step)], 0.1)
        return [each in found for each in tracks]

    assert after(2, RED, lambda step: [step % 2]) == [False, True]
    assert after(1, RED, lambda step: [step % 2]) == [False, False]
    assert after(2, BLUE, lambda step: [step % 2]) == [False, False]
    assert after(2, RED, lambda _: [0, 1]) == [False, False]
