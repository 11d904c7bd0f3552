"""Runs the detector's two networks: exported on a processor, and in torch on a GPU."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np

from movdet_ros.detection.runtime import TRAINED, Continuation, Runtime, quantised_path
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.helper import Helper
from movdet_ros.networks.onnx_session import OnnxSession, cached_model
from movdet_ros.networks.weights import SOURCES, ensure_weights


def _exported(part: str) -> Path | bytes:
    sources = [TRAINED, *map(Path(__file__).with_name, ("network.py", "backbone.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + repr(SOURCES).encode())

    def export() -> bytes:
        from movdet_ros.detection.torch_runtime import exported

        return exported(part)

    return cached_model(f"detector-{part}-{digest.hexdigest()[:12]}", export)


class ProcessorRuntime:
    def __init__(self, threads: int, *, quantised: bool) -> None:
        ensure_weights("mobilenet")
        self.placement = f"cpu ({'int8' if quantised else 'float32'})"
        network = quantised_path(TRAINED) if quantised else _exported("network")
        # One core is the caller's, which makes the cues meanwhile, and then tracks.
        self._backbone, self._network = (
            OnnxSession(model, max(threads - 1, 1)) for model in (_exported("backbone"), network)
        )
        self._helper = Helper(threads)

    def begin(self, image: np.ndarray) -> Continuation:
        features = self._helper.start(lambda: self._backbone(image[None]))
        return lambda cues: self._helper.start(lambda: self._network(cues[None], *features())[0][0])


@lru_cache(maxsize=4)
def load_runtime(compute: ComputeSettings, *, may_quantise: bool) -> Runtime:
    """One shared instance per process. Only a GPU, or the first export, needs torch."""
    if compute.may_use_gpu:
        from movdet_ros.detection.torch_runtime import TorchRuntime
        from movdet_ros.networks.device import choose_placement

        if (placement := choose_placement(compute)).device.type != "cpu":
            return TorchRuntime(placement)
    quantised = may_quantise and compute.precision == "auto"
    return ProcessorRuntime(compute.thread_count, quantised=quantised)
