"""One self-contained HTML page of tables and plots, for every kind of evaluation."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from movdet_ros.evaluation.hardware import describe_hardware
from movdet_ros.evaluation.metrics import OVERLAP_THRESHOLDS, PIXEL_THRESHOLDS, Curves
from movdet_ros.outputs.files import write_text

# Names come from users' folders, where a dollar sign is no formula.
PLAIN_TEXT: Any = {"text.parse_math": False}
FORMAT_VERSION = 1
LINE_STYLES = ("-", "--", ":")


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]

    def cells(self) -> list[list[str]]:
        return [[_cell(value) for value in row] for row in self.rows]

    def __str__(self) -> str:
        lines = [list(self.header), *self.cells()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
            for first, *rest in lines
        )


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: Table | None = None
    pictures: Mapping[str, bytes] = field(default_factory=dict)


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
    return "-" if value is None else str(value)


def write_report(path: Path, title: str, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    write_text(path, environment.get_template("report.html").render(title=title, sections=sections))


def write_results(out: Path, **content: object) -> None:
    document = {"format_version": FORMAT_VERSION, "hardware": describe_hardware(), **content}
    write_text(out / "results.json", json.dumps(document, indent=1))


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()


def curve_plots(curves: Mapping[str, Curves], pixels: int) -> bytes:
    with matplotlib.rc_context(PLAIN_TEXT):
        figure = Figure(figsize=(12, 5), layout="constrained")
        success, precision = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
        for rank, (name, c) in enumerate(sorted(curves.items(), key=lambda item: -item[1].auc)):
            style = LINE_STYLES[rank // 10 % len(LINE_STYLES)]
            success.plot(OVERLAP_THRESHOLDS, c.success, style, label=f"{name} [{c.auc:.3f}]")
            label = f"{name} [{c.precision[pixels]:.3f}]"
            precision.plot(PIXEL_THRESHOLDS, c.precision, style, label=label)
        success.set(title="Success [AUC]", xlabel="Overlap threshold", ylabel="Share of frames")
        precision.set(title=f"Precision [at {pixels} px]", xlabel="Centre error threshold (px)")
        for axes in (success, precision):
            axes.set_ylim(0, 1)
            axes.margins(x=0)
            axes.grid(alpha=0.3)
            axes.legend(fontsize=8, loc="upper right" if axes is success else "lower right")
        return png(figure)
