import itertools
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from movdet_ros.sources.threads import AHEAD, read_ahead

BUSY_IN_OPENCV = """
import threading, time
import cv2, numpy as np
from movdet_ros.sources.threads import read_ahead

def frames():
    image = np.zeros((300, 300), np.uint8)
    while True:
        yield image
        for _ in range(300):
            cv2.medianBlur(image, 7)

stop = threading.Event()
for _ in read_ahead(frames(), stop):
    time.sleep(0.01)
    stop.set()
"""


def test_a_program_that_stops_while_a_frame_is_decoded_ends_cleanly():
    done = subprocess.run([sys.executable, "-c", BUSY_IN_OPENCV], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("is_stopped", [True, False])
def test_a_source_that_was_read_far_ahead_is_released_when_its_reader_leaves(is_stopped):
    stop, is_ahead, released = threading.Event(), threading.Event(), []

    def camera():
        try:
            for number in itertools.count():
                if number > AHEAD:
                    is_ahead.set()
                yield number
        finally:
            released.append(True)

    with closing(read_ahead(camera(), stop)) as numbers:
        assert next(numbers) == 0 and is_ahead.wait(10)
        time.sleep(0.05)
        if is_stopped:
            stop.set()
            assert list(numbers) == []
    assert released


def test_a_silent_source_does_not_hold_up_a_stop():
    stop, answer = threading.Event(), threading.Event()

    def silent():
        stop.set()
        answer.wait()
        yield 1

    assert list(read_ahead(silent(), stop)) == []
    answer.set()
