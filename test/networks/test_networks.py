import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from footage import frame_with, motion_of, walk

from movdet_ros.detection.backbone import Backbone
from movdet_ros.detection.cues import CHANNELS
from movdet_ros.detection.network import OUTPUTS, SHAPES
from movdet_ros.detection.paper.detector import summed_change
from movdet_ros.detection.runtime_factory import ProcessorRuntime
from movdet_ros.detection.torch_runtime import TorchRuntime, trained_network
from movdet_ros.detection.weights_file import read_trained, shipped
from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.backbones import BUILDERS, TorchBackbone, load_backbone
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.device import Placement, choose_placement
from movdet_ros.networks.imagenet_models import vgg16_stages
from movdet_ros.networks.weights import load_weights
from movdet_ros.tracking import chosen, manager
from movdet_ros.tracking.manager_settings import ManagerSettings

LAYERS = ("layer1", "layer2", "layer3")
EXACT = ComputeSettings("cpu", "float32")
# It holds no values, so reading one back, or a shape that depends on one, raises.
META = torch.device("meta")


@pytest.fixture
def models():
    return pytest.importorskip("torchvision.models")


def test_the_vgg_equals_torchvisions(models):
    with torch.device("meta"):
        theirs = models.vgg16()
    theirs.load_state_dict(load_weights("vgg16"), strict=False, assign=True)
    images = torch.rand(1, 3, 48, 64)
    with torch.no_grad():
        ours = torch.nn.Sequential(*vgg16_stages().values())(images)
        assert torch.allclose(ours, theirs.features[:30](images))


def test_the_folded_resnet_equals_torchvisions(models):
    images = np.array([frame_with(walk(index)) for index in range(5)])
    net = models.resnet18().eval()
    net.load_state_dict(load_weights("resnet18"), strict=False)
    rgb = (images[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD
    with torch.inference_mode():
        wanted = torch.nn.Sequential(*list(net.children())[:7])(
            torch.from_numpy(rgb).float().permute(0, 3, 1, 2)
        )
    assert torch.allclose(load_backbone("resnet18", EXACT)(images, LAYERS)[2], wanted, atol=1e-3)


def test_the_mobilenet_equals_torchvisions(models):
    weights, net = load_weights("mobilenet"), models.mobilenet_v3_small().features[:9].eval()
    first = ["conv_dw", "bn1", "se", "conv_pw", "bn2"]
    later = ["conv_pw", "bn1", "conv_dw", "bn2", "se", "conv_pwl", "bn3"]

    def place(key):
        if not key.startswith("blocks"):
            return -1, 0, key.startswith("bn1"), False
        _, stage, block, part, *rest = key.split(".")
        rank = (first if stage == "0" else later).index(part)
        return int(stage), int(block), rank, rest[0] == "conv_expand"

    for suffix in ("weight", "bias", "running_mean", "running_var"):
        own = sorted((key for key in weights if key.endswith(suffix)), key=place)
        theirs = [values for key, values in net.state_dict().items() if key.endswith(suffix)]
        for key, values in zip(own, theirs, strict=True):
            values.copy_(weights[key])
    for module in net.modules():
        module.eps = 1e-5
    image = frame_with(walk(9))[None]
    rgb = torch.from_numpy((image[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD)
    with torch.inference_mode():
        wanted = net(rgb.float().permute(0, 3, 1, 2))
        assert torch.allclose(Backbone()(torch.from_numpy(image))[1], wanted, atol=1e-2)


@pytest.mark.parametrize("preset", SHAPES)
@pytest.mark.parametrize("size", [(240, 320), (192, 656)])
def test_the_exported_detector_equals_the_torch_one_at_any_size(size, preset):
    trained = read_trained(shipped(preset), preset)._replace(quantised=None)
    rng = np.random.default_rng(0)
    image = cv2.resize(frame_with(walk(9)), size[::-1])
    cues = rng.integers(-20, 60, (CHANNELS, size[0] // 4, size[1] // 4), np.int8)
    eager = TorchRuntime(Placement(torch.device("cpu"), torch.float32), trained)
    exported = ProcessorRuntime(1, trained)
    assert exported.begin(image, is_overlapped=True)(cues)() == pytest.approx(
        eager.begin(image, is_overlapped=False)(cues)(), abs=0.01
    )


def test_onnx_runtime_is_imported_with_its_telemetry_off():
    spy = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, arguments: event == 'import' "
        "and arguments[0] == 'onnxruntime' and print(os.environ['ORT_DISABLE_TELEMETRY']))\n"
        "import movdet_ros.networks.onnx_session"
    )
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", spy], env=environment).strip() == b"1"


@pytest.mark.parametrize(
    ("name", "layer", "shape"),
    [
        ("resnet18", "layer3", (256, 7, 14)),
        ("vgg16", "pool4", (512, 7, 14)),
    ],
)
def test_a_backbone_never_waits_for_its_device(name, layer, shape):
    backbone = TorchBackbone(BUILDERS[name](), Placement(META, torch.float16))
    (maps,) = backbone(np.zeros((3, 112, 224, 3), np.uint8), (layer,))
    assert (maps.shape, maps.device) == ((3, *shape), META)


@pytest.mark.parametrize("preset", SHAPES)
def test_the_feature_maps_never_wait_for_their_device(preset):
    layer = torch.zeros(6, 8, 16, dtype=torch.float16)
    backbone, network = (
        Backbone(preset).to(META),
        trained_network(read_trained(shipped(preset), preset)).to(META),
    )
    features = backbone(torch.zeros(1, 96, 128, 3, dtype=torch.uint8, device=META))
    assert network(torch.zeros(1, CHANNELS, 24, 32, device=META), *features).shape == (
        1,
        OUTPUTS,
        24,
        32,
    )
    assert summed_change(META, layer, layer)[0].shape == (6, 8)


@pytest.mark.parametrize(("name", "windows"), [("hcft", 1), ("ccot", 5)])
def test_all_tracks_share_one_batch_and_end_where_they_would_alone(monkeypatch, name, windows):
    def bodies(index):
        return [walk(index).shifted(90 * place, -40 * place) for place in range(3)]

    def second_frame():
        values = {"tracker": name, "device": "cpu", "precision": "float32"}
        tracks = manager.TrackManager(ManagerSettings().changed(values))
        tracks.step(motion_of(frame_with(*bodies(0)), 0), None)
        for box in bodies(0):
            tracks.start(box)
        tracks.train()
        batches.clear()
        tracks.advance(motion_of(frame_with(*bodies(1)), 0.03))
        return np.array([report.box for report in tracks.conclude().tracks])

    def counted(backbone, images, layers):
        batches.append(len(images))
        return original(backbone, images, layers)

    batches, original = [], TorchBackbone.__call__
    monkeypatch.setattr(TorchBackbone, "__call__", counted)
    together = second_frame()
    assert batches == [3 * windows]
    monkeypatch.setattr(chosen, "compute_together", lambda *_: None)
    assert second_frame() == pytest.approx(together, abs=0.01) and batches == [windows] * 3
    assert together == pytest.approx(np.array(bodies(1)), abs=2.5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_auto_passes_over_a_gpu_that_torch_cannot_run_on(monkeypatch, caplog):
    def refuse(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", refuse)
    assert choose_placement(ComputeSettings()).device.type == "cpu"
    assert "no kernel image" in caplog.text


def test_the_default_pipeline_needs_no_torch_once_it_is_exported():
    code = (
        "import sys, movdet_ros as m; m.Pipeline({'device': 'cpu'}); print('torch' in sys.modules)"
    )
    ProcessorRuntime(1, read_trained(shipped("default"), "default"))
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
