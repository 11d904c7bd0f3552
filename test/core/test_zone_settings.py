import numpy as np
import pytest

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.zones import ZoneSettings, count_values, counts_in

DOCK = "dock: 0.1 0.5, 0.4 0.5, 0.4 1"
CORNERS = [(0.1, 0.5), (0.4, 0.5), (0.4, 1)]


@pytest.mark.parametrize(
    "values",
    [
        {"zones": DOCK},
        {"zones": " dock=.1,.5,.4,.5,.4,1.0 ;\r\n"},
        {"zones": "dock: (0.1, 0.5) (0.4, 0.5) (0.4, 1) (0.1, 0.5)"},
        {"zones": "dock: 0.1 0.5; 0.4 0.5; 0.4 1"},
        {"zones": "dock:\n0.1\t0.5\n0.4\t0.5\n0.4\t1\n"},
        {"zones": f"'{DOCK}'"},
        {"zones": '{"dock": [[0.1, 0.5], [0.4, 0.5], [0.4, 1]]}'},
        {"zones": f'["{DOCK}"]'},
        {"zones": [DOCK]},
        {"zones": [{"dock": "0.1 0.5 0.4 0.5 0.4 1"}]},
        {"zones": {"dock": np.array(CORNERS)}},
        {"zones.dock": [0.1, 0.5, 0.4, 0.5, 0.4, 1.0]},
        {"zones.dock": CORNERS, "zones": "dock: 0 0, 1 0, 1 1"},
    ],
)
def test_every_way_to_write_a_zone_gives_the_same_setting(values):
    assert ZoneSettings().changed(values) == ZoneSettings(zones=DOCK)
    assert ZoneSettings(zones=DOCK).zone_shapes() == (("dock", tuple(CORNERS)),)


def test_a_part_adds_to_the_setting():
    settings = ZoneSettings(lines="a: 0 0 1 1").changed({"lines.b": "0 1 1 0"})
    assert settings.lines == "a: 0 0, 1 1; b: 0 1, 1 0"


@pytest.mark.parametrize(
    "name", ["Tür 2", "a\u200cb", "=SUM(A1)", "[a]", "a: b, c", '"q"', "7", "a.b", "x left"]
)
def test_any_name_is_read_back(name):
    settings = ZoneSettings(zones={name: CORNERS})
    assert ZoneSettings(zones=settings.zones).zone_shapes()[0].name == name
    values = {key: str(value) for key, value in count_values({name: {"left": 2}}).items()}
    assert counts_in(values | {"track 1": "3"}) == {name: {"left": 2}}


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("zones", "a: 0 0, 1 1", "'a' needs 3 to 100 corners, and has 2"),
        ("zones", "a:", "has 0"),
        ("zones", "a: 0 0, 1 1, 1", "5 numbers"),
        ("zones", "a: 0 0, 0.5 0.5, 1 1", "no area"),
        ("zones", "a: 0 0, 1 1, 1 0, 0 0.8", "crosses itself"),
        ("zones", "a: 0 0, 320 0, 320 240", "not pixels"),
        ("zones", "a: 0 0, nan 0, 1 1", "from 0 to 1"),
        ("zones", "a: 0 0, 1 O, 1 1", "'O', which is no number"),
        ("zones", "0 0, 1 0, 1 1", "not a name with its points"),
        ("zones", [0, 0, 1, 0, 1, 1], "not a name with its points"),
        ("zones", f"{DOCK}; 0 0, 1 0, 1 1", "not a name with its points"),
        ("zones", f"{DOCK}; {DOCK}", "given twice"),
        ("zones", f"{DOCK}, b: 0 0, 1 0, 1 1", "put ';' between"),
        ("zones", {"a;b": CORNERS}, "without ';'"),
        ("zones", {str(n): CORNERS for n in range(65)}, "at most 64"),
        ("zones", "{a: &x [0, 0], b: [*x, *x]}", "aliases"),
        ("lines", "a: 0 0, 1 0, 1 1", "exactly two points"),
        ("lines", "a: 0,5 0,2 0,5 0,9", "decimal point"),
        ("lines", "a: 1 1, 1 1", "which differ"),
    ],
)
def test_a_malformed_shape_is_explained(kind, value, cause):
    with pytest.raises(SettingsError, match=f"^{kind}.*{cause}"):
        ZoneSettings().changed({kind: value})
