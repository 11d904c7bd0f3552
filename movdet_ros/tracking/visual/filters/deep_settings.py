"""Settings of the filters on CNN features, apart from their code so that torch loads on demand."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import Settings, setting


@dataclass(frozen=True)
class HcftSettings(Settings):
    padding: float = setting(1.8, "The window is the target times (1 + padding).", 0.2, 5)
    large_padding: float = setting(1.0, "Padding of a target above 5% of the frame.", 0.2, 5)
    tall_padding: float = setting(0.4, "Vertical padding of a target over twice as tall.", 0.2, 5)
    regularisation: float = setting(1e-4, "Ridge term, lambda.", 1e-8, 1)
    learning_rate: float = setting(0.01, "Weight of each new sample.", 0, 1)
    label_sigma: float = setting(0.1, "Width of the wanted peak, in target sizes.", 0.01, 1)
    layer_weights: tuple[float, ...] = setting(
        (1.0, 0.5, 0.25), "Weights of conv5_3, conv4_3 and conv3_3.", 0, 10
    )
    input_size: int = setting(160, "Side of the window as VGG16 sees it.", 64, 448, "px")

    def check(self) -> None:
        if len(self.layer_weights) != 3 or sum(self.layer_weights) == 0:
            raise SettingsError("layer_weights must be three numbers, not all zero")


@dataclass(frozen=True)
class CcotSettings(Settings):
    search_area: float = setting(5.0, "Side of the square window, in target sizes.", 2, 8)
    learning_rate: float = setting(0.0075, "Weight of each new sample.", 0.0001, 0.5)
    label_sigma: float = setting(0.0833, "Width of the wanted peak, in target sizes.", 0.01, 1)
    centre_penalty: float = setting(1e-4, "Spatial regularisation at the centre.", 1e-6, 1)
    edge_penalty: float = setting(1e-2, "Spatial regularisation at the target's edge.", 1e-6, 1)
    samples: int = setting(400, "Size of the sample set.", 2, 1000)
    first_iterations: int = setting(100, "Conjugate gradient steps on the first frame.", 1, 1000)
    iterations: int = setting(5, "Conjugate gradient steps on later frames.", 1, 100)
    scales: int = setting(5, "Sizes searched in each frame.", 1, 11)
    scale_step: float = setting(1.02, "Ratio of neighbouring sizes.", 1.001, 1.2)
