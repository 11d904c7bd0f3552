"""Functions of tensors that replay as CUDA graphs: one launch in place of one per operation."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import torch

Tensors = Sequence[torch.Tensor]
MOST_GRAPHS = 16
WARM_UP_RUNS = 3
# CUDA allows a process one capture at a time, and a graph's buffers serve one caller at a time.
_LOCK = threading.Lock()


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensors
    outputs: Tensors


class Replayed:
    """Wraps a function whose work depends only on the shapes of its tensors, and on its options.

    The function must not read values back to the host, nor use a tensor that may be freed and is
    not among its arguments. Off CUDA it is simply called. One that `learns` may use gradients.
    """

    def __init__(self, function: Callable[..., Tensors], *, learns: bool = False) -> None:
        self._function, self._learns = function, learns
        self._graphs: dict[Hashable, _Graph] = {}

    def __call__(
        self, device: torch.device, *tensors: torch.Tensor, **options: Hashable
    ) -> Tensors:
        """Moves the tensors to the device, and returns without waiting for it."""
        with torch.inference_mode(not self._learns):
            if device.type != "cuda":
                return self._function(*(tensor.to(device) for tensor in tensors), **options)
            with _LOCK, torch.cuda.device(device):
                return self._replay(device, tensors, options)

    def _replay(
        self, device: torch.device, tensors: Tensors, options: dict[str, Hashable]
    ) -> Tensors:
        key = (device, *((tensor.shape, tensor.dtype) for tensor in tensors), *options.items())
        # Put back at the end, so that the first entry is the one unused for longest.
        self._graphs[key] = captured = self._graphs.pop(key, None) or self._capture(
            [tensor.to(device, copy=True) for tensor in tensors], options
        )
        if len(self._graphs) > MOST_GRAPHS:
            del self._graphs[next(iter(self._graphs))]
        for buffer, tensor in zip(captured.inputs, tensors, strict=True):
            buffer.copy_(tensor if tensor.is_cuda else tensor.pin_memory(), non_blocking=True)
        captured.graph.replay()
        return [output.clone() for output in captured.outputs]

    def _capture(self, inputs: Tensors, options: dict[str, Hashable]) -> _Graph:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        # cuDNN and cuBLAS set themselves up in their first runs, which a capture would not allow.
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_RUNS):
                self._function(*inputs, **options)
        # Another node's thread may be using the GPU meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._function(*inputs, **options)
        torch.cuda.current_stream().wait_stream(stream)
        return _Graph(graph, inputs, outputs)
