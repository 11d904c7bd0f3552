"""The detector's networks in torch: for a GPU, and to export them for a processor."""

from __future__ import annotations

import numpy as np
import torch
from safetensors.torch import load_file

from movdet_ros.detection.cues import CHANNELS
from movdet_ros.detection.looks import Looks
from movdet_ros.detection.network import MotionNetwork
from movdet_ros.detection.runtime import TRAINED, Continuation, Pending
from movdet_ros.networks.device import Placement
from movdet_ros.networks.export import to_onnx
from movdet_ros.networks.replay import Replayed


def trained_network() -> MotionNetwork:
    network = MotionNetwork()
    network.load_state_dict(load_file(TRAINED))
    return network.eval()


def exported(part: str) -> bytes:
    """`part` is `looks` or `network`."""
    looks, image = Looks().eval(), torch.zeros(1, 240, 320, 3, dtype=torch.uint8)
    if part == "looks":
        return to_onnx(looks, {"image": image}, {"image": (1, 2)})
    shallow, deep = (maps.detach() for maps in looks(image))
    inputs = {"cues": torch.zeros(1, CHANNELS, 60, 80), "shallow": shallow, "deep": deep}
    return to_onnx(trained_network(), inputs, dict.fromkeys(inputs, (2, 3)))


class TorchRuntime:
    def __init__(self, placement: Placement) -> None:
        self.placement, self._device = str(placement), placement.device
        looks, network = (
            module.eval().to(placement.device, placement.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
            for module in (Looks(), trained_network())
        )
        self._looks = Replayed(looks)
        self._network = Replayed(
            lambda cues, *maps: [network(cues.to(placement.dtype), *maps).float()]
        )

    def begin(self, image: np.ndarray) -> Continuation:
        features = self._looks(self._device, torch.from_numpy(image[None]))

        def go_on(cues: np.ndarray) -> Pending:
            (maps,) = self._network(self._device, torch.from_numpy(cues[None]), *features)
            return lambda: maps[0].cpu().numpy()

        return go_on
