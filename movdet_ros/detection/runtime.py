"""Runs the detector's two networks: exported on a processor, and in torch on a GPU."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.onnx_session import OnnxSession, cached_model
from movdet_ros.networks.weights import SOURCES, ensure_weights

TRAINED = Path(__file__).with_name("weights.safetensors")
Finish = Callable[[np.ndarray], np.ndarray]


class Runtime(Protocol):
    placement: str

    def begin(self, image: np.ndarray) -> Finish:
        """Starts on a working image's features, which need no cues, and returns at once.

        The result takes the packed cues, and gives the network's maps (6, rows, cols).
        """


class ProcessorRuntime:
    placement = "cpu (float32)"

    def __init__(self, threads: int) -> None:
        sources = [
            TRAINED,
            *map(Path(__file__).with_name, ("network.py", "looks.py")),
        ]
        digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + repr(SOURCES).encode())
        ensure_weights("mobilenet")

        def session(part: str, count: int) -> OnnxSession:
            def export() -> bytes:
                from movdet_ros.detection.torch_runtime import exported

                return exported(part)

            return OnnxSession(
                cached_model(f"detector-{part}-{digest.hexdigest()[:12]}", export), count
            )

        # The caller's thread makes the cues meanwhile.
        self._looks, self._network = (
            session("looks", max(threads - 1, 1)),
            session("network", threads),
        )
        self._helper = ThreadPoolExecutor(1) if threads > 1 else None

    def begin(self, image: np.ndarray) -> Finish:
        pending = self._helper.submit(self._looks, image[None]) if self._helper else None

        def finish(cues: np.ndarray) -> np.ndarray:
            features = pending.result() if pending else self._looks(image[None])
            return self._network(cues[None].astype(np.float32), *features)[0][0]

        return finish


@lru_cache(maxsize=4)
def load_runtime(compute: ComputeSettings) -> Runtime:
    """One shared instance per process. Only a GPU, or the first export, needs torch."""
    if compute.may_use_gpu:
        from movdet_ros.detection.torch_runtime import TorchRuntime
        from movdet_ros.networks.device import choose_placement

        if (placement := choose_placement(compute)).device.type != "cpu":
            return TorchRuntime(placement)
    return ProcessorRuntime(compute.thread_count)
