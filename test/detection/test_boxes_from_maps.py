import numpy as np
import pytest

from movdet_ros.detection.boxes_from_maps import propose


def proposals(*movers, last_quality=0.81):
    """Each is (left, top, right, bottom) in cells, and its flow."""
    mask, reach, flow = np.zeros((30, 40), "f4"), np.ones((4, 30, 40), "f4"), np.zeros((30, 40, 2))
    y, x = np.mgrid[:30, :40] + 0.5
    for (left, top, right, bottom), own in movers:
        cells = np.s_[top:bottom, left:right]
        mask[cells], flow[cells] = 0.9, own
        reach[:, top:bottom, left:right] = [
            d[cells] for d in (x - left, y - top, right - x, bottom - y)
        ]
    quality = np.full_like(mask, 0.81)
    quality[cells] = last_quality
    return propose(mask, reach, quality, flow)


def test_cells_vote_for_their_movers_box():
    (found,) = proposals(((5, 4, 15, 20), (2, 0)))
    assert found.box == pytest.approx((20, 16, 40, 64)) and found.flow == pytest.approx([2, 0])
    assert found.score == pytest.approx(0.9**3, abs=0.01)


def test_a_doubtful_box_on_a_large_movers_silhouette_is_a_part_of_it():
    body, limb = ((2, 2, 18, 25), (2, 0)), ((18, 10, 30, 13), (0, 5))
    (found,) = proposals(body, limb, last_quality=0.2)
    assert found.box == pytest.approx((8, 8, 110, 92))


def test_neighbours_that_touch_keep_their_own_boxes():
    found = proposals(((2, 2, 14, 25), (2, 0)), ((14, 2, 26, 25), (2, 0)))
    assert [each.box.w for each in found] == pytest.approx([48, 48])


def test_a_doubtful_box_apart_from_a_mover_stays():
    assert (
        len(proposals(((2, 2, 18, 25), (2, 0)), ((20, 9, 30, 13), (2, 0)), last_quality=0.2)) == 2
    )
