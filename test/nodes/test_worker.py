import threading
from functools import partial

import pytest

from movdet_ros.nodes import worker as module
from movdet_ros.nodes.worker import BACKLOG, BURST, Worker

PATIENCE = 60


def busy_worker(drops):
    """A worker whose job in hand ends when the returned event is set."""
    worker, began, release = Worker(lambda: drops.append(1)), threading.Event(), threading.Event()
    worker.submit(lambda: (began.set(), release.wait(PATIENCE)))
    assert began.wait(PATIENCE)
    return worker, release


@pytest.mark.parametrize(("burst_seconds", "room"), [(1e6, BURST), (0, BACKLOG)])
def test_a_full_queue_drops_its_oldest_jobs(monkeypatch, burst_seconds, room):
    monkeypatch.setattr(module, "BURST_SECONDS", burst_seconds)
    drops, done, finished = [], [], threading.Event()
    worker, release = busy_worker(drops)
    for number in range(19):
        worker.submit(partial(done.append, number))
    worker.submit(finished.set)
    release.set()
    assert finished.wait(PATIENCE)
    worker.stop()
    assert done == list(range(20 - room, 19)) and len(drops) == 20 - room


def test_stop_drops_what_waits():
    drops, done = [], []
    worker, release = busy_worker(drops)
    worker.submit(partial(done.append, 1))
    stopping = threading.Thread(target=worker.stop)
    stopping.start()
    with worker.changed:
        assert worker.changed.wait_for(lambda: not worker.running, PATIENCE)
    assert stopping.is_alive()
    release.set()
    stopping.join()
    assert drops and not done


def test_an_error_is_kept_for_the_node_to_raise():
    worker, began = Worker(lambda: None), threading.Event()
    worker.submit(lambda: (began.set(), 1 / 0))
    assert began.wait(PATIENCE)
    worker.stop()
    assert isinstance(worker.failure, ZeroDivisionError)
