"""Turns a torch module into an ONNX model that takes any image size."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn


def to_onnx(
    module: nn.Module,
    examples: Mapping[str, torch.Tensor],
    free_axes: Mapping[str, tuple[int, ...]],
) -> bytes:
    """`free_axes` names the axes of each input whose length may vary."""
    model: Any = io.BytesIO()
    sizes = {name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in free_axes.items()}
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is the one that every supported torch has, without further packages.
        # It is deprecated, so setup.py admits no torch newer than the one that it was tested with.
        warnings.simplefilter("ignore")
        options: Any = {"dynamo": False} if torch.__version__ >= "2.5" else {}
        torch.onnx.export(
            module.eval(),
            tuple(examples.values()),
            model,
            input_names=list(examples),
            dynamic_axes=sizes,
            opset_version=17,
            **options,
        )
    return model.getvalue()
