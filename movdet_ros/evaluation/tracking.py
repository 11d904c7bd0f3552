"""`movdet eval tracking`: one-pass evaluation and its report."""

from __future__ import annotations

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from movdet_ros.evaluation.hardware import describe_hardware
from movdet_ros.evaluation.metrics import STATE_COLUMNS, Curves, long_term_f1, state_scores
from movdet_ros.evaluation.report import (
    PLAIN_TEXT,
    Section,
    Table,
    curve_plots,
    png,
    write_report,
    write_results,
)
from movdet_ros.evaluation.sequences import Sequence
from movdet_ros.evaluation.tracking_runs import Entrant, Run, stored_or_new_run
from movdet_ros.tracking.visual.tracker import Tracker

PIXELS = 20
STATE_SHADES = {"occluded": "orange", "lost": "red"}


def evaluate_tracking(
    sequences: list[Sequence],
    attributes: dict[str, list[str]],
    entrants: list[Entrant],
    out: Path,
) -> Table:
    names = [entrant.name for entrant in entrants]
    for entrant in entrants:
        if isinstance(tracker := entrant.make(), Tracker):
            tracker.warm_up()
    runs: dict[str, dict[str, Run]] = {name: {} for name in names}
    with tqdm(total=len(names) * sum(len(s.truth) for s in sequences), unit="frame") as bar:
        # Trackers take turns on each sequence, so that a busy machine slows all of them alike.
        for sequence in sequences:
            for entrant in entrants:
                bar.set_description(f"{entrant.name} on {sequence.name}")
                run = stored_or_new_run(entrant, sequence, out, bar.update)
                runs[entrant.name][sequence.name] = run
    curves = {
        name: {s.name: Curves.of(runs[name][s.name].boxes, s.truth) for s in sequences}
        for name in names
    }
    tagged = {
        tag: [s.name for s in sequences if tag in attributes[s.name]]
        for tag in sorted({tag for s in sequences for tag in attributes[s.name]})
    }
    results = {
        name: _results(runs[name], curves[name], tagged) | _states(runs[name], sequences)
        for name in names
    }
    write_results(out, trackers=results)

    overall = Table(
        ("Tracker", "AUC", f"P@{PIXELS}", "F1", "Frames/s", *STATE_COLUMNS.values()),
        [
            (
                n,
                r["auc"],
                r[f"precision{PIXELS}"],
                r["f1"],
                r["frames_per_second"],
                *map(r.get, STATE_COLUMNS),
            )
            for n, r in results.items()
        ],
    )
    means = {name: Curves.mean(list(curves[name].values())) for name in names}
    sections = [
        Section(
            "Overall",
            f"One pass, mean over {len(sequences)} sequences, on {describe_hardware()}. "
            "Resumed results keep the speed of the run that made them.",
            overall,
            {"Success and precision": curve_plots(means, PIXELS)},
        ),
        Section("By attribute", f"AUC / P@{PIXELS}", _breakdown(results, "attributes")),
        Section("By sequence", f"AUC / P@{PIXELS}", _breakdown(results, "sequences")),
        Section(
            "Response curves",
            "Blue: peak response. Grey: overlap with the truth. Green: deformation measure. "
            "Orange ground: occluded (flag=1, update=0). Red ground: lost (flag=0).",
            pictures={s.name: plot for s in sequences if (plot := _response_plot(s, runs))},
        ),
    ]
    write_report(out / "report.html", "Tracking", [s for s in sections if s.table or s.pictures])
    return overall


def _results(runs: dict[str, Run], curves: dict[str, Curves], tagged: dict[str, list[str]]) -> dict:
    mean = Curves.mean(list(curves.values()))
    seconds = sum(run.seconds for run in runs.values())
    return mean.summary(PIXELS) | {
        "frames_per_second": sum(r.updates for r in runs.values()) / seconds if seconds else None,
        "success": mean.success.tolist(),
        "precision": mean.precision.tolist(),
        "attributes": {
            tag: Curves.mean([curves[name] for name in names]).summary(PIXELS)
            | {"count": len(names)}
            for tag, names in tagged.items()
        },
        "sequences": {name: curve.summary(PIXELS) for name, curve in curves.items()},
    }


def _states(runs: dict[str, Run], sequences: list[Sequence]) -> dict[str, float | None]:
    scores = [long_term_f1(runs[s.name].followed(), s.truth) for s in sequences]
    return {"f1": float(np.mean(scores))} | state_scores(
        (box.iou(true) if box else 0.0, state)
        for sequence in sequences
        for box, state, true in zip(
            runs[sequence.name].boxes, runs[sequence.name].states, sequence.truth, strict=True
        )
        if state and true
    )


def _breakdown(results: dict[str, dict], key: str) -> Table | None:
    columns = [result[key] for result in results.values()]
    rows = [
        [
            f"{name} ({first['count']})" if "count" in first else name,
            *(f"{c[name]['auc']:.3f} / {c[name][f'precision{PIXELS}']:.3f}" for c in columns),
        ]
        for name, first in columns[0].items()
    ]
    return Table(["", *results], rows) if rows else None


def _response_plot(sequence: Sequence, all_runs: dict[str, dict[str, Run]]) -> bytes:
    runs = {name: r[sequence.name] for name, r in all_runs.items() if any(r[sequence.name].states)}
    if not runs:
        return b""
    numbers = np.arange(1, len(sequence.truth) + 1)
    with matplotlib.rc_context(PLAIN_TEXT):
        height = 0.5 + 1.0 * len(runs)
        figure = Figure(figsize=(12, height))
        figure.subplots_adjust(0.06, 0.45 / height, 0.99, 1 - 0.05 / height, hspace=0.12)
        panels = figure.subplots(len(runs), sharex=True, squeeze=False)[:, 0]
        for axes, (name, run) in zip(panels, runs.items(), strict=True):
            pairs = zip(run.boxes, sequence.truth, strict=True)
            axes.plot(numbers, [b.iou(t) if b and t else np.nan for b, t in pairs], "0.6", lw=0.8)
            axes.plot(numbers, np.array(run.responses, float), "C0", lw=1)
            axes.plot(numbers, np.array(run.deformations, float), "C2", lw=1)
            for state, colour in STATE_SHADES.items():
                shade = [1.1 * (s == state) for s in run.states]
                axes.fill_between(numbers, shade, step="mid", color=colour, alpha=0.25, lw=0)
            axes.set(ylabel=name, ylim=(0, 1.1), xlim=(0.5, numbers[-1] + 0.5))
        panels[-1].set_xlabel("Frame")
        return png(figure)
