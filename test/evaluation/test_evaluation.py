import json

import numpy as np
import pytest
from footage import ground, walk, walk_frames, write_sequence, write_video

from movdet_ros import Box
from movdet_ros.cli.main import main
from movdet_ros.core.footage import Footage
from movdet_ros.evaluation.metrics import Curves
from movdet_ros.evaluation.mot_metrics import score_stream
from movdet_ros.evaluation.mot_sequences import MotSequence
from movdet_ros.evaluation.pair_table import read_pair_table
from movdet_ros.evaluation.spatial_truth import read_world

HOSTILE = "<img src=x onerror=alert(1)> $_$"


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def results(out):
    return json.loads((out / "results.json").read_text())


def test_curves_count_a_missing_box_as_a_miss_and_skip_an_absent_target():
    box = Box(0, 0, 100, 100)
    curves = Curves.of([box, box.shifted(25, 0), None, box], [box, box, box, None])
    assert curves.auc == pytest.approx((20 + 12) / 21 / 3)
    assert curves.precision[[20, 30]] == pytest.approx([1 / 3, 2 / 3])


def test_tracking_is_reported_and_resumes(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    write_sequence(data / "Walk"), write_sequence(data / HOSTILE, separator="\t")
    (data / "attributes.csv").write_text("Sequence;Attributes\nwalk;occ SV\n")
    command = ["eval", "tracking", data, "--trackers", "kcf-o", "opencv-csrt", "--out", out]
    run(*command)
    first, page = results(out)["trackers"], (out / "report.html").read_text()
    assert first["kcf-o"]["auc"] > 0.85 and first["opencv-csrt"]["auc"] > 0.6
    assert set(first["kcf-o"]["attributes"]) == {"OCC", "SV"}
    assert np.loadtxt(out / "boxes/kcf-o/Walk.txt", delimiter=",")[0].tolist() == list(
        walk(0).shifted(1, 1)
    )
    assert (
        "<img src=x" not in page and "&lt;img src=x" in page and page.count("data:image/png") == 3
    )

    kept, lost = out / "runs/kcf-o/Walk.json", out / "runs/opencv-csrt/Walk.json"
    before = kept.read_text()
    lost.unlink()
    run(*command)
    assert kept.read_text() == before and lost.exists()
    run(*command, "-p", "kcf.padding=2")
    assert kept.read_text() != before


def test_pairs_are_seeded_and_take_exclusions_and_corrections(tmp_path):
    for name in ("A", "B"):
        write_sequence(tmp_path / "set" / name, 30)
    table, command = (
        tmp_path / "pairs.csv",
        ["pairs", tmp_path / "set", "--every", 10, "--gap", 2, 6],
    )
    run(*command, "--out", table)
    both = table.read_text().splitlines()
    pairs = read_pair_table(table)
    assert both[0] == "sequence,first,second" and [p.first for p in pairs] == [1, 11, 21] * 2
    assert all(2 <= p.second - p.first <= 6 and p.truth == walk(p.second - 1) for p in pairs)
    run(*command, "--out", table, "--exclude", "b")
    assert table.read_text().splitlines() == both[:4]
    run(*command, "--out", table, "--seed", 1)
    assert table.read_text().splitlines() != both
    (tmp_path / "fixed.csv").write_text(
        f"sequence,frame,x,y,w,h\nA,{pairs[1].second},11,21,30,40\n"
    )
    run(*command, "--out", table, "--corrections", tmp_path / "fixed.csv")
    assert [p.truth for p in read_pair_table(table)[:2]] == [pairs[0].truth, Box(10, 20, 30, 40)]


@pytest.mark.parametrize(
    "name", ["a,b", "a;b", "a|b", "a\tb", 'a "b"', " 1 2 3", "=a", "#a", "a\\b"]
)
def test_a_table_is_read_back_whatever_the_names_hold(tmp_path, name):
    write_sequence(tmp_path / name, 4)
    run("pairs", tmp_path / name, "--gap", 1, 1, "--out", tmp_path / "pairs.csv")
    assert [pair.name for pair in read_pair_table(tmp_path / "pairs.csv")] == [name]


def test_detection_is_reported_with_peers_and_all_eleven_columns(tmp_path):
    write_sequence(tmp_path / "Walk", 30)
    (tmp_path / "pairs.csv").write_text("sequence,first,second\nWalk,21,24\nWalk,26,28\n")
    run(
        "eval",
        "detection",
        tmp_path / "pairs.csv",
        "--presets",
        "default",
        "paper",
        "--ablation",
        "--out",
        tmp_path,
    )
    methods = results(tmp_path)["methods"]
    assert len(methods) == 2 + 3 + 11
    assert methods["default"]["auc"] > 0.6 and methods["aligned difference"]["precision30"] == 1
    assert (
        methods["method 2"]["boxes"] == methods["paper"]["boxes"] != methods["method 10"]["boxes"]
    )
    assert "default: worst" in (tmp_path / "report.html").read_text()


def test_stream_scores_on_a_worked_example():
    box, other, crowd = Box(0, 0, 10, 10), Box(50, 0, 10, 10), Box(90, 0, 10, 10)
    truth = {number: [(7, box)] for number in range(1, 5)}
    sequence = MotSequence("s", Footage(None, 2.0, 4), truth, ignored={4: [crowd]})
    scores = score_stream(
        sequence, [[], [(1, box)], [(1, box), (9, other)], [(2, box), (5, crowd.grown(0.4))]]
    )
    assert 0.4 < scores.pop("hota") < 0.6
    assert scores == pytest.approx(
        {
            "f1": 0.75,
            "idf1": 0.5,
            "switches": 1,
            "false_alarms_per_minute": 30,
            "frames_with_a_track": 0.75,
            "median_delay": 0.5,
        }
    )


def test_stream_is_reported_beside_the_mog2_chain(tmp_path, capsys):
    write_video(tmp_path / "mot/Walk/video.mp4", walk_frames(30))
    write_video(tmp_path / "still/Street/video.mp4", [ground()] * 10)
    lines = [
        f"{i + 1},1,{','.join(map(str, walk(i).shifted(1, 1)))},1,-1,-1,-1\n" for i in range(1, 30)
    ]
    (tmp_path / "mot/Walk/gt.txt").write_text("".join(lines))
    command = ["eval", "stream", str(tmp_path / "mot"), "--out", str(tmp_path)]
    run(*command, "--still", tmp_path / "still", "--overlay", "--chosen")
    scores = results(tmp_path)["sequences"]
    assert scores["Walk"]["movdet"]["idf1"] > 0.75 and scores["Walk"]["MOG2 chain"]["f1"] > 0
    assert scores["Walk"]["movdet"]["chosen_held"] == 1
    assert scores["Street"]["movdet"]["frames_with_a_track"] == 0
    assert (tmp_path / "overlays/Walk.mp4").exists()
    (tmp_path / "mot/Walk/gt.txt").write_text("".join(lines) + "31,1,5,5,5,5\n")
    assert main(command) == 2 and "gt.txt, line 30: frame 31" in capsys.readouterr().err


def test_the_benchmark_fills_its_tables(tmp_path):
    run("bench", "--only", "sizes", "targets", "kcf", "--frames", 10, "--out", tmp_path)
    report = results(tmp_path)
    assert "core" in report["hardware"]
    assert [row["Tracks"] for row in report["tables"]["Targets"]] == [1, 5, 10, 50]
    assert {row["Size"] for row in report["tables"]["Frame sizes"]} == {
        "640x480",
        "1280x720",
        "1920x1080",
    }


def test_a_header_gives_the_order_of_the_worlds_columns(tmp_path):
    (tmp_path / "world.txt").write_text("ID;Frame;vx;vy;vz;x;y;z;note\n7;2;4;5;6;1;2;3;cyclist\n")
    assert {key: list(row) for key, row in read_world(tmp_path).items()} == {
        (2, 7): [1, 2, 3, 4, 5, 6]
    }
