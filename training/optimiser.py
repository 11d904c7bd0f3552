"""Muon (Jordan et al., 2024) for convolutions. torch's own takes matrices only, and computes in
bfloat16, which most processors emulate slowly."""

from __future__ import annotations

from collections.abc import Iterable

import torch

MOMENTUM, DECAY = 0.92, 0.03


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[torch.Tensor], lr: torch.Tensor) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - MOMENTUM)
                update = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
                kernel.sub_(group["lr"] * (update.view(kernel.shape) + DECAY * kernel))


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Newton-Schulz steps that take all singular values near 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
