"""A picture of the scene without its movers, for a camera that stands, shakes, pans or zooms."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from movdet_ros.camera_motion import is_still, largest_shift
from movdet_ros.detection.difference import covered, exposure_table

ADAPT_SECONDS = 2.0
NOISE_SECONDS, NOISE_PACE = 3.0, 3.0
FIRST_NOISE = 3.0
# A shaking camera comes back by itself, so its anchor stays for longer.
MOVE_AFTER_PIXELS, MOVE_AFTER_SHAKE_PIXELS = 10.0, 45.0
# A pixel under a detection earns its place this much more slowly, once the old one is proven.
PROTECTED_PACE, PROVEN_SECONDS = 0.15, 1.4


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
            picture, noise = (_warped(part, self.homography) for part in (picture, noise))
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
                _warped(part, self.homography)
                for part in (self._colour, self._rival, self._statistics)
            )
            self.homography, self.moves = np.eye(3), self.moves + 1
        elif not is_still(self.homography):
            back = np.linalg.inv(self.homography)
            image, role = _warped(image, back), _warped(role, back, cv2.INTER_NEAREST)
            role[~covered(back, image.shape, image.shape)] = _SKIP
        elapsed, self._seconds = seconds - self._seconds, seconds
        _update(self._colour, self._rival, self._statistics, image, role, elapsed, self._memory)
        self.picture = cv2.convertScaleAbs(self._colour)


_PROTECT, _REPLACE, _RESTART, _SKIP = 1, 2, 3, 4


def _warped(image: np.ndarray, homography: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    size = image.shape[1], image.shape[0]
    return cv2.warpPerspective(image, homography, size, flags=how, borderMode=cv2.BORDER_REPLICATE)


@njit(cache=True, nogil=True, fastmath=True)
def _update(
    colour: np.ndarray,
    rival: np.ndarray,
    statistics: np.ndarray,
    image: np.ndarray,
    role: np.ndarray,
    elapsed: float,
    memory: float,
) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            if role[y, x] == _SKIP:
                continue
            age, rival_age, noise = statistics[y, x, 0], statistics[y, x, 1], statistics[y, x, 2]
            gap = rival_gap = 0.0
            for c in range(3):
                gap = max(gap, abs(image[y, x, c] - colour[y, x, c]))
                rival_gap = max(rival_gap, abs(image[y, x, c] - rival[y, x, c]))
            tolerance = 8 + 3 * noise
            # A steady other colour is no noise, however wide the tolerance has become.
            steady = rival_gap < 5 and gap > 15
            protected = role[y, x] == _PROTECT
            rate = rival_rate = 0.0
            if role[y, x] == _RESTART:
                rate, age, rival_age, noise = 1.0, elapsed, 0.0, FIRST_NOISE
            elif role[y, x] == _REPLACE:
                rate, age, rival_age = 1.0, min(age, PROVEN_SECONDS), 0.0
            elif gap < tolerance and not steady:
                age, rival_age = min(age + elapsed, memory), max(rival_age - 0.2 * elapsed, 0.0)
                rate = elapsed / (min(age, ADAPT_SECONDS) + elapsed)
                rate *= PROTECTED_PACE if protected else 1.0
                rival_rate = 1.0 if rival_age == 0 else 0.0
            elif rival_gap < tolerance:
                rival_age += elapsed * (PROTECTED_PACE if protected and age > PROVEN_SECONDS else 1)
                rival_rate = elapsed / (min(rival_age, ADAPT_SECONDS) + elapsed)
            elif rival_age > elapsed:
                rival_age -= elapsed
            else:
                rival_rate, rival_age = 1.0, 0.0
            if role[y, x] <= _PROTECT:
                # Steps of one size find the median, which passing targets do not inflate.
                pace = NOISE_PACE * elapsed / (min(age + 0.2, NOISE_SECONDS) + 2 * elapsed)
                rise = 1 + pace * (0.0 if protected else 1.0)
                noise = max(
                    noise * rise if gap > noise and not steady else noise / (1 + 1.2 * pace), 0.5
                )
            swap = rival_age > age
            for c in range(3):
                own = colour[y, x, c] + rate * (image[y, x, c] - colour[y, x, c])
                other = rival[y, x, c] + rival_rate * (image[y, x, c] - rival[y, x, c])
                colour[y, x, c], rival[y, x, c] = (other, own) if swap else (own, other)
            statistics[y, x, 0], statistics[y, x, 1] = (
                (rival_age, age) if swap else (age, rival_age)
            )
            statistics[y, x, 2] = noise
