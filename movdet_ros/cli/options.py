"""Checks and conversions of the arguments that several commands share."""

from __future__ import annotations

import importlib.util
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from movdet_ros.core.errors import InputError, MovdetError, SettingsError
from movdet_ros.core.footage import Footage
from movdet_ros.core.settings import nearest_hint
from movdet_ros.parameters.node_settings import PlayerSettings
from movdet_ros.parameters.parameter_file import Configuration, load_configuration
from movdet_ros.sources.factory import open_source
from movdet_ros.sources.sensor_inputs import SensorSettings


def configuration(options: Namespace) -> Configuration:
    return load_configuration(options.params, options.set)


def open_footage(options: Namespace, settings: Configuration) -> Footage:
    return open_source(options.source, source_settings(options, settings))


def source_settings(options: Namespace, settings: Configuration) -> PlayerSettings:
    """Without nodes, what the tracker would do with depth and tf is done as the source is read."""
    shared = {name: getattr(settings.tracker, name) for name, _, _ in SensorSettings().entries()}
    topic = {"topic": options.topic} if options.topic else {}
    return settings.player.changed(shared | topic)


def chosen(wanted: Iterable[str] | None, known: Iterable[str], kind: str) -> list[str]:
    names = {name.lower(): name for name in known}
    for name in wanted or ():
        if name.lower() not in names:
            hint = (
                nearest_hint(name, list(names.values()))
                or f"; there are {', '.join(names.values())}"
            )
            raise SettingsError(f"unknown {kind} {name!r}{hint}")
    return list(dict.fromkeys(names[name.lower()] for name in wanted or names))


def refuse_to_replace(source: str, *outputs: Path) -> None:
    if Path(source).expanduser().resolve() in [output.resolve() for output in outputs]:
        raise InputError(f"the output would replace the source {source}; choose another --out")


def require_ros() -> None:
    for package in ("rclpy", "cv_bridge", "vision_msgs", "tf2_msgs"):
        if importlib.util.find_spec(package) is None:
            raise MovdetError(
                f"this needs ROS 2, and {package} is missing: source ROS 2 or run `make setup`"
            )
