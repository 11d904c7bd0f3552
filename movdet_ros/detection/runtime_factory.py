"""Runs the detector's two networks: exported on a processor, and in torch on a GPU."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np

from movdet_ros.core.errors import WeightsError
from movdet_ros.detection.runtime import Continuation, Runtime
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.detection.weights_file import Trained, read_trained, shipped
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.helper import Helper
from movdet_ros.networks.onnx_session import OnnxSession, cached_model
from movdet_ros.networks.weights import SOURCES, ensure_weights


def _exported(part: str, trained: Trained) -> Path | bytes:
    digest = hashlib.sha256(Path(__file__).with_name(f"{part}.py").read_bytes())
    digest.update(repr((SOURCES, trained.preset)).encode())
    if part == "network":
        digest.update(trained.as_bytes())

    def export() -> bytes:
        from movdet_ros.detection.torch_runtime import exported

        return exported(part, trained)

    return cached_model(f"detector-{part}-{digest.hexdigest()[:12]}", export)


class ProcessorRuntime:
    def __init__(self, threads: int, trained: Trained, is_overlapped: bool = False) -> None:
        ensure_weights("mobilenet")
        self.placement = f"cpu ({'int8' if trained.quantised else 'float32'})"
        models = _exported("backbone", trained), trained.quantised or _exported("network", trained)
        # One core is the caller's while it makes the cues, and afterwards if it has other work.
        self._backbone = OnnxSession(models[0], max(threads - 1, 1))
        self._network = OnnxSession(models[1], max(threads - is_overlapped, 1))
        self._helper = Helper(threads)

    def begin(self, image: np.ndarray) -> Continuation:
        features = self._helper.start(lambda: self._backbone(image[None]))
        return lambda cues: self._helper.start(lambda: self._network(cues[None], *features())[0][0])


def load_runtime(settings: DetectorSettings, is_overlapped: bool) -> Runtime:
    """One shared instance per process. Only a GPU, or the first export, needs torch."""
    path = Path(settings.weights).expanduser() if settings.weights else shipped(settings.preset)
    written = path.stat().st_mtime_ns if path.is_file() else None
    return _loaded(settings.compute, settings.preset, path, written, is_overlapped)


@lru_cache(maxsize=4)
def _loaded(
    compute: ComputeSettings, preset: str, path: Path, written: int | None, is_overlapped: bool
) -> Runtime:
    if written is None:
        raise WeightsError(f"the weights {path} are no file")
    trained = read_trained(path, preset)
    if compute.may_use_gpu:
        from movdet_ros.detection.torch_runtime import TorchRuntime
        from movdet_ros.networks.device import choose_placement

        if (placement := choose_placement(compute)).device.type != "cpu":
            return TorchRuntime(placement, trained)
    if compute.precision != "auto":
        trained = trained._replace(quantised=None)
    return ProcessorRuntime(compute.thread_count, trained, is_overlapped)
