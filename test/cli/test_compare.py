import pytest
from footage import walk, walk_frames, write_video

from movdet_ros.cli.main import main


def write(path, **tracks):
    lines = [
        f"{frame},{name[1:]},{','.join(map(str, walk(frame).shifted(*shift)))},0.9,-1,-1,-1\n"
        for name, (frames, shift) in tracks.items()
        for frame in frames
    ]
    path.write_text("".join(lines))
    return str(path)


LOW, HIGH = (range(1, 41), (0, 0)), (range(10, 31), (0, -90))


@pytest.mark.parametrize(
    ("got", "line"),
    [
        ({"t7": (range(3, 41), (1, 1)), "t4": HIGH}, ""),
        ({"t1": LOW}, "lost: expected track 2, in frames 10-30"),
        ({"t1": LOW, "t2": HIGH, "t3": ([5, 6], (99, 0))}, "added: track 3, in frames 5-6"),
        ({"t1": (range(1, 30), (0, 0)), "t2": HIGH}, "missing in frames 30-40"),
        ({"t1": (LOW[0], (9, 0)), "t2": HIGH}, "elsewhere in frames 1-40"),
    ],
)
def test_it_says_what_differs_and_when(tmp_path, capsys, got, line):
    command = [
        "compare",
        write(tmp_path / "a.txt", t1=LOW, t2=HIGH),
        write(tmp_path / "b.txt", **got),
    ]
    assert main(command) == bool(line)
    assert (line or "The same 2 tracks") in capsys.readouterr().out


def test_runs_agree_across_precisions_and_formats(tmp_path):
    clip = str(write_video(tmp_path / "clip.mp4", walk_frames(25)))
    for precision in ("auto", "float32"):
        main(["run", clip, "-p", f"precision={precision}", "--out", str(tmp_path / precision)])
    assert main(["compare", str(tmp_path / "auto"), str(tmp_path / "float32/tracks.csv")]) == 0
    assert main(["compare", str(tmp_path / "auto"), write(tmp_path / "none.txt")]) == 1
    assert main(["compare", str(tmp_path / "auto"), str(tmp_path / "auto/report.html")]) == 2
