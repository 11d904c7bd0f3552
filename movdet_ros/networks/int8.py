"""ResNet-18 in 8-bit integers on ONNX Runtime, for processors that multiply them natively."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn import functional

from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD, resnet18_stages
from movdet_ros.networks.device import Placement

# Its builds report to their maker unless this is set before the import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

GREY = 114  # The pixel value that pads the image, between the means of ImageNet's channels.
OPSETS = (helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1))


class Int8Resnet:
    placement = Placement(torch.device("cpu"), torch.int8)

    def __init__(self, threads: int) -> None:
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads
        # An idle thread that spins would take a core from the tracker.
        self._options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._sessions: dict[tuple[str, ...], onnxruntime.InferenceSession] = {}

    def __call__(self, images: np.ndarray, layers: Sequence[str]) -> list[torch.Tensor]:
        names = tuple(layers)
        # A session always runs its whole graph, so each choice of layers gets its own.
        if names not in self._sessions:
            self._sessions[names] = onnxruntime.InferenceSession(
                _quantised_resnet(names), self._options, providers=["CPUExecutionProvider"]
            )
        maps = self._sessions[names].run(list(names), {"images": images})
        return [torch.from_numpy(layer).permute(0, 3, 1, 2) for layer in maps]


@torch.inference_mode()
def _quantised_resnet(layers: tuple[str, ...]) -> bytes:
    stages: dict[str, Any] = resnet18_stages()
    graph = _Graph()
    maps = graph.stem(stages.pop("stem")[0], _dead_leaves())
    for name, blocks in stages.items():
        for block in blocks:
            branch = graph.conv(graph.conv(maps, block.first, relu=True), block.second)
            maps = graph.add(graph.conv(maps, block.shortcut) if block.shortcut else maps, branch)
        if name in layers:
            graph.output(name, maps)
        if len(graph.outputs) == len(layers):
            break
    return graph.serialised()


def _dead_leaves() -> np.ndarray:
    """Overlapping discs and bars of all sizes, which stir a CNN about as much as photographs do.

    They set the ranges of the activations, so that no footage is needed.
    """
    rng, image = np.random.default_rng(0), np.zeros((160, 160, 3), np.uint8)
    for size in np.geomspace(100, 1, 300):
        colour = (rng.uniform(0, 255) + rng.normal(0, 35, 3)).clip(0, 255).tolist()
        start = rng.integers(0, 160, 2)
        end = start + np.rint(rng.normal(0, 20, 2)).astype(int) * rng.integers(2)
        cv2.line(image, start.tolist(), end.tolist(), colour, round(size), cv2.LINE_AA)
    return image


class _Maps(NamedTuple):
    """A `uint8` tensor that stands for scale * (value - zero). `sample` is its true value."""

    name: str
    scale: np.float32
    zero: np.uint8
    sample: torch.Tensor


class _Graph:
    """Writes quantised operators, and runs them in floats on a sample to find their ranges."""

    def __init__(self) -> None:
        self.outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def stem(self, conv: nn.Conv2d, sample: np.ndarray) -> _Maps:
        """BGR bytes are the input as they are: the normalisation goes into the weights."""
        assert conv.bias is not None
        mean, std = (255 * torch.tensor(x).view(3, 1, 1) for x in (IMAGENET_MEAN, IMAGENET_STD))
        conv.bias += (conv.weight * (GREY - mean) / std).sum((1, 2, 3))
        conv.weight.copy_((conv.weight / std).flip(1))
        images = _Maps(
            self._node("Transpose", "images", perm=(0, 3, 1, 2)),
            np.float32(1),
            np.uint8(GREY),
            torch.from_numpy(sample)[None].permute(0, 3, 1, 2).float() - GREY,
        )
        maps = self.conv(images, conv, relu=True)
        pooled = self._node("MaxPool", maps.name, kernel_shape=(3, 3), strides=(2, 2), pads=[1] * 4)
        return maps._replace(name=pooled, sample=functional.max_pool2d(maps.sample, 3, 2, 1))

    def conv(self, maps: _Maps, conv: nn.Conv2d, relu: bool = False) -> _Maps:
        assert conv.bias is not None
        sample = conv(maps.sample).relu() if relu else conv(maps.sample)
        weight = conv.weight.detach().numpy()
        # The floor keeps the bias of a dead channel within 32 bits.
        steps = np.maximum(abs(weight).max(axis=(1, 2, 3)) / 127, 1e-6)
        weights = np.rint(weight / steps[:, None, None, None]).astype(np.int8)
        bias = np.rint(conv.bias.detach().numpy() / (steps * maps.scale)).astype(np.int32)
        span = _range(sample)
        inputs = *maps[:3], weights, steps, np.zeros(len(steps), np.int8), *span, bias
        name = self._node("QLinearConv", *inputs, strides=conv.stride, pads=conv.padding * 2)
        return _Maps(name, *span, sample)

    def add(self, first: _Maps, second: _Maps) -> _Maps:
        """With the ReLU that follows, which a range that starts at zero performs."""
        sample = (first.sample + second.sample).relu()
        span = _range(sample)
        name = self._node("QLinearAdd", *first[:3], *second[:3], *span, domain="com.microsoft")
        return _Maps(name, *span, sample)

    def output(self, name: str, maps: _Maps) -> None:
        channels_last = self._node("Transpose", maps.name, perm=(0, 2, 3, 1))
        floats = self._node("DequantizeLinear", channels_last, maps.scale, maps.zero)
        self._nodes.append(helper.make_node("Identity", [floats], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4))

    def serialised(self) -> bytes:
        images = helper.make_tensor_value_info("images", TensorProto.UINT8, ["n", "h", "w", 3])
        graph = helper.make_graph(self._nodes, "resnet18", [images], self.outputs, self._constants)
        return helper.make_model(graph, opset_imports=OPSETS, ir_version=7).SerializeToString()

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [part if isinstance(part, str) else self._constant(part) for part in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"n{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def _constant(self, value: np.ndarray) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _range(sample: torch.Tensor) -> tuple[np.float32, np.uint8]:
    """The scale and the zero that span the sample."""
    low, high = min(float(sample.min()), 0.0), float(sample.max())
    return np.float32((high - low) / 255), np.uint8(round(-255 * low / (high - low)))
