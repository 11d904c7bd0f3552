"""Files that the first release wrote, in `stored/`."""

import json
import shutil
from pathlib import Path

from footage import walk_frames, write_sequence, write_video

from movdet_ros.cli.main import main

STORED = Path(__file__).parent / "stored"


def test_its_tracks_can_be_compared_with_todays(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", walk_frames(25))
    assert (
        main(["run", str(clip), "--params", str(STORED / "pipeline.yaml"), "--out", str(tmp_path)])
        == 0
    )
    assert main(["compare", str(STORED / "tracks.txt"), str(tmp_path)]) == 0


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
