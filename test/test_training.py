import numpy as np
import pytest
import torch

from movdet_ros.detection.network import MotionNetwork
from movdet_ros.detection.runtime import TRAINED
from movdet_ros.detection.torch_runtime import exported
from training import fit, shards


def test_shards_are_seeded_and_a_stopped_fit_goes_on_the_same_way(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "EXAMPLES", 12)
    monkeypatch.setattr(fit, "SAVE_EVERY", 2)
    (tmp_path / "looks.onnx").write_bytes(exported("looks"))
    written = []
    for _ in range(2):
        shards.write_shard(tmp_path, 5, 0)
        written.append(np.load(shards.shard_path(tmp_path, 0)))
    assert written[0].tobytes() == written[1].tobytes() and written[0]["cover"].any()
    batch_of = fit.batches(written, 0)

    def stopping(step):
        assert step < 3
        return batch_of(step)

    def trained(source, name):
        torch.manual_seed(0)
        network = MotionNetwork()
        fit.fit(network, source, 4, tmp_path / name)
        return network.head.weight.detach().cpu()

    with pytest.raises(AssertionError):
        trained(stopping, "stopped")
    assert torch.allclose(trained(batch_of, "stopped"), trained(batch_of, "whole"), atol=1e-4)


def test_the_shipped_weights_are_small():
    assert 0 < TRAINED.stat().st_size < 3_000_000
