"""A picture of the scene without its movers. It holds where the camera stands, shakes or pans.

Under parallax it forgets quickly, and its pixels' age tells the detector so.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np
from numba import njit

from movdet_ros.motion.flow import local_shifts
from movdet_ros.motion.lens import PINHOLE, Lens
from movdet_ros.motion.matches import best_matches
from movdet_ros.motion.plane import fit_plane, is_still, largest_shift
from movdet_ros.motion.warping import are_inside, places_under, sampled
from movdet_ros.motion.working_image import grid, planes_of, resizing
from movdet_ros.numerics.matrices import inverted

# Single precision, so that the compiled loops never convert.
ZERO, ONE = np.float32(0), np.float32(1)
ADAPT_SECONDS, NOISE_SECONDS, FIRST_NOISE = np.float32(2), np.float32(3), np.float32(3)
# The model's planes: two colours, the seconds for which each was seen, and the usual deviation.
COLOUR, RIVAL, AGE, RIVAL_AGE, NOISE, PLANES = 0, 3, 6, 7, 8, 9
MOVE_AFTER_PIXELS = 6.0
SCENE_CHANGE = 0.65
STILL_STEPS = 4  # A camera that seems to stand may creep, so it is aligned every so many steps.
EDGES = np.ones((3, 3), np.uint8)


class Difference(NamedTuple):
    """A frame against its background, in grey levels unless noted.

    `light` is the relative change of brightness, and `tint` the change that this leaves, so a
    shadow has only the first. `edges` is positive where an outline has come and negative where one
    has gone. `age` is the seconds for which the background was seen, and 0 where it is unknown.
    """

    change: np.ndarray
    light: np.ndarray
    tint: np.ndarray
    edges: np.ndarray
    noise: np.ndarray
    age: np.ndarray


class Background:
    """Two colours per pixel, of which the older is the background.

    The model stays in the pixels of an anchor frame, since warping it for every frame would blur
    it away. It moves only when the camera has turned far. Images come as planes (BGR, rows, cols).
    """

    def __init__(self, image: np.ndarray, lens: Lens = PINHOLE) -> None:
        self._size, self._lens = (image.shape[2], image.shape[1]), lens
        self._to_anchor, self._unaligned = np.eye(3), 0
        self._model = np.zeros((PLANES, *image.shape[1:]), np.float32)
        self._restart(image, True)

    def compare(
        self, image: np.ndarray, homography: np.ndarray, elapsed: float, memory: float
    ) -> Difference:
        """Also learns the image. `homography` takes it to the last one, at twice their size."""
        if not is_still(homography):
            halving = resizing((2, 2), (1, 1))
            self._to_anchor = self._to_anchor @ halving @ homography @ inverted(halving)
        if largest_shift(self._to_anchor, self._size) > MOVE_AFTER_PIXELS:
            self._move_anchor(image)
        picture = cv2.convertScaleAbs(self._model[COLOUR:RIVAL].reshape(3, -1)).reshape(image.shape)
        self._unaligned += 1
        if self._unaligned >= STILL_STEPS or not is_still(homography):
            self._remove_drift(image, picture)
        seen = self._anchored(image, picture)
        planes = seen.astype(np.float32)
        _relight(self._model, planes)
        maps = np.empty((6, *seen.shape[1:]), np.float32)
        np.minimum(self._model[AGE], memory, out=self._model[AGE])
        maps[4], maps[5] = self._model[NOISE], self._model[AGE]
        flat = self._model.reshape(PLANES, -1), planes.reshape(3, -1)
        changed = _differences(*flat, maps.reshape(6, -1))
        maps[3] = _outlines(planes[1]) - _outlines(self._model[COLOUR + 1])
        # When the light or the view has changed as a whole, nothing that was learnt holds.
        if memory < elapsed or changed > SCENE_CHANGE:
            self._restart(seen, True)
        else:
            _learn(*flat, np.float32(elapsed))
        if not is_still(self._to_anchor):
            places = self._places(self._to_anchor)
            maps = sampled(maps, places)
            maps *= are_inside(places).astype(np.float32)
        return Difference(*maps)

    def _restart(self, image: np.ndarray, where: np.ndarray | bool) -> None:
        values: tuple[Any, ...] = *image, *image, 0.02, 0, FIRST_NOISE
        for plane, value in zip(self._model, values, strict=True):
            np.copyto(plane, value, where=where)

    def _places(self, homography: np.ndarray) -> np.ndarray:
        if self._lens.distorts:
            return planes_of(self._lens.moved(grid(self._size, 1), homography))
        return places_under(homography, self._size[::-1])

    def _move_anchor(self, image: np.ndarray) -> None:
        places = self._places(self._to_anchor)
        self._model, self._to_anchor = sampled(self._model, places), np.eye(3)
        self._restart(image, cv2.erode(are_inside(places).view(np.uint8), EDGES) == 0)

    def _anchored(self, image: np.ndarray, picture: np.ndarray) -> np.ndarray:
        """The image in the anchor's pixels, with the background where it does not reach."""
        if is_still(self._to_anchor):
            return image
        places = self._places(inverted(self._to_anchor))
        seen = sampled(image, places)
        np.copyto(seen, picture, where=~are_inside(places))
        return seen

    def _remove_drift(self, image: np.ndarray, picture: np.ndarray) -> None:
        """Small errors of the steps add up, so the image is aligned with the model itself."""
        now, model = (
            cv2.cvtColor(cv2.merge(list(each)), cv2.COLOR_BGR2GRAY) for each in (image, picture)
        )
        self._unaligned, greys = 0, (self._anchored(now, model), model)
        details = (cv2.addWeighted(g, 1, cv2.blur(g, (7, 7)), -1, 128) for g in greys)
        matches = best_matches(local_shifts(*details)).undistorted(self._lens)
        correction = fit_plane(matches, self._size)
        if correction is not None:
            self._to_anchor = correction @ self._to_anchor


