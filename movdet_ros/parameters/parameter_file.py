"""Reads a ROS 2 parameter file without ROS, so that offline runs use the robot's settings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml.constructor import ConstructorError

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import nearest_hint
from movdet_ros.parameters.node_settings import (
    NODE_SETTINGS,
    DetectorNodeSettings,
    OverlaySettings,
    PlayerSettings,
    TrackerNodeSettings,
    setting_of,
    with_overrides,
)
from movdet_ros.sources.text_files import read_text

MARKER = "ros__parameters"
MAX_BYTES = 1 << 20
LONGEST_NUMBER = 100  # Characters. Whole numbers of this length still fit a float.


class _Loader(yaml.SafeLoader):
    """Like ROS's parser, it takes 1e-4 for a number and a date for text, merges the sections of
    one name, and has no aliases."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("ROS parameter files cannot use aliases")
        return super().compose_node(parent, index)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return self._checked(node)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            # PyYAML lets Python's own errors through, as for `!!int x` or 5,000 digits.
            shown = repr(node.value[:40]) if isinstance(node.value, str) else "this"
            raise ConstructorError(
                problem=f"{shown} is no value for a parameter", problem_mark=node.start_mark
            ) from None

    def _checked(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            tree: dict[Any, Any] = {}
            for key, value in self.construct_pairs(node):
                _merge(tree, key, value)
            return tree
        if node.tag.endswith((":int", ":float")) and len(node.value) > LONGEST_NUMBER:
            raise OverflowError
        value = super().construct_object(node, deep=True)
        if isinstance(value, str) and b"\0" in value.encode():
            raise ValueError
        return value


def _merge(tree: dict[Any, Any], key: Any, value: Any) -> None:
    if isinstance(value, dict) and isinstance(tree.get(key), dict):
        for item in value.items():
            _merge(tree[key], *item)
    else:
        tree[key] = value


# Launch files write lists as tuples.
_Loader.add_constructor(
    "tag:yaml.org,2002:python/tuple",
    lambda loader, node: [loader.construct_object(item) for item in node.value],
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)


class Configuration(NamedTuple):
    detector: DetectorNodeSettings
    tracker: TrackerNodeSettings
    overlay: OverlaySettings
    player: PlayerSettings


def load_configuration(path: Path | None = None, assignments: Sequence[str] = ()) -> Configuration:
    """The defaults, then the file, then `name=value` assignments."""
    values = read_parameter_file(path) if path else {node: {} for node in NODE_SETTINGS}
    defaults = {
        name: spec.default for kind in NODE_SETTINGS.values() for name, spec, _ in kind().entries()
    }
    for assignment in assignments:
        name, sign, text = (
            part.strip() for part in assignment.replace(":=", "=", 1).partition("=")
        )
        if not sign:
            raise SettingsError(f"{assignment!r} must be NAME=VALUE")
        if (whole := setting_of(name)) not in defaults:
            raise SettingsError(f"unknown parameter {name!r}{nearest_hint(name, list(defaults))}")
        for own in values.values():
            own[name] = text if isinstance(defaults[whole], str) else parse_yaml(text, name)
    settings: dict[str, Any] = {
        node: with_overrides(kind(), values[node]) for node, kind in NODE_SETTINGS.items()
    }
    return Configuration(**settings)


def parse_yaml(text: str, origin: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = str(getattr(error, "problem", error)).partition("\n")[0]
        raise SettingsError(f"{origin}{where}: not valid YAML: {problem}") from None


def read_parameter_file(path: Path) -> dict[str, dict[str, Any]]:
    """The values that the file gives each of the package's nodes, by dotted name."""
    values: dict[str, dict[str, Any]] = {node: {} for node in NODE_SETTINGS}
    namespaces, strangers = set(), []
    for name, given in check_parameter_file(path):
        namespace, _, last = name.rpartition("/")
        nodes = list(values) if last in ("*", "**") else [last] if last in values else []
        if not nodes:
            strangers.append(last)
        elif "*" not in name:
            namespaces.add(namespace or "/")
        for node in nodes:
            values[node] |= given
    if len(namespaces) > 1:
        raise SettingsError(
            f"{path} sets several pipelines ({', '.join(sorted(namespaces))}); keep one"
        )
    for name in strangers:
        if hint := nearest_hint(name, list(values), cutoff=0.8):
            raise SettingsError(f"{path}: unknown node {name!r}{hint}")
    if strangers and not any(values.values()):
        raise SettingsError(f"{path} sets none of the nodes {', '.join(values)}")
    for node, kind in NODE_SETTINGS.items():
        try:
            with_overrides(kind(), values[node])
        except SettingsError as error:
            raise SettingsError(f"{path}, {node}: {error}") from None
    return values


def check_parameter_file(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """The file's sections by node name. ROS merges them, and so cannot see a misplaced name."""
    document = parse_yaml(read_text(path, MAX_BYTES), path)
    sections = [(name, dict(_flattened(tree, ""))) for name, tree in _sections(document, "", path)]
    for name, given in sections:
        if (node := name.rpartition("/")[2]) in NODE_SETTINGS:
            _check_ownership(given, node, path)
    return sections


def _check_ownership(names: Iterable[str], node: str, path: Path) -> None:
    own = {
        other: {name for name, _, _ in kind().entries()} for other, kind in NODE_SETTINGS.items()
    }
    for name in set(map(setting_of, names)) - own[node]:
        if owner := next((other for other in own if name in own[other]), None):
            raise SettingsError(f"{path}, {node}: {name} belongs to the {owner}")


def _sections(tree: Any, name: str, path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not isinstance(tree, Mapping):
        raise SettingsError(f"{path}: {name or 'the file'} must hold a node's name, then {MARKER}:")
    for key, below in tree.items():
        if key != MARKER:
            yield from _sections(below, f"{name}/{str(key).strip('/')}", path)
        elif isinstance(below, Mapping):
            yield name, below
        elif below is not None:
            raise SettingsError(f"{path}: {MARKER} of {name} must hold 'name: value' lines")


def _flattened(tree: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def unreached(sections: Sequence[str], kind: str, full_name: str) -> list[str]:
    """The sections that seem meant for this node, and that ROS does not apply to it.

    One for another namespace is that pipeline's, if this node has a section of its own.
    """

    def applies(section: str) -> bool:
        parts = (
            {"**": r"(/\w+)*", "*": r"/\w+"}.get(p, f"/{re.escape(p)}")
            for p in section[1:].split("/")
        )
        return bool(re.fullmatch("".join(parts), full_name))

    own = [name for name in sections if nearest_hint(name.rpartition("/")[2], [kind], cutoff=0.8)]
    is_served = any(map(applies, own))
    return [
        name
        for name in own
        if not applies(name)
        and (not is_served or name.count("/") == 1 or not name.endswith(f"/{kind}"))
    ]
