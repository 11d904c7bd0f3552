import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from movdet_ros.core.errors import InputError
from movdet_ros.evaluation.bench import PARTS, run_benchmarks
from movdet_ros.evaluation.bench_job import Job
from movdet_ros.parameters.parameter_file import load_configuration


def write_model(path):
    """It has the input and output of a YOLOX for 32 px, and finds nothing."""
    nothing = numpy_helper.from_array(np.zeros((1, 21, 85), np.float32))
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output"], value=nothing)],
        "empty",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, (1, 3, 32, 32))],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, nothing.dims)],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
    return path


def test_a_named_model_is_the_peer_in_time_and_processor_time(tmp_path):
    job = Job(load_configuration(), 10, None, write_model(tmp_path / "yolox.onnx"))
    own, other = PARTS["peer"](job).table.rows
    assert (own[0], other[0], *other[4:]) == ("pipeline", "YOLOX", 1, 1)
    assert own[4:] == pytest.approx((other[1] / own[1], own[3] / other[3]))


def test_without_a_peer_the_part_says_what_it_needs():
    assert "--yolox" in PARTS["peer"](Job(load_configuration(), 10, None)).text


def test_a_wrong_model_is_refused_before_any_part_runs(tmp_path, capsys):
    with pytest.raises(InputError, match="not an ONNX model"):
        run_benchmarks(["sizes"], load_configuration(), 10, None, tmp_path, tmp_path / "missing")
    assert not capsys.readouterr().out


def test_the_idle_part_compares_an_empty_scene_with_one_mover():
    none, one = PARTS["idle"](Job(load_configuration(), 10, None)).table.rows
    assert (none[0], one[0]) == ("none", "one") and none[4] == pytest.approx(none[3] / one[3])