def _outlines(plane: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, EDGES)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _relight(model: np.ndarray, image: np.ndarray) -> None:
    """Brings the model to the image's exposure, and the image's rows to the model's.

    Lamps on mains light each row of a rolling shutter differently.
    """
    height, width = image.shape[1:]
    for channel in range(3):
        ratios = (image[channel, 2::5, 2::5] + 8) / (model[COLOUR + channel, 2::5, 2::5] + 8)
        gain = np.float32(np.median(ratios))
        if abs(gain - 1) > 0.01:
            for plane in (model[COLOUR + channel], model[RIVAL + channel]):
                for y in range(height):
                    for x in range(width):
                        plane[y, x] = min(max((plane[y, x] + 8) * gain - 8, 0), 255)
    ratios, gain = np.empty(width, np.float32), ONE
    for y in range(height):
        for x in range(width):
            ratios[x] = (image[1, y, x] + np.float32(8)) / (model[COLOUR + 1, y, x] + np.float32(8))
        for tolerance in (np.float32(0.2), np.float32(0.06), np.float32(0.03)):
            # One is always among the candidates, so that a wide mover is not taken for a band.
            total = votes = np.float32(0.05 * width) / (ONE + ((gain - ONE) / tolerance) ** 2)
            for x in range(width):
                vote = ONE / (ONE + ((ratios[x] - gain) / tolerance) ** 2) ** 2
                total, votes = total + vote * ratios[x], votes + vote
            gain = min(max(total / votes, np.float32(0.7)), np.float32(1.4))
        for channel in range(3):
            for x in range(width):
                image[channel, y, x] = (image[channel, y, x] + np.float32(8)) / gain - np.float32(8)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _differences(model: np.ndarray, image: np.ndarray, maps: np.ndarray) -> float:
    """Returns the share of the pixels that have changed."""
    changed = 0
    for i in range(image.shape[1]):
        b, g, r = image[0, i], image[1, i], image[2, i]
        b0, g0, r0 = model[COLOUR, i], model[COLOUR + 1, i], model[COLOUR + 2, i]
        floor = np.float32(100)
        gain = (b * b0 + g * g0 + r * r0 + floor) / (b0 * b0 + g0 * g0 + r0 * r0 + floor)
        maps[0, i] = max(abs(b - b0), abs(g - g0), abs(r - r0))
        maps[1, i] = (gain - ONE) / max(gain, ONE)
        maps[2, i] = max(abs(b - gain * b0), abs(g - gain * g0), abs(r - gain * r0))
        changed += maps[0, i] > np.float32(12) + np.float32(3) * model[NOISE, i]
    return changed / image.shape[1]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _learn(model: np.ndarray, image: np.ndarray, step: np.float32) -> None:
    for i in range(image.shape[1]):
        age, rival_age, noise = model[AGE, i], model[RIVAL_AGE, i], model[NOISE, i]
        gap = rival_gap = rate = rival_rate = ZERO
        for c in range(3):
            gap = max(gap, abs(image[c, i] - model[COLOUR + c, i]))
            rival_gap = max(rival_gap, abs(image[c, i] - model[RIVAL + c, i]))
        tolerance = np.float32(6) + np.float32(3) * noise
        # A steady other colour is no noise, however wide the tolerance has become.
        is_steady = rival_gap < 5 and gap > 15
        if gap < tolerance and not is_steady:
            rate = step / (min(age, ADAPT_SECONDS) + step + step)
            age += step
            rival_age = max(rival_age - np.float32(0.2) * step, ZERO)
        elif rival_gap < tolerance:
            rival_age += step
            rival_rate = step / (min(rival_age, ADAPT_SECONDS) + step)
        elif rival_age > step:
            rival_age -= step
        else:
            rival_rate, rival_age = ONE, ZERO
        # Steps of one size find the median, which passing movers do not inflate.
        pace = np.float32(2) * step / (min(age + np.float32(0.3), NOISE_SECONDS) + step + step)
        if gap > noise and not is_steady:
            model[NOISE, i] = min(noise * (ONE + (pace if gap < 2 * tolerance else pace / 4)), 40)
        else:
            model[NOISE, i] = max(noise / (ONE + np.float32(1.2) * pace), np.float32(0.5))
        swaps = rival_age > age
        for c in range(3):
            own = model[COLOUR + c, i] + rate * (image[c, i] - model[COLOUR + c, i])
            other = model[RIVAL + c, i] + rival_rate * (image[c, i] - model[RIVAL + c, i])
            model[COLOUR + c, i], model[RIVAL + c, i] = (other, own) if swaps else (own, other)
        model[AGE, i], model[RIVAL_AGE, i] = (rival_age, age) if swaps else (age, rival_age)
