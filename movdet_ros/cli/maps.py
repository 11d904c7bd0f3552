"""`movdet maps`: the picture that `debug_maps` shows after a stretch of frames."""

from __future__ import annotations

from argparse import Namespace

import cv2

from movdet_ros.cli.options import configuration, open_footage, refuse_to_replace
from movdet_ros.core.clock import StreamClock
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.factory import build_detector
from movdet_ros.outputs.drawing import draw_maps
from movdet_ros.outputs.files import replacing


def execute(options: Namespace) -> None:
    settings = configuration(options)
    refuse_to_replace(options.source, options.out)
    if not cv2.haveImageWriter(str(options.out)):
        raise InputError(f"{options.out} must end in .png or .jpg")
    (first, last), detector, clock = (
        sorted(options.frames),
        build_detector(settings.detector),
        StreamClock(),
    )
    for shot in open_footage(options, settings).shots():
        if first <= shot.number <= last:
            frame = Frame(shot.image)
            seconds = clock.tick(shot.seconds, frame.size).seconds
            analysis = detector.analyse(
                Observation(frame, seconds, shot.depth, shot.camera, shot.pose)
            )
        if shot.number >= last:
            break
    if shot.number != last or first < 1:
        raise InputError(
            f"the source has no frame {last if first > 0 else first}; frames count from 1"
        )
    with replacing(options.out) as scratch:
        scratch.write_bytes(cv2.imencode(scratch.suffix, draw_maps(frame, analysis))[1].tobytes())
    print(f"{len(analysis.detections)} detections. Wrote {options.out}")
