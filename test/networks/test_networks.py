import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from footage import frame_with, walk
from torchvision import models

from movdet_ros.core.frame import Frame
from movdet_ros.detection.distinctness import cue_maps
from movdet_ros.detection.feature_change import appeared, feature_change
from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.backbones import BUILDERS, TorchBackbone, load_backbone, load_quick_resnet
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.device import Placement, suits_int8
from movdet_ros.networks.weights import load_weights
from movdet_ros.papers.detector import summed_change
from movdet_ros.tracking import manager
from movdet_ros.tracking.manager_settings import ManagerSettings

LAYERS = ("layer1", "layer2", "layer3")
CPU, EXACT = ComputeSettings("cpu"), ComputeSettings("cpu", "float32")
# It holds no values, so reading one back, or a shape that depends on one, raises.
META = torch.device("meta")


def test_the_folded_resnet_equals_torchvisions():
    images = np.array([frame_with(walk(index)) for index in range(5)])
    net = models.resnet18().eval()
    net.load_state_dict(load_weights("resnet18"), strict=False)
    rgb = (images[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD
    with torch.inference_mode():
        wanted = torch.nn.Sequential(*list(net.children())[:7])(
            torch.from_numpy(rgb).float().permute(0, 3, 1, 2)
        )
    assert torch.allclose(load_backbone("resnet18", EXACT)(images, LAYERS)[2], wanted, atol=1e-3)


@pytest.mark.skipif(not suits_int8(CPU), reason="the processor has no int8 dot product")
def test_int8_stays_near_float32_unless_float32_is_asked_for():
    images, quick = frame_with(walk(9))[None], load_quick_resnet(CPU)
    exact = load_quick_resnet(EXACT)
    assert (str(quick.placement), str(exact.placement)) == ("cpu (int8)", "cpu (float32)")
    for got, wanted in zip(quick(images, LAYERS), exact(images, LAYERS), strict=True):
        assert (got - wanted).norm() < 0.12 * wanted.norm()


def test_onnx_runtime_is_imported_with_its_telemetry_off():
    spy = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, arguments: event == 'import' "
        "and arguments[0] == 'onnxruntime' and print(os.environ['ORT_DISABLE_TELEMETRY']))\n"
        "import movdet_ros.networks.int8"
    )
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", spy], env=environment).strip() == b"1"


def test_a_warped_map_shows_only_what_has_appeared():
    earlier = torch.rand(12, 16, 4, generator=torch.Generator().manual_seed(0))
    later = earlier.roll((1, 2), (0, 1))
    later[6, 8] += 1
    change = feature_change(later, earlier, np.array([[1, 0, 8], [0, 1, 4], [0, 0, 1.0]]))
    assert change[5:7, 7:9].sum() == pytest.approx(4, abs=1e-3)
    assert change.sum() == pytest.approx(4, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "layer", "shape"),
    [
        ("resnet18", "layer3", (256, 7, 14)),
        ("vgg16", "pool4", (512, 7, 14)),
        ("dinov2", "output", (384, 8, 16)),
    ],
)
def test_a_backbone_never_waits_for_its_device(name, layer, shape):
    backbone = TorchBackbone(BUILDERS[name](), Placement(META, torch.float16))
    (maps,) = backbone(np.zeros((3, 112, 224, 3), np.uint8), (layer,))
    assert (maps.shape, maps.device) == ((3, *shape), META)


def test_the_feature_maps_never_wait_for_their_device():
    layer = torch.zeros(6, 8, 16, dtype=torch.float16)
    cues = cue_maps(META, layer, torch.arange(9), torch.zeros(48, 48), torch.zeros(6, 8))
    assert cues[0].shape == (4, 6, 8)
    assert appeared(META, layer, layer, torch.eye(3))[0].shape == (6, 8)
    assert summed_change(META, layer, layer)[0].shape == (6, 8)


@pytest.mark.parametrize(("name", "windows"), [("hcft", 1), ("ccot", 5)])
def test_all_tracks_share_one_batch_and_end_where_they_would_alone(monkeypatch, name, windows):
    def bodies(index):
        return [walk(index).shifted(90 * place, -40 * place) for place in range(3)]

    def second_frame():
        values = {"tracker": name, "device": "cpu", "precision": "float32"}
        tracks = manager.TrackManager(ManagerSettings().changed(values))
        tracks.step(Frame(frame_with(*bodies(0))), 0, None)
        for box in bodies(0):
            tracks.start(box)
        batches.clear()
        tracks.advance(Frame(frame_with(*bodies(1))), 0.03)
        return np.array([report.box for report in tracks.conclude(None)])

    def counted(backbone, images, layers):
        batches.append(len(images))
        return original(backbone, images, layers)

    batches, original = [], TorchBackbone.__call__
    monkeypatch.setattr(TorchBackbone, "__call__", counted)
    together = second_frame()
    assert batches == [3 * windows]
    monkeypatch.setattr(manager, "compute_together", lambda *_: None)
    assert second_frame() == pytest.approx(together, abs=0.01) and batches == [windows] * 3
    assert together == pytest.approx(np.array(bodies(1)), abs=2.5)
