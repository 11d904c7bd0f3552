import numpy as np
import pytest
from footage import RATE, frame_with, walk, walk_frames

from movdet_ros import Box, MovdetError, Pipeline
from movdet_ros.core.frame import Frame
from movdet_ros.tracking.picking import thing_at

STANDS = Box(200, 120, 36, 60)


def test_a_pixel_chooses_the_mover_there_or_else_the_thing():
    pipeline = Pipeline(tracker={"single_target": True})
    with pytest.raises(MovdetError, match="no frame"):
        pipeline.pick_track(5, 5)
    for index in range(15):
        result = pipeline.process(frame_with(walk(index), STANDS), index / RATE)
    assert result.target is None
    assert pipeline.pick_track(*walk(14).centre) == result.tracks[0].id
    assert pipeline.process(frame_with(walk(15), STANDS), 15 / RATE).target.box.iou(walk(15)) > 0.6
    name = pipeline.pick_track(210, 140)
    result = pipeline.process(frame_with(walk(16), STANDS), 16 / RATE)
    assert result.target.id == name and result.target.box.iou(STANDS) > 0.7
    for pixel in ((-1, 5), (5, 241), (np.nan, 5), ("5", 5)):
        with pytest.raises(MovdetError, match="no pixel of the 320x240 frame"):
            pipeline.pick_track(*pixel)


def test_the_target_is_the_last_choice_and_never_an_earlier_one():
    pipeline, frames = Pipeline(), walk_frames(3)
    pipeline.process(frames[1], 0)
    pipeline.start_track(walk(1))
    pipeline.stop_track(pipeline.pick_track(250, 60))
    result = pipeline.process(frames[2], 1 / RATE)
    assert len(result.tracks) == 1 and result.target is None


@pytest.mark.parametrize("pixel", [(0, 0), (160, 120), (320, 240)])
def test_a_blank_wall_gives_a_box_around_the_pixel(pixel):
    box = thing_at(Frame(np.full((240, 320, 3), 90, np.uint8)), *pixel)
    assert box.inside(Box.around(*pixel, 80, 80)) == 1 and box.side > 8
