"""`movdet maps`: the detector's maps as a picture."""

from __future__ import annotations

from argparse import Namespace

import cv2

from movdet_ros.cli.options import configuration, refuse_to_replace
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.detection.factory import build_detector
from movdet_ros.media.drawing import draw_maps
from movdet_ros.media.files import replacing
from movdet_ros.media.sources import open_source


def execute(options: Namespace) -> None:
    settings = configuration(options)
    refuse_to_replace(options.source, options.out)
    if not cv2.haveImageWriter(str(options.out)):
        raise InputError(f"{options.out} must end in .png or .jpg")
    images = {}
    for shot in open_source(options.source, settings.player.topic).shots():
        if shot.number in options.frames:
            images[shot.number] = shot.image
        if shot.number >= max(options.frames):
            break
    if missing := set(options.frames) - set(images):
        raise InputError(f"{options.source} has no frame {min(missing)}; frames count from 1")
    previous, current = (images[number] for number in options.frames)
    analysis = build_detector(settings.detector).analyse_pair(previous, current)
    with replacing(options.out) as scratch:
        scratch.write_bytes(
            cv2.imencode(scratch.suffix, draw_maps(Frame(current), analysis))[1].tobytes()
        )
    print(f"{len(analysis.detections)} detections. Wrote {options.out}")
