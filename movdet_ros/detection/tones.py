"""Brings two frames to one tone curve and white balance."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.frame import Frame

LEAST_CHANGE = 15  # Levels of a channel's mean. Less may come from the content.
QUANTILES = np.linspace(0, 1, 33)
SAMPLED = 96, 72


def at_tones_of(model: Frame, frame: Frame) -> Frame:
    """A pair has no history that would tell a change of the camera's settings from a mover."""
    wanted, own = (each.resized(SAMPLED).reshape(-1, 3) for each in (model, frame))
    if abs(wanted.mean(axis=0) - own.mean(axis=0)).max() < LEAST_CHANGE:
        return frame
    goals, levels = (np.quantile(pixels, QUANTILES, axis=0).T for pixels in (wanted, own))
    curves = [np.interp(np.arange(256), *pair) for pair in zip(levels, goals, strict=True)]
    return Frame(cv2.LUT(frame.image, np.dstack(curves).round().astype(np.uint8)))
