"""The detector's networks in torch: for a GPU, and to export them for a processor."""

from __future__ import annotations

import numpy as np
import torch

from movdet_ros.core.errors import WeightsError
from movdet_ros.detection.backbone import Backbone
from movdet_ros.detection.cues import CHANNELS
from movdet_ros.detection.network import MotionNetwork
from movdet_ros.detection.runtime import Continuation, Pending
from movdet_ros.detection.weights_file import Trained
from movdet_ros.motion.working_image import CELL
from movdet_ros.networks.device import Placement
from movdet_ros.networks.export import to_onnx
from movdet_ros.networks.replay import Replayed


def trained_network(trained: Trained) -> MotionNetwork:
    network = MotionNetwork(trained.preset)
    try:
        network.load_state_dict({name: torch.tensor(own) for name, own in trained.tensors.items()})
    except RuntimeError:
        raise WeightsError("the weights are for another network; run `make train` again") from None
    return network.eval()


def exported(part: str, trained: Trained) -> bytes:
    """`part` is `backbone` or `network`."""
    backbone = Backbone(trained.preset).eval()
    image = torch.zeros(1, 240, 320, 3, dtype=torch.uint8)
    if part == "backbone":
        return to_onnx(backbone, {"image": image}, {"image": (1, 2)})
    inputs = {"cues": torch.zeros(1, CHANNELS, 60, 80, dtype=torch.int8)}
    with torch.no_grad():
        inputs |= zip(("shallow", "deep", "semantic"), backbone(image), strict=False)
    return to_onnx(trained_network(trained), inputs, dict.fromkeys(inputs, (2, 3)))


class TorchRuntime:
    def __init__(self, placement: Placement, trained: Trained) -> None:
        self.placement, self._device = str(placement), placement.device
        backbone, network = (
            module.eval().to(placement.device, placement.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
            for module in (Backbone(trained.preset), trained_network(trained))
        )

        def maps(data: torch.Tensor, rows: int, cols: int) -> list[torch.Tensor]:
            cues, image = data.tensor_split([CHANNELS * rows * cols])
            planes = cues.view(torch.int8).view(1, CHANNELS, rows, cols)
            return [
                network(planes, *backbone(image.view(1, CELL * rows, CELL * cols, 3)))[0].float()
            ]

        self._maps = Replayed(maps)

    def begin(self, image: np.ndarray, *, is_overlapped: bool) -> Continuation:
        """Launches cost more than the work here, so image and cues go up together, to one graph."""

        def go_on(cues: np.ndarray) -> Pending:
            data = torch.from_numpy(np.concatenate([cues.view(np.uint8), image], axis=None))
            (maps,) = self._maps(self._device, data, rows=cues.shape[1], cols=cues.shape[2])
            return lambda: maps.cpu().numpy()

        return go_on
