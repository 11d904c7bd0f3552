"""Fills the templates. A page takes in its script and style, and so is one file."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from movdet_ros.outputs.summary import clock_text, counts_text


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("movdet_ros.outputs"), autoescape=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"clock": clock_text, "counts": counts_text, "content": _content}
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(environment.get_template(template).generate(**values))


def _content(name: str) -> str:
    return (files("movdet_ros.outputs") / "templates" / name).read_text(encoding="utf-8")
