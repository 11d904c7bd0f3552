"""A second thread, for work that runs beside the caller's own."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


class Helper:
    """With one of `threads`, there is no second one, and work is done when it is waited for."""

    def __init__(self, threads: int) -> None:
        self._is_alone = threads < 2
        self._pool, self._process = ThreadPoolExecutor(1), os.getpid()

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """Returns at once. Call what it returns once, to wait for the result."""
        if self._is_alone:
            return work
        if self._process != os.getpid():
            # A fork copies the pool, but not its thread.
            self._pool, self._process = ThreadPoolExecutor(1), os.getpid()
        return self._pool.submit(work).result
