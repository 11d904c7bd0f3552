"""The Nav2 example, merged over the parts of Nav2 Jazzy's stock parameters that it meets."""

from pathlib import Path

import pytest
import yaml

MONITOR, COSTMAP = (
    "collision_monitor.ros__parameters",
    "local_costmap.local_costmap.ros__parameters",
)
STOCK = {
    f"{MONITOR}.source_timeout": 1.0,
    f"{MONITOR}.polygons": ["FootprintApproach"],
    f"{MONITOR}.FootprintApproach.action_type": "approach",
    f"{MONITOR}.observation_sources": ["scan"],
    f"{MONITOR}.scan.type": "scan",
    f"{COSTMAP}.plugins": ["voxel_layer", "inflation_layer"],
    f"{COSTMAP}.voxel_layer.observation_sources": "scan",
    f"{COSTMAP}.inflation_layer.plugin": "nav2_costmap_2d::InflationLayer",
}


def flattened(tree, prefix=""):
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


@pytest.fixture(scope="module")
def merged():
    """As ROS does it: a later value replaces an earlier one whole."""
    example = Path(__file__).parents[1] / "config/nav2_example.yaml"
    return STOCK | dict(flattened(yaml.safe_load(example.read_text())))


def test_nothing_of_the_stock_is_lost(merged):
    for name, stock in STOCK.items():
        kept = [item for item in merged[name] if item in stock] if type(stock) is list else None
        assert (kept or merged[name]) == stock


def test_the_monitor_slows_for_movers_alone_and_stops_without_them(merged):
    assert "MoverAhead" in merged[f"{MONITOR}.polygons"]
    assert "movers" in merged[f"{MONITOR}.observation_sources"]
    assert merged[f"{MONITOR}.MoverAhead.sources_names"] == ["movers"]
    assert 0 < merged[f"{MONITOR}.movers.source_timeout"] <= 1


def test_the_costmap_loads_inflates_and_clears_the_movers_and_goes_stale(merged):
    plugins = merged[f"{COSTMAP}.plugins"]
    (layer,) = (
        f"{COSTMAP}.{name}" for name in plugins if f"{COSTMAP}.{name}.movers.topic" in merged
    )
    assert plugins[-1] == "inflation_layer"
    assert merged[f"{layer}.observation_sources"].split() == ["scan", "movers"]
    assert merged[f"{layer}.scan.clearing"] and merged[f"{layer}.movers.marking"]
    assert 0 < merged[f"{layer}.movers.expected_update_rate"] <= 1
