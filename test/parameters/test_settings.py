import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from movdet_ros.core.errors import MovdetError, SettingsError
from movdet_ros.parameters.node_settings import NODE_SETTINGS
from movdet_ros.parameters.parameter_file import load_configuration, read_parameter_file, unreached

ROOT = Path(__file__).parents[2]


def load(tmp_path, text, *assignments):
    (tmp_path / "p.yaml").write_bytes(text.encode())
    return load_configuration(tmp_path / "p.yaml", assignments)


def test_the_shipped_file_holds_every_parameter_at_its_default():
    values = read_parameter_file(ROOT / "config/pipeline.yaml")
    for node, kind in NODE_SETTINGS.items():
        assert set(values[node]) == {name for name, _, _ in kind().entries()}
    assert load_configuration(ROOT / "config/pipeline.yaml") == load_configuration()


def test_the_file_and_the_reference_are_current():
    tool = runpy.run_path(str(ROOT / "tools/write_reference.py"))
    assert (ROOT / "config/pipeline.yaml").read_text() == tool["parameter_file"]()
    assert (ROOT / "docs/parameters.md").read_text() == tool["reference_page"]()


@pytest.mark.parametrize(
    "head",
    [
        "tracker:",
        "/**/tracker:",
        "/**:",
        "/front/tracker:",
        "front:\n tracker:",
        "\ufeff# mine\n\n/tracker:",
    ],
)
def test_files_as_people_write_them(tmp_path, head):
    body = (
        "  ros__parameters:\n    hold_time: 1\n    tracker: KCF-O\n    use_sim_time: true\n"
        "    kcf:\n      regularisation: 1e-3\n    hcft.layer_weights: [1, 0, 0]\n"
    )
    tracker = load(tmp_path, f"{head}\n{body}".replace("\n", "\r\n")).tracker
    assert (tracker.hold_time, tracker.tracker, tracker.kcf.regularisation) == (1.0, "kcf-o", 0.001)
    assert tracker.hcft.layer_weights == (1.0, 0.0, 0.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("detector: {ros__parameters: {sensitivty: 1}}", "did you mean 'sensitivity'"),
        ("detector: {ros__parameters: {sensitivity: 7}}", "sensitivity must be 0 to 1"),
        ("detector: {ros__parameters: {sensitivity: .nan}}", "sensitivity must be a number"),
        ("detector: {ros__parameters: {hold_time: 3}}", "belongs to the tracker"),
        ("detector: {ros__parameters: {ignore_regions: '10 10 50 50'}}", "shares of the frame"),
        ("tracker: {ros__parameters: {max_tracks: 2.5}}", "whole number"),
        (
            "tracker: {ros__parameters: {occlusion_gate: {follow_above: 0.9}}}",
            "occlusion_gate.follow_above",
        ),
        ("detecter: {ros__parameters: {sensitivity: 1}}", "did you mean 'detector'"),
        ("detector: {sensitivity: 1}", "ros__parameters"),
        ("detector:\n\tros__parameters:", "line 2"),
        ("a: &x {ros__parameters: {}}\nb: *x", "aliases"),
        (
            "/a/detector: {ros__parameters: {}}\n/b/detector: {ros__parameters: {}}",
            "several pipelines",
        ),
    ],
)
def test_a_bad_file_is_explained_in_one_line(tmp_path, text, message):
    with pytest.raises(MovdetError, match=message) as caught:
        load(tmp_path, text)
    assert "p.yaml" in str(caught.value) and "\n" not in str(caught.value)


def test_an_assignment_wins_over_the_file(tmp_path):
    text = "/**: {ros__parameters: {sensitivity: 0.2, min_size: 0.1}}"
    detector = load(tmp_path, text, "sensitivity:=0.9").detector
    assert (detector.sensitivity, detector.min_size) == (0.9, 0.1)
    with pytest.raises(SettingsError, match="did you mean"):
        load(tmp_path, text, "sensitive=1")


def test_the_first_releases_file_loads_with_one_line_in_the_log():
    file = ROOT / "test/stored/pipeline.yaml"
    code = "from movdet_ros.parameters.parameter_file import *\n"
    code += f"print(load_configuration(Path({str(file)!r})).detector.key_interval)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (
        done.stdout == "0.075\n"
        and len(done.stderr.splitlines()) == 1
        and "frame_gap" in done.stderr
    )


@pytest.mark.parametrize(
    ("sections", "missed"),
    [
        (["/**/tracker", "/rear/tracker", "/**"], []),
        (["/*/tracker"], []),
        (["/rear/tracker"], ["/rear/tracker"]),
        (["/front/tracker", "/tracker", "/**/trackr"], ["/tracker", "/**/trackr"]),
    ],
)
def test_sections_that_reach_no_node(sections, missed):
    assert unreached(sections, "tracker", "/front/tracker") == missed
