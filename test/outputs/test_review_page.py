import shutil
from contextlib import closing

import numpy as np
import pytest
from footage import frame_with, walk

from movdet_ros import TrackState
from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.reports import PipelineResult, TrackReport
from movdet_ros.outputs.drawing import Painter
from movdet_ros.outputs.run_outputs import RunOutputs

HOSTILE = "=</script><img src=x onerror=\"document.title='run'\">"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def report(name, index):
    state = TrackState.OCCLUDED if index % 20 > 14 else TrackState.TRACKING
    spatial = {"position": np.array([index / 50, 0, 3]), "velocity": np.zeros(3)}
    return TrackReport(
        name, walk(index % 60), state, 0.6, 0.9, class_id=HOSTILE, thresholds=(0.3, 0.2), **spatial
    )


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A thousand short tracks and one long one, in 100 s."""
    out = tmp_path_factory.mktemp("run")
    with closing(RunOutputs(out, Painter(), 5, "odom", None)) as outputs:
        for index in range(500):
            names = [HOSTILE, *(10 * (index // 5) + k for k in range(10))]
            shot = RecordedFrame(index + 1, frame_with(walk(index % 60)), index * 200_000_000)
            outputs.add(shot, PipelineResult([], [report(name, index) for name in names], []))
        outputs.finish(HOSTILE, "", {"tracker": {"world_frame": HOSTILE}})
    return out


def test_users_text_stays_text_in_the_table(out):
    assert (out / "tracks.csv").read_text().splitlines()[-1].count("\"'=</script>") == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_plays_seeks_and_runs_no_users_text(out):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto((out / "report.html").as_uri())
        page.wait_for_function("video.readyState >= 2")
        assert page.locator(".bar").count() == 1001 and 2 < page.locator("canvas").count() < 40
        assert page.locator("#track0 h2").inner_text() == f"Track 0, {HOSTILE}"
        page.get_by_role("link", name=HOSTILE).click()
        for target, share in (
            (page.locator(".bar").nth(10), 0.75),
            (page.locator("#track10 .response"), 0.25),
        ):
            target.click(position={"x": share * target.bounding_box()["width"], "y": 5})
            page.wait_for_function("!video.seeking")
            assert page.evaluate("video.currentTime") == pytest.approx(share * 100, abs=1)
        assert page.title() == f"Tracks in {HOSTILE}" and not faults
