"""The trained network in 8 bits, as a processor runs it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from movdet_ros.detection.torch_runtime import exported
from movdet_ros.detection.weights_file import Trained
from movdet_ros.networks.onnx_session import OnnxSession

# Only after `onnx_session`, which turns its telemetry off.
from onnxruntime import quantization  # isort: skip

PERCENTILE = 99.999  # Of a layer's values. Clipping the rest leaves finer steps for these.
# Rounding costs these layers most, and saves little time.
KEPT_IN_FLOAT = ["/stem/stem.0/Conv", "/stem/stem.2/Relu", "/head/Conv", "/coarse_head/Conv"]


class _Calibration(quantization.CalibrationDataReader):
    """The network's inputs for every second example of a shard."""

    def __init__(self, trained: Trained, shard: Path) -> None:
        self._inputs = self._of(OnnxSession(exported("backbone", trained), 1), np.load(shard))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)

    def _of(self, backbone: OnnxSession, records: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        for record in records[::2]:
            shallow, deep = backbone(record["image"][None].copy())
            cues = record["cues"].transpose(2, 0, 1)[None].copy()
            yield {"cues": cues, "shallow": shallow, "deep": deep}


def quantised(trained: Trained, shard: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model, goal = Path(folder) / "network.onnx", Path(folder) / "int8.onnx"
        model.write_bytes(exported("network", trained))
        quantization.quantize_static(
            model,
            goal,
            _Calibration(trained, shard),
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_exclude=KEPT_IN_FLOAT,
            per_channel=True,
            # Weights of 7 bits: AVX2 adds pairs of products in 16 bits, which would overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.Percentile,
            # The release that fits Humble's NumPy gets ReLU wrong on a symmetric range.
            extra_options={"CalibPercentile": PERCENTILE, "CalibTensorRangeSymmetric": False},
        )
        return goal.read_bytes()
