import numpy as np
import pytest

from movdet_ros.numerics.matrices import inverted, solved


@pytest.mark.parametrize("size", [2, 3, 8])
def test_they_agree_with_numpy_also_where_rows_must_be_swapped(size):
    matrix, right = np.random.default_rng(size).normal(size=(2, size, size))
    matrix[0, 0] = 0
    assert solved(matrix, right) == pytest.approx(np.linalg.solve(matrix, right))
    assert inverted(matrix) == pytest.approx(np.linalg.inv(matrix))
