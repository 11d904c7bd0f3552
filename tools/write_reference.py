"""Writes config/pipeline.yaml and docs/parameters.md from the settings' own fields."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path
from typing import Any

from movdet_ros.parameters.node_settings import NODE_SETTINGS, ImageNodeSettings, NodeSettings

ROOT = Path(__file__).parent.parent
YAML_HEAD = """\
# Every parameter of movdet_ros, at its default. Copy this file, or only the lines that you
# change, and pass it as params_file:= to the launch file or as --params to movdet.
"""
DOC_HEAD = """\
# Parameters

`tools/write_reference.py` makes this page and `config/pipeline.yaml` from the code. A dotted name
is a nested key in YAML. [Nodes](nodes.md#changing-parameters) says how changes apply, and
[Getting started](getting-started.md#terms) defines the terms.

`Pipeline(detector={...}, tracker={...})` takes the same names, but for those that only a node
needs: the first table, `depth_tolerance`, `rectified`, `world_frame`, `detection_wait`,
`objects_letterbox`, `prediction_time` and `marker_frame`.
"""


def literal(value: Any) -> str:
    """Floats without an exponent, which YAML parsers disagree about."""
    return (
        f"{value:.10f}".rstrip("0") + "0" * value.is_integer()
        if isinstance(value, float)
        else json.dumps(value)
    )


def parameter_file() -> str:
    lines = [YAML_HEAD]
    for node, kind in NODE_SETTINGS.items():
        lines += [f"/**/{node}:", "  ros__parameters:"]
        opened = ""
        for name, spec, value in sorted(kind().entries(), key=lambda entry: "." in entry[0]):
            group, _, key = name.rpartition(".")
            lines += [f"    {group}:"] * (group != opened)
            opened, indent = group, " " * (6 if group else 4)
            comment = f"{spec.doc} ({spec.allowed})" if spec.allowed else spec.doc
            lines += [
                f"{indent}# {line}" for line in textwrap.wrap(comment, 92, break_on_hyphens=False)
            ]
            lines.append(f"{indent}{key}: {literal(value)}")
        lines.append("")
    return "\n".join(lines)


def reference_page() -> str:
    lines, shared = [DOC_HEAD], {name for name, _, _ in ImageNodeSettings().entries()}
    kinds: dict[str, type[NodeSettings]] = {"detector, tracker and overlay": ImageNodeSettings}
    for title, kind in (kinds | NODE_SETTINGS).items():
        lines += [f"## {title}", "", "| Name | Default | Values | Meaning |", "|---|---|---|---|"]
        for name, spec, value in sorted(kind().entries(), key=lambda entry: "." in entry[0]):
            if kind is ImageNodeSettings or not (
                issubclass(kind, ImageNodeSettings) and name in shared
            ):
                lines.append(f"| `{name}` | `{literal(value)}` | {spec.allowed} | {spec.doc} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (ROOT / "config" / "pipeline.yaml").write_text(parameter_file())
    (ROOT / "docs" / "parameters.md").write_text(reference_page())
