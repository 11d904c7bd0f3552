"""One thread budget for the process, so that the libraries' pools do not fight over the cores."""

from __future__ import annotations

import cv2
import torch
from threadpoolctl import threadpool_limits


def share_threads(threads: int) -> None:
    """The networks get it all. OpenCV, BLAS and Numba work on small arrays here, in the caller's
    thread: waking a pool costs them more than it saves."""
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
