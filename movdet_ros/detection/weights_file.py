"""The file of a trained network: its weights, how they were made, and for which cues."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from movdet_ros.core.errors import WeightsError
from movdet_ros.detection.cues import VERSION

QUANTISED = "int8.onnx"  # The name of the tensor that holds that model's bytes.


class Trained(NamedTuple):
    """`recipe` holds the arguments of `python -m training`. `quantised` is an ONNX model."""

    preset: str
    recipe: Mapping[str, object]
    tensors: dict[str, np.ndarray]
    quantised: bytes | None = None

    def as_bytes(self) -> bytes:
        model = {QUANTISED: np.frombuffer(self.quantised, np.uint8)} if self.quantised else {}
        about = {"preset": self.preset, "cues": VERSION, "recipe": self.recipe}
        return save(self.tensors | model, {"movdet": json.dumps(about)})


def shipped(preset: str) -> Path:
    return Path(__file__).with_name(f"weights.{preset}.safetensors")


def read_trained(path: Path, preset: str) -> Trained:
    try:
        with safe_open(path, "np") as file:
            about = json.loads(file.metadata()["movdet"])
            own, version, recipe = about["preset"], about["cues"], about["recipe"]
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError:
        raise WeightsError(f"cannot read the weights {path}") from None
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise WeightsError(
            f"{path} is not a file that `make train` of this release wrote"
        ) from None
    if version != VERSION:
        raise WeightsError(
            f"{path} was trained on cues of version {version}, and this release makes version "
            f"{VERSION}; run `make train` again"
        )
    if own != preset:
        raise WeightsError(f"{path} holds the weights of the preset {own}, not of {preset}")
    model = tensors.pop(QUANTISED, None)
    return Trained(preset, recipe, tensors, None if model is None else model.tobytes())
