import numpy as np
import pytest

from movdet_ros.tracking.visual.filters import continuous
from movdet_ros.tracking.visual.filters.base import spectrum
from movdet_ros.tracking.visual.filters.ccot import newton_peak
from movdet_ros.tracking.visual.filters.sample_set import SampleSet
from movdet_ros.tracking.visual.filters.spatial_penalty import SpatialPenalty


def random_series(rng, cells, channels):
    return continuous.grid(cells).series(
        rng.normal(size=(cells, cells, channels)).astype(np.float32)
    )


def test_maps_of_two_resolutions_become_the_same_function():
    def peak(cells):
        y, x = (np.mgrid[:cells, :cells] + 0.5) / cells - 0.5
        blob = np.exp(-((x - 0.113) ** 2 + (y + 0.071) ** 2) / 0.01)[..., None]
        series = continuous.grid(cells).series(blob.astype(np.float32))[..., 0]
        return newton_peak(series, np.array([0.1, -0.06]))[0]

    assert peak(15) == pytest.approx(peak(48), abs=0.003)


def test_newton_finds_a_peak_between_the_cells():
    grid = continuous.grid(21)
    label = grid.shifted(grid.label(0.06)[..., None], -0.0123, 0.0171)[..., 0]
    position, height = newton_peak(label, np.zeros(2))
    assert (*position, height) == pytest.approx((0.0123, -0.0171, 1), abs=1e-3)


def test_the_sample_set_forgets_the_lightest_and_applies_its_normal_equations():
    rng = np.random.default_rng(0)
    samples = [[random_series(rng, 12, 3), random_series(rng, 5, 2)] for _ in range(4)]
    kept = SampleSet(samples[0], capacity=3, learning_rate=0.2)
    for sample in samples[1:]:
        kept.add(sample)
    assert kept.weights.sum() == pytest.approx(1)
    members = list(zip(kept.weights, [samples[0], samples[3], samples[2]], strict=True))
    assert np.allclose(kept.mean[1], sum(weight * x[1] for weight, x in members), atol=1e-6)

    weights = [random_series(rng, 12, 3), random_series(rng, 5, 2)]
    expected = [np.zeros_like(part) for part in weights]
    for weight, x in members:
        score = sum(
            continuous.widened((a * b).sum(axis=2), 12) for a, b in zip(x, weights, strict=True)
        )
        expected[0] += weight * x[0].conj() * score[..., None]
        expected[1] += weight * x[1].conj() * score[[0, 1, 2, -2, -1], :3, None]
    for got, wanted in zip(kept.gram_times(weights), expected, strict=True):
        assert np.allclose(got, wanted, atol=1e-8, rtol=1e-3)


@pytest.mark.parametrize("cells", [15, 20])
def test_the_penalty_multiplies_by_a_squared_bowl(cells):
    values = np.random.default_rng(2).normal(size=(cells, cells, 3)).astype(np.float32)
    rise = (np.sin(np.pi * np.arange(cells) / cells) / np.pi) ** 2
    bowl = 0.1 + 0.4 * (rise[:, None] / 0.15**2 + rise / 0.1**2)
    penalty = SpatialPenalty(width=0.2, height=0.3, centre=0.1, edge=0.5)
    assert np.allclose(
        penalty(spectrum(values)), spectrum(values * bowl[..., None] ** 2), atol=0.01
    )
    assert penalty.mean == pytest.approx((bowl**2).mean())


def test_conjugate_gradient_solves_a_spatially_regularised_system():
    target = random_series(np.random.default_rng(1), 15, 2)
    penalty = SpatialPenalty(0.3, 0.3, centre=0.5, edge=1.0)
    solution = [np.zeros_like(target)]
    solver = continuous.ConjugateGradient(memory=0)
    solver.improve(solution, lambda f: [penalty(f[0])], [target], [np.float32(1)], 40)
    assert np.allclose(penalty(solution[0]), target, atol=1e-3 * abs(target).max())
