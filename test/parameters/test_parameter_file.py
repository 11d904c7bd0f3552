from pathlib import Path

import pytest

from movdet_ros.core.errors import MovdetError
from movdet_ros.parameters.parameter_file import load_configuration

UNUSABLE = [
    "9" * 400,
    "9" * 5000,
    "0x" + "f" * 5000,
    "1" + ":1" * 5000,
    "0x_",
    "1e999",
    "!!int x",
    "!!float x",
    "!!bool x",
    "!!int ''",
    "!!int [1]",
    "!!binary AAAA",
    "!!set {1}",
    "!!python/tuple x",
    "!!python/name:os.getcwd ''",
    "{[1]: 2}",
    '"\\ud800"',
    '"\\UFFFFFFFF"',
    '"a\\0b"',
    "\x07",
    "[" * 600,
]


def load(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    return load_configuration(tmp_path / "p.yaml")


@pytest.mark.parametrize("value", UNUSABLE, ids=lambda value: ascii(value[:12]))
def test_an_unusable_value_gets_one_short_line(tmp_path, value):
    for attempt in (
        lambda: load(tmp_path, f"tracker:\n  ros__parameters:\n    hold_time: {value}\n"),
        lambda: load_configuration(None, [f"hold_time={value}"]),
    ):
        with pytest.raises(MovdetError) as caught:
            attempt()
        assert "\n" not in str(caught.value) and len(str(caught.value).encode()) < 300


@pytest.mark.parametrize("name", ["2024-05-01", "2024-13-45"])
def test_a_date_is_text_as_in_ros(tmp_path, name):
    assert load(tmp_path, f"player: {{ros__parameters: {{source: {name}}}}}").player.source == name


def test_sections_of_one_name_are_merged_as_in_ros(tmp_path):
    section = "/**/tracker:\n  ros__parameters:\n    {}\n"
    lines = "hold_time: 1", "max_tracks: 3", "max_tracks: 4"
    tracker = load(tmp_path, "".join(map(section.format, lines))).tracker
    assert (tracker.hold_time, tracker.max_tracks) == (1, 4)


def test_a_file_that_never_ends_is_refused():
    with pytest.raises(MovdetError, match="larger than 1 MB"):
        load_configuration(Path("/dev/zero"))
