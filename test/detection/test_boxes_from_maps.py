import numpy as np
import pytest

from movdet_ros.detection.boxes_from_maps import propose


def proposals(*movers):
    """Each is (left, top, right, bottom) in cells, and its flow."""
    mask, reach, flow = np.zeros((30, 40), "f4"), np.ones((4, 30, 40), "f4"), np.zeros((30, 40, 2))
    y, x = np.mgrid[:30, :40] + 0.5
    for (left, top, right, bottom), own in movers:
        cells = np.s_[top:bottom, left:right]
        mask[cells], flow[cells] = 0.9, own
        reach[:, top:bottom, left:right] = [
            d[cells] for d in (x - left, y - top, right - x, bottom - y)
        ]
    return propose(mask, reach, np.full_like(mask, 0.81), flow)


def test_cells_vote_for_their_movers_box():
    (found,) = proposals(((5, 4, 15, 20), (2, 0)))
    assert found.box == pytest.approx((20, 16, 40, 64)) and found.flow == pytest.approx([2, 0])
    assert found.score == pytest.approx(0.9**3, abs=0.01)


@pytest.mark.parametrize(("flow", "count"), [((2, 0), 1), ((-2, 0), 2)])
def test_a_box_within_another_is_a_part_only_if_it_goes_the_same_way(flow, count):
    assert len(proposals(((2, 2, 30, 25), (2, 0)), ((10, 5, 15, 12), flow))) == count
