import subprocess
import sys

import pytest
from safetensors.torch import save_file

from movdet_ros.core.errors import WeightsError
from movdet_ros.networks.imagenet_models import resnet18_stages
from movdet_ros.networks.weights import ensure_weights, load_weights

WITHOUT_TORCHVISION = """
from movdet_ros import MovdetError, Pipeline
import movdet_ros.detection.torch_runtime
Pipeline()
for settings in ({"detector": {"preset": "paper"}}, {"tracker": {"tracker": "ccot"}}):
    try:
        Pipeline(**settings)
    except MovdetError as error:
        print(error)
"""


def test_without_a_fitting_torchvision_the_defaults_run_and_the_others_say_so(tmp_path):
    error = "operator torchvision::nms does not exist"
    (tmp_path / "torchvision.py").write_text(f"raise RuntimeError({error!r})")
    command = [sys.executable, "-c", WITHOUT_TORCHVISION]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["vgg16", "resnet18"]
    assert all("needs a torchvision that fits torch" in line and error in line for line in lines)


def test_a_cached_file_that_lacks_a_layer_is_named(tmp_path, monkeypatch):
    weights = load_weights("resnet18")
    del weights["layer2.0.conv1.weight"]
    save_file(weights, tmp_path / ensure_weights("resnet18").name)
    monkeypatch.setenv("MOVDET_WEIGHTS", str(tmp_path))
    with pytest.raises(WeightsError, match="resnet18 lacks layers"):
        resnet18_stages()
