"""What the network sees of a key frame: evidence of motion that does not depend on what moves.

Training calls this code too, so any change of its values needs a new `VERSION`, and new weights.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numba import njit

from movdet_ros.detection.depth_cues import (
    DEPTH_CUES,
    FINE_DEPTH_CUES,
    LASTING_DEPTH_CUES,
    Cues,
    depth_cues,
)
from movdet_ros.motion.background import Background
from movdet_ros.motion.ego_motion import EgoMotion, KeyStep
from movdet_ros.motion.epipolar import AHEAD, Epipolar, fit_epipolar
from movdet_ros.motion.flow import at_level_of, length
from movdet_ros.motion.matches import FAIR_TRUST
from movdet_ros.motion.plane import is_still
from movdet_ros.motion.warping import warp
from movdet_ros.motion.working_image import CELL, WorkingImage, grid, halved, planes_of
from movdet_ros.numerics.quantiles import median, quantile

VERSION = 2
# Each is scaled so that 1 is about its noise. The fine ones have four values a cell.
FINE_CUES = (
    *("grey", "flow_error", "plane_error", "still_error"),
    *("change", "light", "tint", "edges", "arrival", *FINE_DEPTH_CUES),
)
LASTING_CUES = (
    *("off_plane_x", "off_plane_y", "off_line_x", "off_line_y", "off_line", "inverse_depth"),
    *("off_plane", "flow_misfit", "plane_misfit", "still_misfit", *LASTING_DEPTH_CUES),
)
CELL_CUES = (
    *("off_plane_x", "off_plane_y", "off_plane", "off_line", "parallax", "inverse_depth", "reach"),
    *("flow", "camera_flow", "texture", "rest_error", "attached", "was_in_view", "age", "noise"),
    *("blue", "red", "row", "history", "scene_parallax", "scene_misfit", *DEPTH_CUES),
    *("difference", "older_difference", "flow_difference", "swerve", "contrast"),
    *("off_plane_in_row", "off_line_in_row"),
    *(f"mean_{name}" for name in LASTING_CUES),
    *("steady_off_line", "steady_off_rigid"),
)
CHANNELS = 4 * len(FINE_CUES) + len(CELL_CUES)
MEMORY_SECONDS, ATTACHED_SECONDS = 0.4, 3.0
# Seconds. The running means hold shifts in this time, however far apart the key frames are.
USUAL_STEP, SHORTEST_STEP = 0.1, 0.02
RESTING_STEP = 0.5
STEADY_DRIFT = 0.7  # Pixels a step at which the background lasts for one step only.
FORGETTING = 0.85
PER_PIXEL = np.float32(5)
# Of the packed cues of a mirror image: which plane each one is, and its sign.
MIRROR_ORDER = [n ^ (n < 4 * len(FINE_CUES)) for n in range(CHANNELS)]
MIRROR_SIGNS = np.array(
    [1] * 4 * len(FINE_CUES) + [-1 if name.endswith("_x") else 1 for name in CELL_CUES], np.int8
)[:, None, None]


class CueMaker:
    """For one stream, from its first key frame on."""

    def __init__(self, first: WorkingImage) -> None:
        self._background = Background(first.half_planes, first.half_lens)
        self._means: np.ndarray = np.zeros((len(LASTING_CUES), *first.cell_grey.shape), np.float32)
        self._attached = np.zeros(first.cell_grey.shape, np.float32)
        self._steps, self._memory, self._direction = 0, 0.0, AHEAD
        self._older, self._seconds = first.half_planes, first.seconds

    def cues(
        self, motion: EgoMotion, background_memory: float, pace: float = 1.0
    ) -> tuple[Cues, Cues]:
        """The fine cues, at half the working size, and those of the cells.

        Training sets `pace` to age the background faster than its short clips would.
        """
        now, step = motion.now, motion.step
        assert step
        elapsed, self._steps = now.seconds - step.earlier.seconds, self._steps + 1
        epipolar = fit_epipolar(now, step.flow.vectors, step.matches, self._direction)
        self._direction, self._seconds = epipolar.direction, now.seconds
        fine, cells = _photometric_cues(now, step, epipolar), _geometric_cues(now, step, epipolar)
        cells["rest_error"] = halved(fine.pop("rest_error"))
        cells |= {
            f"{name}_misfit": halved(fine[f"{name}_error"]) for name in ("flow", "plane", "still")
        }
        fine_depth, cell_depth = depth_cues(now, step)
        fine_colour, cell_colour = self._colour_cues(now, step)
        fine, cells = fine | fine_depth | fine_colour, cells | cell_depth | cell_colour
        self._remember(cells, step, now, elapsed)
        # A passing lorry briefly looks like parallax, so the memory shrinks only gradually.
        lasting = max(
            USUAL_STEP * pace * _steps_on_plane(cells, step),
            FORGETTING ** (elapsed / USUAL_STEP) * self._memory,
        )
        self._memory = min(background_memory, lasting)
        difference = self._background.compare(
            now.half_planes, step.homography, elapsed * pace, self._memory
        )
        noise = cv2.blur(difference.noise, (3, 3)) + np.float32(2)
        fine |= {"change": 2 * difference.change / noise, "tint": 4 * difference.tint / noise}
        fine |= {"light": 20 * difference.light, "edges": difference.edges / 4}
        cells |= {"age": 4 * np.minimum(halved(difference.age), 3), "noise": halved(noise) - 2}
        cells["history"] = np.full_like(self._attached, min(self._steps - 1, 5))
        return fine, cells

    def rest(self, now: WorkingImage, background_memory: float) -> None:
        """In place of `cues` while nothing changes. The background ages in long steps."""
        if (elapsed := now.seconds - self._seconds) >= RESTING_STEP:
            self._background.compare(now.half_planes, np.eye(3), elapsed, background_memory)
            self._seconds = now.seconds

    def _colour_cues(self, now: WorkingImage, step: KeyStep) -> tuple[Cues, Cues]:
        """A mover that outruns the flow differs from the last key frame both where it is and where
        it was. Only where it is does it also differ from the key frame before that."""
        earlier, older = step.earlier.half_planes, self._older
        followed = warp(earlier, step.flow.vectors, now.size)
        if not is_still(step.homography):
            earlier, older = warp(np.array([earlier, older]), step.plane_flow, now.size)
        self._older = earlier
        once, twice, flowed = (
            _difference(now.half_planes, each) for each in (earlier, older, followed)
        )
        gain = np.float32(2 / (2 + min(cv2.mean(once)[0], cv2.mean(flowed)[0])))
        return {"arrival": cv2.min(once, twice) * gain}, {
            "difference": halved(once) * gain,
            "older_difference": halved(twice) * gain,
            "flow_difference": halved(flowed) * gain,
            "contrast": np.full_like(self._attached, cv2.meanStdDev(now.cell_grey)[1].item() / 8),
        }

    def _remember(self, cells: Cues, step: KeyStep, now: WorkingImage, elapsed: float) -> None:
        """Noise averages out along the flow, and a mover's evidence does not."""
        scale = np.float32(USUAL_STEP / max(elapsed, SHORTEST_STEP))
        latest = np.array(
            [
                cells[name] * scale if name.startswith("off") else cells[name]
                for name in LASTING_CUES
            ]
        )
        rate = max(1 - math.exp(-elapsed / MEMORY_SECONDS), 1 / self._steps)
        self._means = warp(self._means, step.flow.vectors, now.size)
        self._means += np.float32(rate) * (latest - self._means)
        cells |= {
            f"mean_{name}": mean for name, mean in zip(LASTING_CUES, self._means, strict=True)
        }
        # Waves and leaves change their course from step to step, and a mover does not.
        cells["swerve"] = cv2.magnitude(
            *(cells[f"off_plane_{axis}"] * scale - cells[f"mean_off_plane_{axis}"] for axis in "xy")
        )
        for name in ("off_line", "off_rigid"):
            cells[f"steady_{name}"] = 2 * cv2.magnitude(
                cells[f"mean_{name}_x"], cells[f"mean_{name}_y"]
            )
        # The robot's own body matches without warping, and the world only with it.
        rate = max(1 - math.exp(-elapsed / ATTACHED_SECONDS), 1 / (self._steps + 1))
        evidence = np.clip(cells["plane_misfit"] - 2 * cells["rest_error"], -2, 6)
        self._attached += np.float32(rate) * (evidence - self._attached)
        cells["attached"] = 2 * self._attached


