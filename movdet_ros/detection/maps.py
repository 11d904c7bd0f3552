"""Assembles the stages' maps over the whole frame, for people to look at."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.analysis import Maps
from movdet_ros.core.colours import colour_bins
from movdet_ros.detection.box_fitting import Blob
from movdet_ros.detection.silhouettes import Silhouettes
from movdet_ros.detection.view import View
from movdet_ros.papers.probability import colour_probability


def maps_of_blobs(view: View, blobs: list[Blob]) -> Maps:
    maps = Maps(*np.zeros((4, *view.grey.shape), np.float32))
    for blob in blobs:
        for whole, part in zip(
            maps, (blob.moving, blob.colour, blob.location, blob.target), strict=True
        ):
            area = whole[blob.window.pixels()]
            np.maximum(area, np.minimum(part, 1), out=area)
    return maps


def maps_of_silhouettes(view: View, silhouettes: Silhouettes) -> Maps:
    """A silhouette is boxed as it is. Its colour and location maps only show what it holds."""
    moving = silhouettes.movers.astype(np.float32)
    return Maps(
        moving,
        colour_probability(colour_bins(view.image), silhouettes.movers),
        cv2.GaussianBlur(moving, (0, 0), 4),
        np.minimum(silhouettes.evidence / 2, 1),
    )
