import pytest
from safetensors.numpy import save_file

from movdet_ros import create_detector
from movdet_ros.core.errors import WeightsError
from movdet_ros.detection import weights_file
from movdet_ros.detection.weights_file import read_trained, shipped


@pytest.fixture
def trained():
    return read_trained(shipped("default"), "default")


def refusal(path):
    with pytest.raises(WeightsError) as error:
        create_detector(settings={"weights": str(path)})
    return str(error.value)


def test_what_is_no_weights_file_is_named(tmp_path, trained):
    assert "no file" in refusal(tmp_path / "missing") and "no file" in refusal(tmp_path)
    (tmp_path / "cut").write_bytes(trained.as_bytes()[:5000])
    save_file(trained.tensors, tmp_path / "bare")
    assert all("not a file that `make train`" in refusal(tmp_path / n) for n in ("cut", "bare"))


def test_weights_for_other_cues_or_another_network_are_refused(tmp_path, trained, monkeypatch):
    assert "of the preset accurate, not of default" in refusal(shipped("accurate"))
    del trained.tensors["head.bias"]
    (tmp_path / "other").write_bytes(trained._replace(quantised=None).as_bytes())
    assert "another network" in refusal(tmp_path / "other")
    with monkeypatch.context() as patch:
        patch.setattr(weights_file, "VERSION", 1)
        (tmp_path / "old").write_bytes(trained.as_bytes())
    assert "cues of version 1" in refusal(tmp_path / "old")
