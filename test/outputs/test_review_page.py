import csv
import re
import shutil
from contextlib import closing

import numpy as np
import pytest
from footage import frame_with, walk

from movdet_ros import TrackState
from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.core.reports import PipelineResult, TrackReport
from movdet_ros.core.state import Reason
from movdet_ros.core.zones import Crossing
from movdet_ros.outputs.drawing import Painter
from movdet_ros.outputs.overlay_file import OverlayChoice
from movdet_ros.outputs.run_outputs import RunOutputs, Wanted
from movdet_ros.outputs.run_record import RunRecord
from movdet_ros.parameters.parameter_file import load_configuration

HOSTILE = "=</script><img src=x onerror=\"document.title='run'\">"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
RATE, FASTEST, NEAREST = 5, 417, 733


def report(name, index):
    state = TrackState.OCCLUDED if index % 2 and name == HOSTILE else TrackState.TRACKING
    return TrackReport(
        name,
        walk(index % 60),
        state,
        0.6,
        0.9,
        reason=Reason.DETECTED if state.update else Reason.OVERLAP,
        class_id=HOSTILE,
        time_to_contact=2.5 if name == 1 else None,
        position=np.array([index / 50, 1 if name == NEAREST else 3, 0]),
        velocity=np.array([4.0 if name == FASTEST else 1.0, 0, 0]),
        zones=(HOSTILE,) * (name in (5, 6)),
    )


