"""Runs an exported network on the processor, without torch."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from movdet_ros.networks.weights import weights_folder

# Its builds report to their maker unless this is set before the import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime


def processor_session(
    model: Path | bytes, options: onnxruntime.SessionOptions | None = None
) -> onnxruntime.InferenceSession:
    # The release that fits Humble's NumPy takes no Path.
    source = model if isinstance(model, bytes) else str(model)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


class OnnxSession:
    def __init__(self, model: Path | bytes, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It keeps a second copy of the working memory.
        # An idle thread that spins would take a core from the tracker.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = processor_session(model, options)
        self._names = [given.name for given in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))


def cached_model(name: str, export: Callable[[], bytes]) -> Path | bytes:
    """Exports once, to beside the weights. Where that folder is read-only, it exports each time."""
    path = weights_folder() / f"{name}.onnx"
    if path.exists():
        return path
    model = export()
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        scratch = Path(folder) / path.name
        scratch.write_bytes(model)
        scratch.replace(path)
    return model
