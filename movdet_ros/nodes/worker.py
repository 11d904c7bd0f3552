"""A thread for a node's heavy work, so that the executor stays free to receive and to report."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable

Job = Callable[[], None]


# Jobs that may wait: in a burst, and when the queue has not been empty for `BURST_SECONDS`.
BURST, BACKLOG, BURST_SECONDS = 8, 2, 1.0


class Worker:
    """When the queue is full the oldest job is dropped, which bounds latency and memory."""

    def __init__(self, on_drop: Callable[[], None]) -> None:
        self.changed = threading.Condition()
        self.failure: BaseException | None = None
        self.running = True
        self._jobs: deque[Job] = deque()
        self._on_drop, self._empty_at = on_drop, time.monotonic()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def is_full(self) -> bool:
        is_burst = time.monotonic() - self._empty_at < BURST_SECONDS
        return len(self._jobs) >= (BURST if is_burst else BACKLOG)

    def submit(self, job: Job) -> None:
        with self.changed:
            if not self._jobs:
                self._empty_at = time.monotonic()
            while self.is_full:
                self._jobs.popleft()
                self._on_drop()
            self._jobs.append(job)
            self.changed.notify_all()

    def stop(self) -> None:
        """Drops what waits, and returns when the job in hand is done."""
        with self.changed:
            self.running = False
            while self._jobs:
                self._jobs.pop()
                self._on_drop()
            self.changed.notify_all()
        self._thread.join()

    def _work(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self._jobs or not self.running)
                if not self.running:
                    return
                job = self._jobs.popleft()
            try:
                job()
            except BaseException as error:  # The node raises it again, so the process ends loudly.
                self.failure = error
                return
