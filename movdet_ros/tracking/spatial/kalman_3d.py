"""A constant-velocity Kalman filter for a mover's centre, in metres in a fixed frame."""

from __future__ import annotations

import numpy as np

from movdet_ros.numerics.matrices import inverted

ACCELERATION = 0.7  # Metres a second gained in a second, as a standard deviation.
FIRST_SPEED = 4.0
DEGREES = 4.0  # Degrees of freedom of Student's t, which the measurements' errors follow.
POSITION, VELOCITY = slice(0, 3), slice(3, 6)
_DRIFT = np.eye(6, k=3)


class Kalman3D:
    def __init__(self, seconds: float, position: np.ndarray, covariance: np.ndarray) -> None:
        self.seconds, self.state = seconds, np.concatenate([position, np.zeros(3)])
        self.covariance = np.eye(6) * FIRST_SPEED**2
        self.covariance[POSITION, POSITION] = covariance

    def predict(self, seconds: float) -> None:
        step, self.seconds = seconds - self.seconds, seconds
        onward = np.eye(6) + step * _DRIFT
        noise = np.diag(np.repeat([step**3 / 3, step], 3)) + step**2 / 2 * (_DRIFT + _DRIFT.T)
        # What is fast can also brake and turn hard.
        power = ACCELERATION**2 * (1 + self.state[VELOCITY] @ self.state[VELOCITY] / 9)
        self.state = onward @ self.state
        self.covariance = onward @ self.covariance @ onward.T + power * noise

    def update(self, part: slice, measured: np.ndarray, noise: np.ndarray) -> float:
        """Returns the measurement's squared Mahalanobis distance. A far one counts for little."""
        error, own = measured - self.state[part], self.covariance[part, part]
        mahalanobis_squared = float(error @ inverted(own + noise) @ error)
        total = own + noise * max((DEGREES + mahalanobis_squared) / (DEGREES + 3), 1)
        gain = self.covariance[part].T @ inverted(total)
        self.state = self.state + gain @ error
        covariance = self.covariance - gain @ self.covariance[part]
        # Rounding makes the covariance asymmetric, and the error would grow with every step.
        self.covariance = (covariance + covariance.T) / 2
        return mahalanobis_squared
