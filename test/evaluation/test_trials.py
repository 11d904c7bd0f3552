import json

import numpy as np
import pytest
from footage import RATE, frame_with, write_sequence, write_video

from movdet_ros import Box
from movdet_ros.cli.main import main
from movdet_ros.evaluation.metrics import long_term_f1


def test_a_box_on_an_absent_target_is_false_and_a_missing_one_a_miss():
    box = Box(0, 0, 10, 10)
    assert long_term_f1([box, box, None, None], [box, None, box, None]) == pytest.approx(0.5)


def test_a_walker_is_held_when_it_stops_and_regained_after_it_is_painted_out(tmp_path):
    boxes = [Box(20 + index * 2.6, 150, 30, 50) for index in range(96)]
    write_video(tmp_path / "walk/video.mp4", [frame_with(box) for box in boxes])
    (tmp_path / "walk/seqinfo.ini").write_text(f"[Sequence]\nframeRate={RATE / 3}\n")
    rows = [(number, 1, *box.shifted(1, 1), 1) for number, box in enumerate(boxes, 1)]
    np.savetxt(tmp_path / "walk/gt.txt", rows, "%g", ",")
    assert main(["eval", "stream", str(tmp_path / "walk"), "--trials", "--out", str(tmp_path)]) == 0
    scores = json.loads((tmp_path / "results.json").read_text())["sequences"]["walk"]["movdet"]
    assert scores["stops_held"] == scores["stops"] == 2
    assert (scores["hidings"], scores["hidings_regained"], scores["hidings_strayed"]) == (1, 1, 0)


def test_the_pipeline_is_scored_on_a_given_box_and_a_wrong_peer_file_is_named(tmp_path, capsys):
    folder = write_sequence(tmp_path / "Walk")
    command = ["eval", "tracking", str(folder), "--trackers", "pipeline", "--out", str(tmp_path)]
    assert main(command) == 0
    scores = json.loads((tmp_path / "results.json").read_text())["trackers"]["pipeline"]
    assert scores["auc"] > 0.75 and scores["f1"] == 1
    wrong = str(folder / "groundtruth_rect.txt")
    assert main([*command, "--nanotrack", wrong, wrong]) == 2
    assert "NanoTrack" in capsys.readouterr().err
