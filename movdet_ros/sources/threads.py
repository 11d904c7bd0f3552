"""Reading and writing beside the main work. Both mostly release the GIL."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
AHEAD = 4
# Seconds to wait for the item in hand. A source that takes longer is taken to be silent.
LAST_READ = 3.0


def read_ahead(items: Generator[T, None, None], stop: threading.Event) -> Generator[T, None, None]:
    """Ends soon after `stop` is set, even while the source is silent. Closing it closes `items`."""
    ready: queue.Queue[list[T] | Exception] = queue.Queue(AHEAD)
    unwanted = threading.Event()

    def read() -> None:
        try:
            with closing(items):
                for item in items:
                    ready.put([item])
                    if unwanted.is_set():
                        return
            ready.put([])
        except Exception as error:
            ready.put(error)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while not stop.is_set():
            try:
                found = ready.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(found, Exception):
                raise found
            if not found:
                return
            yield found[0]
    finally:
        unwanted.set()
        while not ready.empty():
            ready.get()
        # A thread that comes back from OpenCV while Python exits aborts the process.
        reader.join(LAST_READ)


@contextmanager
def write_behind(write: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """Calls `write` in order on another thread. Its errors are raised here, a few calls later."""
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as writer:

        def submit(*arguments: Any) -> None:
            pending.append(writer.submit(write, *arguments))
            if len(pending) > AHEAD:
                pending.popleft().result()

        yield submit
    for call in pending:
        call.result()
