import numpy as np
import pytest

from movdet_ros import Box
from movdet_ros.core.frame import Frame
from movdet_ros.detection.zoom import ZoomChoice

TINY, LARGE = Box(0, 0, 20, 30), Box(0, 0, 60, 150)


def after(choice, movers, seconds, size=(1280, 720), zoom=1.5):
    frame = Frame(np.zeros(size[::-1], np.uint8))
    for _ in range(round(10 * seconds)):
        choice.update(movers, frame, zoom, 0.1)
    return choice.is_zoomed


def test_it_zooms_in_quickly_and_out_slowly():
    choice = ZoomChoice()
    assert not after(choice, [TINY], 0.1) and after(choice, [TINY], 1)
    assert after(choice, [], 2) and not after(choice, [], 6)


@pytest.mark.parametrize(
    ("movers", "options"),
    [
        ([TINY, LARGE, LARGE], {}),
        ([], {}),
        ([Box(0, 0, 6, 9)], {"size": (320, 240)}),
        ([TINY], {"zoom": 1}),
    ],
)
def test_it_spends_nothing_where_that_would_not_help(movers, options):
    assert not after(ZoomChoice(), movers, 3, **options)
