"""Runs the detector's two networks: exported on a processor, and in torch on a GPU."""

from __future__ import annotations

import hashlib
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from movdet_ros.core.errors import WeightsError
from movdet_ros.detection.runtime import Continuation, Pending, Runtime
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
    def __init__(self, threads: int, trained: Trained) -> None:
        ensure_weights("mobilenet")
        self.placement = f"cpu ({'int8' if trained.quantised else 'float32'})"
        network = trained.quantised or _exported("network", trained)
        # One core is the caller's while it makes the cues, and afterwards if it has other work.
        self._threads, self._spare_threads = threads, max(threads - 1, 1)
        self._backbone = OnnxSession(_exported("backbone", trained), self._spare_threads)
        self._network_on = cache(partial(OnnxSession, network))
        self._helper = Helper(threads)

    def begin(self, image: np.ndarray, *, is_overlapped: bool) -> Continuation:
        features = self._helper.start(lambda: self._backbone(image[None]))
        network = self._network_on(self._spare_threads if is_overlapped else self._threads)

        def go_on(cues: np.ndarray) -> Pending:
            def maps() -> np.ndarray:
                return network(cues[None], *features())[0][0]

            return self._helper.start(maps) if is_overlapped else maps

        return go_on


def load_runtime(settings: DetectorSettings) -> Runtime:
    """One shared instance per process. Only a GPU, or the first export, needs torch."""
    path = Path(settings.weights).expanduser() if settings.weights else shipped(settings.preset)
    written = path.stat().st_mtime_ns if path.is_file() else None
    return _loaded(settings.compute, settings.preset, path, written)


@lru_cache(maxsize=4)
def _loaded(compute: ComputeSettings, preset: str, path: Path, written: int | None) -> Runtime:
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
    return ProcessorRuntime(compute.thread_count, trained)