def _difference(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of the colour that differs most, at one exposure."""
    rows = (each.reshape(3, -1) for each in (image, at_level_of(image, other)))
    return cv2.absdiff(*rows).max(axis=0).reshape(image.shape[1:])


def _off_row(vectors: np.ndarray) -> np.ndarray:
    """A rolling shutter that vibrates shifts each row as a whole."""
    some = np.sort(vectors[..., ::4])
    return cv2.magnitude(*(vectors - some[..., some.shape[2] // 2, None]))


def _steps_on_plane(cells: Cues, step: KeyStep) -> float:
    """For how many usual steps one homography keeps the scene aligned: few, under parallax."""
    trusted = step.flow.trust[::2, ::2] > FAIR_TRUST
    if is_still(step.homography) or not trusted.any():
        return math.inf
    drift = np.hypot(*(cells[f"mean_off_plane_{axis}"][::2, ::2][trusted] for axis in "xy"))
    return (STEADY_DRIFT * float(PER_PIXEL) / (median(drift) + 1e-3)) ** 2


def _photometric_cues(now: WorkingImage, step: KeyStep, epipolar: Epipolar) -> Cues:
    """The photometric error of the earlier image under each motion model."""
    still_flow = step.flow.vectors - epipolar.unexplained
    if step.rigid and step.is_ranged:
        known = (step.rigid.inverse_depth > 0).view(np.uint8)
        still_flow = cv2.copyTo(step.rigid.flow, known, cv2.resize(still_flow, known.shape[::-1]))
    flows = {"flow": step.flow.vectors, "plane": step.plane_flow, "still": still_flow}
    before = step.earlier.detail
    pictures = {
        name: warp(before, flow, now.size) if flow.any() else before for name, flow in flows.items()
    }
    errors = {
        name: halved(cv2.absdiff(now.detail, picture))
        for name, picture in (pictures | {"rest": before}).items()
    }
    gain = np.float32(2 / (1 + min(cv2.mean(errors[name])[0] for name in ("flow", "plane"))))
    mean, spread = (value.item() for value in cv2.meanStdDev(now.half_grey))
    grey = (now.half_grey - np.float32(mean)) * np.float32(3 / (spread + 8))
    return {f"{name}_error": error * gain for name, error in errors.items()} | {"grey": grey}


def _geometric_cues(now: WorkingImage, step: KeyStep, epipolar: Epipolar) -> Cues:
    flow, cells = step.flow.vectors, grid(now.size, CELL)
    off_plane = planes_of(flow - step.plane_flow) * PER_PIXEL
    off_line = planes_of(epipolar.unexplained) * PER_PIXEL
    # Near the epipole, noise would pass for any depth.
    inverse_depth = epipolar.parallax * epipolar.reach / (epipolar.reach**2 + np.float32(0.003))
    scale = max(quantile(inverse_depth[::3, ::3], 0.7), 0.0)
    distance, misfit = cv2.magnitude(*off_line), cv2.magnitude(*off_plane)
    blue, green, red = (halved(plane).astype(np.float32) for plane in now.half_planes)
    was_in_view = cv2.inRange(cells + flow, (0, 0), (now.size[0] - 1, now.size[1] - 1))  # type: ignore[call-overload]
    return {
        "off_plane_x": off_plane[0],
        "off_plane_y": off_plane[1],
        "off_plane": misfit,
        "off_line_x": off_line[0],
        "off_line_y": off_line[1],
        "off_line": distance,
        "off_plane_in_row": _off_row(off_plane),
        "off_line_in_row": _off_row(off_line),
        "parallax": epipolar.parallax * PER_PIXEL,
        "inverse_depth": inverse_depth * np.float32(4 / (scale + 1)),
        "reach": 6 * np.minimum(epipolar.reach, 1),
        "flow": length(flow) * PER_PIXEL,
        "camera_flow": length(step.plane_flow) * PER_PIXEL,
        "texture": np.sqrt(step.flow.texture),
        "was_in_view": was_in_view * np.float32(3 / 255),
        "blue": (blue - green) / 8,
        "red": (red - green) / 8,
        "row": cells[..., 1] * np.float32(6 / now.size[1]) - 3,
        "scene_parallax": np.full_like(distance, scale),
        "scene_misfit": np.full_like(distance, 4 * median(misfit[::3, ::3])),
    }


def packed(fine: Cues, cells: Cues) -> np.ndarray:
    """The network's input (`CHANNELS`, rows, cols) in bytes, which also suit a training cache."""
    rows, cols = cells["row"].shape
    planes = np.empty((CHANNELS, rows, cols), np.int8)
    for index, name in enumerate(FINE_CUES):
        _pack_quarters(fine[name], planes[4 * index : 4 * index + 4])
    for name, plane in zip(CELL_CUES, planes[4 * len(FINE_CUES) :], strict=True):
        _compress(cells[name].ravel(), plane.ravel())
    return planes


def mirrored(planes: np.ndarray) -> np.ndarray:
    """The packed cues of the mirror image."""
    flipped = cv2.flip(planes.take(MIRROR_ORDER, 0).reshape(-1, planes.shape[2]), 1)
    return flipped.reshape(planes.shape) * MIRROR_SIGNS


@njit(cache=True, nogil=True)
def _pack_quarters(cue: np.ndarray, quarters: np.ndarray) -> None:
    codes = np.empty(cue.shape, np.int8)
    _compress(cue.ravel(), codes.ravel())
    for y in range(len(codes)):
        line, left, right = codes[y], quarters[y % 2 * 2, y // 2], quarters[y % 2 * 2 + 1, y // 2]
        for x in range(len(left)):
            left[x], right[x] = line[2 * x], line[2 * x + 1]


@njit(cache=True, nogil=True, fastmath=True)
def _compress(values: np.ndarray, codes: np.ndarray) -> None:
    """A fourth root: linear near 0, with room up to 175."""
    for i in range(len(values)):
        size = np.sqrt(np.sqrt(np.float32(1) + abs(values[i]))) - np.float32(1)
        code = np.int32(min(np.float32(48) * size + np.float32(0.5), np.float32(127)))
        codes[i] = code if values[i] >= 0 else -code
