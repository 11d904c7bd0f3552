import numpy as np

from movdet_ros import Box
from movdet_ros.tracking.association import Expectation, associate
from movdet_ros.tracking.kalman import Estimate

RED, BLUE = np.eye(2)
HERE = Box(100, 100, 20, 50)


def expecting(box, colours=RED, rank=0, least=0.0, error=0.06):
    return Expectation((Estimate.at(box, error),) * 2, colours, rank, least)


def pairs(expected, boxes, colours):
    found, _ = associate(expected, boxes, np.array(colours), (320, 240))
    return {row: pairing.detection for row, pairing in found.items()}


def test_place_decides_and_a_far_box_is_a_newcomer():
    assert pairs([expecting(HERE)], [HERE.shifted(90, 0), HERE.shifted(3, 0)], [RED, RED]) == {0: 1}
    assert pairs([expecting(HERE)], [HERE.shifted(90, 0)], [RED]) == {}


def test_colours_decide_where_places_are_vague():
    expected = [expecting(HERE, RED, error=0.4), expecting(HERE.shifted(8, 0), BLUE, error=0.4)]
    assert pairs(expected, [HERE, HERE.shifted(8, 0)], [BLUE, RED]) == {0: 1, 1: 0}


def test_a_lost_track_chooses_last_and_needs_its_own_colours():
    lost = expecting(HERE, rank=1, least=0.8)
    assert pairs([lost, expecting(HERE.shifted(4, 0))], [HERE], [RED]) == {1: 0}
    assert pairs([lost], [HERE], [BLUE]) == {}


def test_a_piece_of_a_detected_track_is_no_newcomer():
    followed, piece = expecting(HERE), Box(102, 130, 10, 15)
    boxes = [HERE, piece, HERE.shifted(90, 0)]
    assert associate([followed], boxes, np.array([RED] * 3), (320, 240))[1] == [2]
