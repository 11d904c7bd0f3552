import time

from movdet_ros import Box, Detection
from movdet_ros.nodes.detection_inbox import KEPT, DetectionInbox, Unanswered
from movdet_ros.tracking.measurement import Source

FOUND = [Detection(Box(0, 0, 9, 9), 1.0)]


def frame(stamp, arrived=None):
    return Unanswered(stamp, time.monotonic() if arrived is None else arrived, stamp / 10)


def test_detections_that_outrun_their_frame_wait_for_it():
    inbox = DetectionInbox()
    inbox.deliver(2, FOUND, Source.EXTERNAL)
    assert inbox.take_own(frame(1), patience=60) is None
    assert inbox.take_own(frame(2), patience=60).detections == FOUND and not inbox.unmatched


def test_late_detections_go_to_their_own_frame_once():
    inbox = DetectionInbox()
    inbox.take_own(frame(1, time.monotonic() - 5), patience=60)
    inbox.deliver(1, FOUND, Source.EXTERNAL)
    ((seconds, delivery),) = inbox.take_late(2)
    assert (seconds, delivery.detections) == (0.1, FOUND) and inbox.delay >= 5
    inbox.deliver(1, FOUND, Source.EXTERNAL)
    assert not inbox.take_late(2) and inbox.take_own(frame(2), patience=60) is None
    assert inbox.unmatched == 1 and inbox.is_failing


def test_a_frame_stops_waiting_once_the_detector_has_passed_it():
    inbox, arrived = DetectionInbox(), time.monotonic() - 1
    assert not inbox.settles(1, arrived)
    inbox.deliver(2, None, Source.CANDIDATE)
    assert inbox.settles(1, arrived) and not inbox.settles(3, arrived)


def test_silence_counts_only_while_frames_come():
    inbox = DetectionInbox()
    for stamp in range(4):
        inbox.take_own(frame(stamp, 100.0 + stamp), patience=60)
    assert inbox.silence() == 3
    inbox.deliver(3, [], Source.EXTERNAL)
    assert inbox.silence() == 0


def test_after_a_restart_old_frames_take_nothing_and_a_flood_is_bounded():
    inbox = DetectionInbox()
    inbox.take_own(frame(1), patience=60)
    inbox.restart()
    for _ in range(3 * KEPT):
        inbox.deliver(1, FOUND, Source.EXTERNAL)
    assert not inbox.take_late(5) and inbox.take_own(frame(5), patience=60) is None
    assert inbox.unmatched == KEPT
