import csv
import json
import re

import pytest
from footage import bag_stamp, read_video, walk_frames, write_bag, write_video

from movdet_ros.cli.main import main, seconds


def run(*arguments):
    return main(["run", *map(str, arguments)])


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_folder_is_run_once_and_a_bad_file_stops_nothing(tmp_path, capsys):
    folder, frames = tmp_path / "week", walk_frames(12)
    out = folder / "results"
    write_video(folder / "mon/clip.mp4", frames)
    write_video(folder / "tue/clip.mp4", frames)
    write_bag(folder / "wed <b>#1", frames)
    (folder / "broken.mp4").write_bytes(b"rubbish" * 99)

    def outcome(*more):
        status = run(folder, "--out", out, *more)
        return status, capsys.readouterr().out.splitlines()[-2]

    assert outcome() == (2, "3 run, 0 already complete, 1 failed: broken.mp4")
    index = (out / "index.html").read_text()
    links = re.findall(r'href="([^"]+)/report.html"', index)
    assert links == ["mon-clip", "tue-clip", "wed-b-1"] and "<b>" not in index
    assert "is not a readable video" in index and not (out / "broken").exists()
    assert all(len(rows(out / name / "movers.csv")) == 1 for name in links)

    (folder / "broken.mp4").unlink()
    before = (out / "wed-b-1/report.html").stat().st_mtime_ns
    assert outcome() == (0, "0 run, 3 already complete, 0 failed")
    (out / "mon-clip/tracks.csv").unlink()
    write_video(folder / "tue/clip.mp4", frames[:10])
    assert outcome() == (0, "2 run, 1 already complete, 0 failed")
    assert (out / "wed-b-1/report.html").stat().st_mtime_ns == before
    assert outcome("-p", "hold_time=3") == (0, "3 run, 0 already complete, 0 failed")

    # Another source of the same name takes no one's folder, and the index keeps the earlier ones.
    assert (
        run(write_video(tmp_path / "mon-clip.mp4", frames), folder / "none.mp4", "--out", out) == 2
    )
    assert len(re.findall("report.html", (out / "index.html").read_text())) == 4
    assert json.loads((out / "mon-clip/run.json").read_text())["source"] == "mon/clip.mp4"


@pytest.mark.parametrize("kind", ["video", "bag"])
def test_an_excerpt_has_the_same_times_everywhere(tmp_path, capsys, kind):
    write = write_video if kind == "video" else write_bag
    source, out = write(tmp_path / f"in.{kind[0]}", walk_frames(40)), tmp_path / "out"
    places = "-p", "lines=gate: .35 0 .35 1", "-p", "zones.west=[0,0, .3,0, .3,1, 0,1]"
    assert run(source, "--out", out, "--start", "0:00.2", "--end", "1.1", *places) == 0
    (mover,), table = rows(out / "movers.csv"), rows(out / "tracks.csv")
    assert len(read_video(out / "overlay.mp4")) == 27
    assert (mover["end"], mover["last_frame"], table[-1]["frame"]) == ("1.067", "33", "33")
    origin = bag_stamp(0) / 1e9 if kind == "bag" else 0
    assert float(table[0]["time"]) - origin == pytest.approx(float(mover["start"]), abs=6e-4)
    assert (mover["zones"], mover["lines"], table[0]["zones"]) == ("west", "gate right", "west")
    assert float(mover["crossing_times"]) == pytest.approx(20 / 30, abs=0.07)
    printed = capsys.readouterr().out
    assert f"{mover['start']} s to 1.067 s" in printed and "gate: 0 left, 1 right" in printed
    assert f'"start":{float(mover["start"])},"end":1.067' in (out / "report.html").read_text()

    assert run(source, "--out", out, "--start", "9") == 2
    assert "it ends at 1.300 s" in capsys.readouterr().err
    assert run(source, "--out", out, "--end", "0.2", "--overlay", "none") == 0
    assert not (out / "overlay.mp4").exists()


def test_times_as_people_type_them():
    assert [seconds(text) for text in ("90", "90.0 s", "1:30", "0:01:30.0", ".5")] == [90] * 4 + [
        0.5
    ]
    for text in ("-1", "nan", "1:75", "1,5", ""):
        with pytest.raises(SystemExit):
            run("scene", f"--start={text}")
