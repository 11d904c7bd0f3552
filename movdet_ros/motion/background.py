"""A picture of the scene without its movers, for a camera that stands, shakes, pans or zooms."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from movdet_ros.detection.difference import covered, exposure_table
from movdet_ros.motion.camera_motion import is_still, largest_shift, warped

# Single precision, so that the compiled loop never converts.
ADAPT_SECONDS = np.float32(2)
NOISE_SECONDS, NOISE_PACE = np.float32(3), np.float32(3)
FIRST_NOISE = np.float32(3)
# A shaking camera comes back by itself, so its anchor stays for longer.
MOVE_AFTER_PIXELS, MOVE_AFTER_SHAKE_PIXELS = 10.0, 45.0
# A pixel under a detection earns its place this much more slowly, once the old one is proven.
PROTECTED_PACE, PROVEN_SECONDS = np.float32(0.15), np.float32(1.4)


class Background:
    """Two colours per pixel, each with the time for which it was seen. The older is the background.

    The model stays in the coordinates of an anchor frame, since warping it for every frame
    would blur it away. `homography` takes those coordinates to the current frame's.
    """

    def __init__(self, image: np.ndarray, seconds: float, memory: float) -> None:
        self.started = self._seconds = seconds
        self.homography = np.eye(3)
        self.moves = 0
        self._memory = memory
        self._colour = image.astype(np.float32)
        self._rival = self._colour.copy()
        # Seconds of the colour, seconds of its rival, and the usual deviation.
        self._statistics = np.full(image.shape, (0, 0, FIRST_NOISE), np.float32)
        self.picture = image

    def seen_from(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The background and its noise as the camera sees them now, under the current exposure."""
        picture, noise = self.picture, cv2.extractChannel(self._statistics, 2)
        noise = cv2.blur(noise, (3, 3))
        unseen = np.zeros(image.shape[:2], bool)
        if not is_still(self.homography):
            unseen = ~covered(self.homography, image.shape, image.shape)
            picture, noise = (warped(part, self.homography) for part in (picture, noise))
        table = exposure_table(picture, image, unseen)
        if abs(table[32:224, 0] - np.arange(32, 224)[:, None]).mean() > 2:
            self._colour, self._rival = (
                cv2.LUT(cv2.convertScaleAbs(part), table).astype(np.float32)
                for part in (self._colour, self._rival)
            )
        return cv2.copyTo(image, unseen.view(np.uint8), cv2.LUT(picture, table)), noise

    def learn(
        self,
        image: np.ndarray,
        seconds: float,
        movers: np.ndarray,
        ghosts: np.ndarray,
        drifts: bool,
    ) -> None:
        """`ghosts` marks where the model shows something that has left."""
        role = np.where(ghosts, _REPLACE, movers.view(np.uint8) * _PROTECT).astype(np.uint8)
        if largest_shift(self.homography, image.shape) > (
            MOVE_AFTER_PIXELS if drifts else MOVE_AFTER_SHAKE_PIXELS
        ):
            known = covered(self.homography, image.shape, image.shape).view(np.uint8)
            # Black bars and dark rims travel with the camera, so the old rim is not to be trusted.
            role[cv2.erode(known, np.ones((7, 7), np.uint8)) == 0] = _RESTART
            self._colour, self._rival, self._statistics = (
                warped(part, self.homography)
                for part in (self._colour, self._rival, self._statistics)
            )
            self.homography, self.moves = np.eye(3), self.moves + 1
        elif not is_still(self.homography):
            back = np.linalg.inv(self.homography)
            image, role = warped(image, back), warped(role, back, cv2.INTER_NEAREST)
            role[~covered(back, image.shape, image.shape)] = _SKIP
        elapsed, self._seconds = seconds - self._seconds, seconds
        colour, rival, statistics, pixels = (
            part.reshape(-1, 3) for part in (self._colour, self._rival, self._statistics, image)
        )
        _update(colour, rival, statistics, pixels, role.ravel(), elapsed, self._memory)
        self.picture = cv2.convertScaleAbs(self._colour)


_PROTECT, _REPLACE, _RESTART, _SKIP = 1, 2, 3, 4


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _update(
    colour: np.ndarray,
    rival: np.ndarray,
    statistics: np.ndarray,
    image: np.ndarray,
    role: np.ndarray,
    elapsed: float,
    memory: float,
) -> None:
    one, step, longest = np.float32(1), np.float32(elapsed), np.float32(memory)
    for i in range(len(role)):
        if role[i] == _SKIP:
            continue
        age, rival_age, noise = statistics[i, 0], statistics[i, 1], statistics[i, 2]
        gap = rival_gap = rate = rival_rate = np.float32(0)
        for c in range(3):
            gap = max(gap, abs(np.float32(image[i, c]) - colour[i, c]))
            rival_gap = max(rival_gap, abs(np.float32(image[i, c]) - rival[i, c]))
        tolerance, protected = np.float32(8) + np.float32(3) * noise, role[i] == _PROTECT
        # A steady other colour is no noise, however wide the tolerance has become.
        steady = rival_gap < 5 and gap > 15
        if role[i] == _RESTART:
            rate, age, rival_age, noise = one, step, np.float32(0), FIRST_NOISE
        elif role[i] == _REPLACE:
            rate, age, rival_age = one, min(age, PROVEN_SECONDS), np.float32(0)
        elif gap < tolerance and not steady:
            age = min(age + step, longest)
            rival_age = max(rival_age - np.float32(0.2) * step, np.float32(0))
            rate = step / (min(age, ADAPT_SECONDS) + step) * (PROTECTED_PACE if protected else one)
            rival_rate = one if rival_age == 0 else rival_rate
        elif rival_gap < tolerance:
            slowed = protected and age > PROVEN_SECONDS and rival_gap > 3
            rival_age += step * (PROTECTED_PACE if slowed else one)
            rival_rate = step / (min(rival_age, ADAPT_SECONDS) + step)
        elif rival_age > step:
            rival_age -= step
        else:
            rival_rate, rival_age = one, np.float32(0)
        if role[i] <= _PROTECT:
            # Steps of one size find the median, which passing targets do not inflate.
            pace = NOISE_PACE * step / (min(age + np.float32(0.2), NOISE_SECONDS) + step + step)
            raised = noise if protected else noise * (one + pace)
            lowered = max(noise / (one + np.float32(1.2) * pace), np.float32(0.5))
            noise = raised if (gap > noise) & (not steady) else lowered
        swap = rival_age > age
        for c in range(3):
            own = colour[i, c] + rate * (np.float32(image[i, c]) - colour[i, c])
            other = rival[i, c] + rival_rate * (np.float32(image[i, c]) - rival[i, c])
            colour[i, c], rival[i, c] = (other, own) if swap else (own, other)
        statistics[i, 0], statistics[i, 1] = (rival_age, age) if swap else (age, rival_age)
        statistics[i, 2] = noise
