import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from movdet_ros.core.boxes import Box, checked_box, overlaps, shares_inside
from movdet_ros.core.errors import InputError

boxes = st.builds(Box, *[st.floats(-200, 200)] * 2, *[st.floats(0.5, 300)] * 2)


def test_known_overlap():
    assert Box(0, 0, 10, 10).iou(Box(5, 0, 10, 10)) == pytest.approx(1 / 3)
    assert Box(10, 20, 30, 40).centre == (25, 40)


@given(boxes, boxes)
def test_overlap_is_symmetric_bounded_and_the_same_in_bulk(a, b):
    assert 0 <= a.iou(b) <= 1 + 1e-9
    assert a.iou(b) == pytest.approx(b.iou(a)) == pytest.approx(overlaps([a], [b])[0, 0], abs=1e-9)


@given(boxes, boxes, st.floats(0.1, 10), st.floats(0.1, 10))
def test_overlap_survives_resizing(a, b, sx, sy):
    assert a.rescaled(sx, sy).iou(b.rescaled(sx, sy)) == pytest.approx(a.iou(b), abs=1e-9)


@given(boxes, boxes)
def test_clipping_stays_inside_and_shares_agree(a, b):
    clipped = a.clipped(100, 80)
    assert clipped.area == 0 or clipped.inside(Box(0, 0, 100, 80)) == pytest.approx(1)
    assert shares_inside([a], [b]) == pytest.approx(a.inside(b), abs=1e-6)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((5, 5, 0, 10), "at least 1 px"),
        ((5, 5, math.nan, 10), "finite"),
        ((500, 5, 10, 10), "outside"),
        ((0, 0, 1e9, 10), "larger"),
        ((1, 2, 3), "four numbers"),
    ],
)
def test_a_bad_box_is_named(box, cause):
    with pytest.raises(InputError, match=cause):
        checked_box(box, 320, 240)
