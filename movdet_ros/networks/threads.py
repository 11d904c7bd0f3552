"""One thread budget for the process, so that the libraries' pools do not fight over the cores."""

from __future__ import annotations

import os

import cv2
import torch
from threadpoolctl import threadpool_limits

MOST_USEFUL = 4


def share_threads(budget: int) -> int:
    """The networks get it all. OpenCV, BLAS and Numba work on small arrays here, in the caller's
    thread: waking a pool costs them more than it saves. 0 takes the cores, up to four."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    threads = budget or min(cores, MOST_USEFUL)
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
    return threads
