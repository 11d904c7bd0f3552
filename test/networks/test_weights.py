import hashlib
from dataclasses import replace

import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file

from movdet_ros.core.errors import WeightsError
from movdet_ros.networks import weights


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Replaces the hub with one local file, or with no network while that file is missing."""
    served = tmp_path / "served.safetensors"

    def serve(*_, **__):
        served.stat()
        return served

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", serve)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", serve)
    return served


def test_cached_weights_hold_only_the_layers_in_use_and_need_no_network(request):
    weights.ensure_weights("resnet18")
    request.getfixturevalue("hub")
    assert {key.split(".")[0] for key in weights.load_weights("resnet18")} == {
        "conv1",
        "bn1",
        "layer1",
        "layer2",
        "layer3",
    }


def test_no_network_names_the_command_and_a_broken_download_is_not_kept(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("MOVDET_WEIGHTS", str(tmp_path / "cache"))
    with pytest.raises(WeightsError, match="run `movdet weights vgg16`"):
        weights.load_weights("vgg16")
    save_file({"features.0": torch.ones(1), "head": torch.ones(1)}, hub)
    with pytest.raises(WeightsError, match="damaged"):
        weights.load_weights("vgg16")
    assert list((tmp_path / "cache").iterdir()) == []

    pinned = replace(weights.SOURCES["vgg16"], sha256=hashlib.sha256(hub.read_bytes()).hexdigest())
    monkeypatch.setitem(weights.SOURCES, "vgg16", pinned)
    assert list(weights.load_weights("vgg16")) == ["features.0"]
    weights.ensure_weights("vgg16").write_bytes(b"cut short")
    with pytest.raises(WeightsError, match="delete it"):
        weights.load_weights("vgg16")
