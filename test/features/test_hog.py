import numpy as np
import pytest
from footage import ground

from movdet_ros.features.hog import hog


@pytest.mark.parametrize("direction", range(18))
def test_a_ramp_votes_for_its_own_direction(direction):
    y, x = np.mgrid[-12:12, -12:12]
    angle = direction * np.pi / 9
    ramp = (128 + 6 * (x * np.cos(angle) + y * np.sin(angle))).round().astype(np.uint8)
    cell = hog(np.dstack([ramp] * 3))[3, 3]
    assert (cell[:18].argmax(), cell[18:27].argmax()) == (direction, direction % 9)
    assert cell[direction] == pytest.approx(
        0.4, abs=1e-3
    )  # Four norms, each clipped at 0.2, halved.


def test_contrast_does_not_matter_and_a_flat_image_is_zero():
    faint = ground() // 2
    assert hog(faint).shape == (60, 80, 31)
    assert np.abs(hog(faint * 2) - hog(faint)).mean() < 1e-3
    assert not hog(np.full((16, 16, 3), 9, np.uint8)).any()
