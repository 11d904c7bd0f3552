import numpy as np

from movdet_ros.tracking.spatial.kalman_3d import POSITION, VELOCITY, Kalman3D


def test_rounding_errors_do_not_grow_over_a_long_track():
    rng, velocity = np.random.default_rng(0), np.array([0.85, 0.05, 0])
    body = Kalman3D(0, np.zeros(3), np.eye(3) / 100)
    for seconds in np.arange(1, 3000) / 7.5:
        body.predict(seconds)
        for part, true in ((POSITION, velocity * seconds), (VELOCITY, velocity)):
            spread = 0.03 * (np.eye(3) + 0.3 * rng.normal(size=(3, 3)))
            body.update(part, true + spread @ rng.normal(size=3), spread @ spread.T)
        assert np.linalg.norm(body.state[VELOCITY] - velocity) < 0.3
    assert np.linalg.eigvalsh(body.covariance).min() > 0
