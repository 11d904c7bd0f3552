import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from footage import frame_with, walk

from movdet_ros import create_detector
from movdet_ros.detection.cues import CELL_CUES, FINE_CUES, packed
from movdet_ros.detection.network import SHAPES, MotionNetwork
from movdet_ros.detection.torch_runtime import exported
from movdet_ros.detection.weights_file import read_trained, shipped
from movdet_ros.networks.onnx_session import OnnxSession
from training import __main__ as command
from training import fit, shards
from training.batches import Varied, batches, cropped, fields
from training.recipe import Recipe
from training.scenes import HARD_CASTS


def as_batch(records):
    return fields(torch.from_numpy(records.view(np.uint8).reshape(len(records), -1)))


def test_a_mirrored_example_has_the_cues_and_boxes_of_the_mirror_image():
    rng, records = np.random.default_rng(0), np.zeros(2, shards.RECORD)
    fine = {name: rng.normal(0, 5, (2 * shards.ROWS, 2 * shards.COLS)) for name in FINE_CUES}
    cells = {name: rng.normal(0, 5, (shards.ROWS, shards.COLS)) for name in CELL_CUES}
    records["cues"], records["boxes"] = packed(fine, cells).transpose(1, 2, 0), (5, 6, 20, 30)
    batch = Varied(torch.device("cpu")).mirrored(as_batch(records))
    mirrored = (
        {name: cue[:, ::-1] * (-1 if name.endswith("_x") else 1) for name, cue in cues.items()}
        for cues in (fine, cells)
    )
    assert np.array_equal(batch["cues"][0], packed(*mirrored).transpose(1, 2, 0))
    assert np.array_equal(batch["cues"][1], records["cues"][1])
    assert batch["boxes"][:, 1].tolist() == [[60, 6, 75, 30], [5, 6, 20, 30]]


def test_a_crop_keeps_pictures_labels_and_boxes_together():
    records = np.zeros(1, shards.RECORD)
    records["boxes"], records["owners"][0, 6:30, 2:20] = (2, 6, 20, 30), 1
    records["cover"][0, 12:60, 4:40] = records["image"][0, 24:120, 8:80] = 1
    batch = cropped(as_batch(records), torch.tensor([3, 1]))
    assert batch["boxes"][0, 1].tolist() == [0, 5, 17, 29]
    for name, per_cell in (("owners", 1), ("cover", 2), ("image", 4)):
        places = batch[name][0].nonzero()[:, :2]
        corners = torch.cat([places.amin(0), places.amax(0) + 1]) / per_cell
        assert corners.tolist() == [5, 0, 29, 17]


@pytest.mark.parametrize("topic", ["water", "fast", "plain", "sky", "wind", "road", *HARD_CASTS])
def test_each_topic_gives_movers_whose_boxes_hold_their_cells(topic):
    number = next(n for n in shards.shard_numbers(60, 0.5) if shards.theme_of(n).topic == topic)
    examples = itertools.islice(shards.shard_examples(0, number), 40)
    example = next(e for e in examples if np.isin(e.owners, range(1, 64)).any())
    for owner in set(np.unique(example.owners)) - {0, 255}:
        cells = np.argwhere(example.owners == owner)[:, ::-1] + 0.5
        box = example.boxes[owner]
        assert (cells > box[:2] - 1).all() and (cells < box[2:] + 1).all()


def test_hard_shards_are_spread_among_the_others():
    is_hard = np.array(shards.shard_numbers(10, 0.4)) >= shards.HARD_FROM
    assert is_hard.reshape(2, 5).sum(axis=1).tolist() == [2, 2]
    assert shards.shard_numbers(3, 0) == [0, 1, 2]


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
        fit.fit([network], source, lambda: first, Recipe(0, 1, 4, 4, 4), tmp_path / name)
        return network.head.weight.detach().cpu()

    with pytest.raises(AssertionError):
        trained(stopping, "stopped")
    assert torch.allclose(trained(batch_of, "stopped"), trained(batch_of, "whole"), atol=1e-4)


def test_the_command_trains_anew_for_other_arguments_and_its_weights_load(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(shards, "EXAMPLES", 4)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(command, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    before, start = shipped("default").read_bytes(), ["--init", str(shipped("default"))]

    def trained(steps, keep=0):
        sizes = ["--shards", "1", "--batch", "2", "--steps", str(steps), "--keep", str(keep)]
        command.main(["--cache", str(tmp_path), "--out", str(tmp_path), *start, *sizes])
        return read_trained(tmp_path / shipped("default").name, "default")

    with monkeypatch.context() as patch:
        patch.setattr(command, "quantised", lambda *_: None)
        longer, blended = trained(2), trained(2, keep=0.75)
    first = read_trained(shipped("default"), "default")
    wanted = 0.75 * first.tensors["head.bias"] + 0.25 * longer.tensors["head.bias"]
    assert blended.tensors["head.bias"] == pytest.approx(wanted, rel=2e-3)
    assert not np.array_equal(blended.tensors["head.weight"], longer.tensors["head.weight"])
    shorter = trained(1)
    assert re.findall(r"step (\d) of .* validation \d", capsys.readouterr().out) == ["2", "1"]
    assert shorter.recipe["steps"] == 1 and shorter.recipe["seed"] == 0 and shorter.recipe["init"]
    assert not np.array_equal(longer.tensors["head.weight"], shorter.tensors["head.weight"])
    assert shipped("default").read_bytes() == before
    settings = {"weights": str(tmp_path / shipped("default").name), "device": "cpu"}
    detector = create_detector(settings=settings)
    found, *_ = detector.detect_pair(frame_with(walk(20)), frame_with(walk(21)))
    assert detector.placement == "cpu (int8)" and found.box.iou(walk(21)) > 0.5


@pytest.mark.parametrize("preset", SHAPES)
def test_the_shipped_weights_are_small_and_have_the_recipe_that_make_runs(preset):
    makefile, recipe = (
        (Path(__file__).parent.parent / "Makefile").read_text(),
        read_trained(shipped(preset), preset).recipe,
    )
    stages = [
        vars(command.arguments(line.split()))
        for line in re.findall(r"-m training (--presets.*)", makefile)
    ]
    for stage in reversed([stage for stage in stages if preset in stage["presets"]]):
        stage["until"] = stage["until"] or stage["steps"]
        recipe = Recipe._field_defaults | recipe
        assert all(stage[name] == recipe[name] for name in Recipe._fields if name != "init")
        recipe = recipe["init"]
    assert recipe is None and shipped(preset).stat().st_size < 5e6


def test_the_quantised_network_answers_as_its_weights_do():
    trained = read_trained(shipped("default"), "default")
    backbone, exact = (OnnxSession(exported(part, trained), 1) for part in ("backbone", "network"))
    rounded, gaps = OnnxSession(trained.quantised, 1), []
    for example in itertools.islice(shards.shard_examples(3, 1), 8):
        inputs = example.cues[None], *backbone(example.image[None])
        wanted, found = (network(*inputs)[0][0] for network in (exact, rounded))
        gaps.append(abs(found - wanted)[:6, wanted[0] > 0])
    mask, *box, quality = np.hstack(gaps).mean(axis=1)
    assert mask < 0.25 and max(*box, quality) < 0.06
