"""`python -m training.quantise`: the trained network in 8 bits, as a processor runs it."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from movdet_ros.detection.runtime import TRAINED, quantised_path
from movdet_ros.detection.torch_runtime import exported
from movdet_ros.networks.onnx_session import OnnxSession
from movdet_ros.outputs.files import replacing
from training.shards import THEMES, shard_examples

# Only after `onnx_session`, which turns its telemetry off.
from onnxruntime import quantization  # isort: skip

SEED, EXAMPLES_PER_THEME = 1, 8
PERCENTILE = 99.999  # Of a layer's values. Clipping the rest leaves finer steps for these.
# Rounding costs these layers most, and saves little time.
KEPT_IN_FLOAT = ["/stem/stem.0/Conv", "/stem/stem.2/Relu", "/head/Conv", "/coarse_head/Conv"]


class _Calibration(quantization.CalibrationDataReader):
    """The network's inputs on rendered scenes of every theme."""

    def __init__(self) -> None:
        self._inputs = self._rendered()

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)

    def _rendered(self) -> Iterator[dict[str, np.ndarray]]:
        backbone = OnnxSession(exported("backbone"), 1)
        for number in range(len(THEMES)):
            for example in itertools.islice(shard_examples(SEED, number), EXAMPLES_PER_THEME):
                shallow, deep = backbone(example.image[None])
                yield {"cues": example.cues[None], "shallow": shallow, "deep": deep}


def quantise(weights: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, replacing(quantised_path(weights)) as goal:
        model = Path(folder) / "network.onnx"
        model.write_bytes(exported("network", weights))
        quantization.quantize_static(
            model,
            goal,
            _Calibration(),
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
    print(f"Wrote {quantised_path(weights)}")


if __name__ == "__main__":
    quantise(TRAINED)
