"""Files that earlier releases wrote, in `stored/`. Those of the second end in -2."""

import json
import logging
import shutil
from pathlib import Path

import pytest
from footage import walk_frames, write_sequence, write_video

from movdet_ros.cli.main import main
from movdet_ros.parameters import migration
from movdet_ros.parameters.parameter_file import load_configuration

STORED = Path(__file__).parent / "stored"


def test_its_tracks_can_be_compared_with_todays(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", walk_frames(25))
    assert (
        main(["run", str(clip), "--params", str(STORED / "pipeline.yaml"), "--out", str(tmp_path)])
        == 0
    )
    for name in ("tracks.txt", "tracks-2.csv"):
        assert main(["compare", str(STORED / name), str(tmp_path)]) == 0


@pytest.mark.parametrize("name", ["pipeline.yaml", "pipeline-2.yaml"])
def test_each_releases_parameter_file_loads(name):
    assert load_configuration(STORED / name, []).tracker.hold_time == 10


def test_a_retired_parameter_is_named_once_in_the_log(caplog):
    migration._say_once.cache_clear()
    with caplog.at_level(logging.WARNING):
        load_configuration(STORED / "pipeline-2.yaml", [])
    assert caplog.text.count("colour_gate.learn_above is retired") == 1


def test_its_stored_run_opens_and_is_not_taken_for_todays_code(tmp_path):
    write_sequence(tmp_path / "data/Walk")
    (run := tmp_path / "runs/kcf/Walk.json").parent.mkdir(parents=True)
    shutil.copy(STORED / "Walk.json", run)
    assert (
        main(
            [
                "eval",
                "tracking",
                str(tmp_path / "data"),
                "--trackers",
                "kcf",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    before, now = (json.loads(path.read_text()) for path in (STORED / "Walk.json", run))
    assert now["fingerprint"] != before["fingerprint"] and now.keys() == before.keys()
