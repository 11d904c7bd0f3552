import itertools
import shutil

import numpy as np
import pytest
import torch

from movdet_ros.detection.cues import CELL_CUES, FINE_CUES, packed
from movdet_ros.detection.network import MotionNetwork
from movdet_ros.detection.runtime import TRAINED, quantised_path
from movdet_ros.detection.torch_runtime import exported
from movdet_ros.networks.onnx_session import OnnxSession
from training import fit, quantise, shards
from training.batches import Varied, batches


def test_a_mirrored_example_has_the_cues_and_boxes_of_the_mirror_image():
    rng, records = np.random.default_rng(0), np.zeros(2, shards.RECORD)
    fine = {name: rng.normal(0, 5, (2 * shards.ROWS, 2 * shards.COLS)) for name in FINE_CUES}
    cells = {name: rng.normal(0, 5, (shards.ROWS, shards.COLS)) for name in CELL_CUES}
    records["cues"], records["boxes"] = packed(fine, cells).transpose(1, 2, 0), (5, 6, 20, 30)
    batch = Varied(torch.device("cpu"))(torch.from_numpy(records.view(np.uint8).reshape(2, -1)))
    mirrored = (
        {name: cue[:, ::-1] * (-1 if name.endswith("_x") else 1) for name, cue in cues.items()}
        for cues in (fine, cells)
    )
    assert np.array_equal(batch["cues"][0], packed(*mirrored).transpose(1, 2, 0))
    assert np.array_equal(batch["cues"][1], records["cues"][1])
    assert batch["boxes"][:, 1].tolist() == [[60, 6, 75, 30], [5, 6, 20, 30]]


def test_shards_are_seeded_and_a_stopped_fit_goes_on_the_same_way(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "EXAMPLES", 12)
    monkeypatch.setattr(fit, "SAVE_EVERY", 2)
    # A GPU sums in no fixed order.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    first, second = (shards.write_shard(tmp_path / name, 5, 0) for name in "ab")
    assert first.read_bytes() == second.read_bytes() and np.load(first)["cover"].any()
    batch_of = batches([lambda: first], 4, 0, 0)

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


@pytest.mark.parametrize("is_shipped", [True, False])
def test_the_quantised_network_answers_as_its_weights_do(is_shipped, tmp_path, monkeypatch):
    weights = TRAINED
    if not is_shipped:
        monkeypatch.setattr(quantise, "THEMES", shards.THEMES[:3])
        quantise.quantise(weights := shutil.copy(TRAINED, tmp_path / TRAINED.name))
    backbone, exact = (OnnxSession(exported(part), 1) for part in ("backbone", "network"))
    rounded, gaps = OnnxSession(quantised_path(weights), 1), []
    for example in itertools.islice(shards.shard_examples(3, 1), 8):
        inputs = example.cues[None], *backbone(example.image[None])
        wanted, found = (network(*inputs)[0][0] for network in (exact, rounded))
        gaps.append(abs(found - wanted)[:, wanted[0] > 0])
    mask, *box, quality = np.hstack(gaps).mean(axis=1)
    assert mask < 0.25 and max(*box, quality) < 0.06
