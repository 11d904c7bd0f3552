import re

import numpy as np
import pytest
import torch
from footage import frame_with, walk

from movdet_ros import Pipeline, create_detector, create_tracker
from movdet_ros.detection.network import MotionNetwork
from movdet_ros.networks.backbones import load_backbone
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.replay import MOST_GRAPHS, Replayed
from training import fit, shards
from training.batches import batches
from training.recipe import Recipe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
DEVICES = ({"device": "cuda"}, {"device": "cpu", "precision": "float32"})


@pytest.mark.parametrize("preset", ["default", "accurate", "paper"])
def test_detectors_agree_with_the_cpu(scene, preset):
    detectors = [create_detector(preset, device) for device in DEVICES]
    for number in (40, 80, 100):
        gpu, cpu = (
            d.detect_pair(scene.render(number), scene.render(number + 6)) for d in detectors
        )
        assert max(found.box.iou(cpu[0].box) for found in gpu) > 0.85


@pytest.mark.parametrize("name", ["hcft-d", "ccot"])
def test_trackers_agree_with_the_cpu(name):
    ends = []
    for device in DEVICES:
        tracker = create_tracker(name, device)
        tracker.init(frame_with(walk(0)), walk(0))
        ends.append([tracker.update(frame_with(walk(index))) for index in range(1, 10)][-1].box)
    assert ends[0].iou(ends[1]) > 0.9


def test_the_pipeline_agrees_with_the_cpu(scene):
    pipelines = [Pipeline(device) for device in DEVICES]
    for number in range(1, 60):
        gpu, cpu = (p.process(scene.render(number), number / 30).tracks for p in pipelines)
    assert len(gpu) == len(cpu) == 3
    assert all(max(track.box.iou(other.box) for other in cpu) > 0.85 for track in gpu)


def test_replays_follow_their_inputs_and_keep_earlier_outputs():
    doubled, device = Replayed(lambda values: [2 * values]), torch.device("cuda")
    inputs = [torch.full((1 + index // 2,), float(index)) for index in range(4 * MOST_GRAPHS)] * 2
    outputs = [doubled(device, values)[0] for values in inputs]
    assert all(torch.equal(out.cpu(), 2 * x) for x, out in zip(inputs, outputs, strict=True))


def test_a_captured_backbone_does_not_synchronise():
    backbone = load_backbone("resnet18", ComputeSettings("cuda"))
    images = np.array([frame_with(walk(index)) for index in range(3)])
    first = backbone(images, ("layer3",))[0]
    torch.cuda.set_sync_debug_mode("error")
    try:
        second = backbone(images, ("layer3",))[0]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(second) == 3 and torch.allclose(first, second, atol=0.01)


def test_training_replays_its_step_and_learns(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(shards, "EXAMPLES", 12)
    monkeypatch.setattr(fit, "SAVE_EVERY", 100)
    path = shards.write_shard(tmp_path, 5, 0)
    fit.fit(
        [MotionNetwork()],
        batches([lambda: path], 8, 0, 0),
        lambda: path,
        Recipe(0, 1, 300, 8, 300),
        tmp_path / "state",
    )
    first, _, last = map(float, re.findall(r"box ([\d.]+)", capsys.readouterr().out))
    assert last < 0.7 * first