def write_run(out, names_at, frames, moments="all"):
    settings = load_configuration(None, [f"world_frame={HOSTILE}", "frame_rate=5"])._asdict()
    wanted, footage = Wanted(HOSTILE, OverlayChoice(moments)), Footage(None, RATE, frames)
    with closing(RunOutputs(out, RunRecord(HOSTILE), footage, Painter(), wanted)) as outputs:
        for index in range(frames):
            pose = np.eye(4)
            pose[0, 3] = index / 50
            result = PipelineResult(
                [],
                tracks := [report(name, index) for name in names_at(index)],
                [],
                pose=pose,
                crossings=[Crossing(t.id, "gate", "left", 0.2) for t in tracks if index == 3],
                counts={HOSTILE: {"entered": 2}, "gate": {"left": 11, "right": 0}},
            )
            outputs.add(
                RecordedFrame(index + 1, frame_with(walk(index % 60)), 0), result, index / RATE
            )
        outputs.finish(settings, lambda: False)
    return out


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """In 100 s, a thousand short tracks, and a long one whose state changes in every frame."""
    return write_run(
        tmp_path_factory.mktemp("run"),
        lambda index: [HOSTILE, *(10 * (index // 5) + k for k in range(10))],
        500,
    )


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a run's page. It may raise no error, ask no server, and run no user's text."""
    pages, faults = [], []

    def show(folder, width=1400, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}, **options))
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto((folder / "report.html").as_uri())
        page.wait_for_function("!video || video.error || video.readyState >= 2")
        return page

    yield show
    for page in pages:
        assert page.title() == f"Tracks in {HOSTILE}" and not faults
        page.close()


def video_time(page):
    page.wait_for_function("!video.seeking")
    return pytest.approx(page.evaluate("video.currentTime"), abs=0.002)


def listed(page):
    return page.locator(".track .name span").evaluate_all(
        "all => all.map(e => e.firstChild.data.slice(6))"
    )


def test_users_text_stays_text_in_the_tables(out):
    for name, row in (("tracks.csv", 5), ("movers.csv", 5)):
        rows = list(csv.DictReader((out / name).read_text().splitlines()))
        assert rows[10]["id"] == rows[row]["class"] == rows[row]["zones"] == f"'{HOSTILE}"


def test_the_table_has_range_and_time_to_contact_where_they_are_known(out):
    first, second, *_ = csv.DictReader((out / "tracks.csv").read_text().splitlines())
    assert (first["range"], first["time_to_contact"], second["time_to_contact"]) == (
        "3.000",
        "",
        "2.500",
    )


def test_the_page_answers_sorts_and_filters(out, show):
    page = show(out)
    assert len(listed(page)) == 1001 and page.locator(".notice:visible").count() == 0
    page.locator("#answers button", has_text="Fastest").click()
    assert "4.00 m/s" in page.locator(".chosen .summary").inner_text() and video_time(page) == 41
    page.locator("[data-sort=range]").click()
    assert listed(page)[0] == str(NEAREST)
    for name, value, wanted in (
        ("duration", "2", HOSTILE),
        ("speed", "3.5", FASTEST),
        ("range", "1.5", NEAREST),
        ("words", "Track 99", 99),
        ("words", "overlaps", HOSTILE),
    ):
        page.locator(f"[name={name}]").fill(value)
        assert listed(page) == [str(wanted)]
        page.locator(f"[name={name}]").fill("")
    page.locator("#counts button").first.click()
    assert listed(page) == ["5", "6"]
    page.locator("#answers button", has_text="Nearest").click()
    assert len(listed(page)) == 1001 and "1.00 m" in page.locator(".chosen .summary").inner_text()
    assert re.search("world_frame.*frame_rate.*player", page.text_content("#changed"), re.S)


def test_every_change_of_state_is_listed_and_seeks(out, show):
    page = show(out)
    page.locator(".track .name button").nth(9).focus()
    page.keyboard.press("ArrowDown")
    changes = page.locator(".chosen .events button:has(.tracking, .occluded)")
    assert changes.count() == 500
    assert changes.nth(301).text_content() == "1:00.200occluded: another mover overlaps it"
    changes.nth(301).press("Enter")
    assert video_time(page) == 60.2 and page.text_content("#now") == "1:00.200"
    plot = page.locator(".chosen svg").first
    plot.click(position={"x": 36 + (plot.bounding_box()["width"] - 46) / 4, "y": 50})
    assert page.evaluate("video.currentTime") == pytest.approx(25, abs=1)
    playhead = plot.locator(".playhead").bounding_box()["x"] - plot.bounding_box()["x"]
    assert playhead == pytest.approx(36 + (plot.bounding_box()["width"] - 46) / 4, abs=3)
    x, y = page.evaluate("[map.x(7.32), map.y(1)]")
    page.locator("#map svg").first.click(position={"x": x, "y": y})
    assert page.text_content(".chosen .name").startswith(f"Track {NEAREST}")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".story .events").count() == page.locator("img[src]").count() == 1001


def test_a_cut_video_seeks_to_the_recordings_times_on_a_phone(tmp_path, show):
    names = {50: [1], 51: [1], 150: [2], 151: [2]}
    write_run(tmp_path, lambda index: names.get(index, []), 200, "movers")
    page = show(tmp_path, 380, has_touch=True, is_mobile=True)
    assert page.evaluate("video.duration") < 5
    page.locator(".track .summary").last.tap()
    assert page.text_content("#now") == "0:30.000" and video_time(page) == 3.4
    assert page.evaluate("recordingTime(3.6)") == 30.2
    card, player = (page.locator(name).bounding_box() for name in (".chosen", "#player"))
    assert 0 <= player["y"] < player["y"] + player["height"] <= card["y"] < 800
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_it_says_when_nothing_was_found_and_when_the_video_is_wrong(tmp_path, show):
    empty = write_run(tmp_path / "empty", lambda _: [], 10)
    other = write_run(tmp_path / "other", lambda _: [1], 10)
    assert "No movers were found" in show(empty).locator(".notice:visible").inner_text()
    (empty / "overlay.mp4").replace(other / "overlay.mp4")
    assert "another run's" in show(other).locator(".notice:visible").inner_text()
    (other / "overlay.mp4").unlink()
    page = show(other)
    assert "video is missing" in page.locator(".notice:visible").inner_text()
    page.locator(".track .summary").click()
    page.locator(".events button").last.click()
    assert page.text_content("#now") == "0:01.800"
