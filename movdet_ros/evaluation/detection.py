"""`movdet eval detection`: each method's best box on frame pairs, and the report."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from movdet_ros.core.boxes import Box
from movdet_ros.evaluation.detection_methods import Method
from movdet_ros.evaluation.hardware import describe_hardware
from movdet_ros.evaluation.metrics import Curves
from movdet_ros.evaluation.pair_table import Pair, with_images
from movdet_ros.evaluation.report import Section, Table, curve_plots, write_report, write_results
from movdet_ros.outputs.drawing import draw_box, draw_label

PIXELS = 30
TILE = 280, 190
TILES_ACROSS, CASES = 4, 8


class Case(NamedTuple):
    sequence: str
    overlap: float
    tile: np.ndarray


def evaluate_detection(table: list[Pair], methods: list[Method], out: Path) -> str:
    pairs: list[Pair] = []
    boxes: dict[str, list[Box | None]] = defaultdict(list)
    # Per preset, each sequence's best and worst case: otherwise one sequence would fill the sheet.
    best: dict[str, dict[str, Case]] = defaultdict(dict)
    worst: dict[str, dict[str, Case]] = defaultdict(dict)
    for pair, previous, current in tqdm(with_images(table), total=len(table), unit="pair"):
        pairs.append(pair)
        for method in methods:
            boxes[method.name].append(box := method.best_box(previous, current))
            if method.is_preset:
                case = _case(pair, current, box)
                for kept, pick in ((best[method.name], max), (worst[method.name], min)):
                    kept[pair.name] = pick(kept.get(pair.name, case), case, key=lambda c: c.overlap)

    def curves(method: Method, sequence: str | None = None) -> Curves:
        chosen = [i for i, pair in enumerate(pairs) if sequence in (None, pair.name)]
        return Curves.of([boxes[method.name][i] for i in chosen], [pairs[i].truth for i in chosen])

    sequences = list(dict.fromkeys(pair.name for pair in pairs))
    results = {
        method.name: curves(method).summary(PIXELS)
        | {
            "sequences": {name: curves(method, name).summary(PIXELS) for name in sequences},
            "boxes": boxes[method.name],
        }
        for method in methods
    }
    write_results(
        out, pairs=[(pair.name, pair.first, pair.second) for pair in pairs], methods=results
    )

    main = [method for method in methods if method.column is None]
    overall = Table(
        ("Method", "AUC", f"P@{PIXELS}"),
        [(m.name, *curves(m).summary(PIXELS).values()) for m in main],
    )
    ablation = Table(
        (
            "Method",
            "Features",
            "CPC",
            "LPC",
            "SGD",
            "AUC",
            f"P@{PIXELS}",
            "Paper's AUC",
            f"Paper's P@{PIXELS}",
        ),
        [
            (
                m.name,
                c.features,
                *("x" * on for on in c[1:4]),
                *curves(m).summary(PIXELS).values(),
                c.auc,
                c.precision,
            )
            for m in methods
            if (c := m.column)
        ],
    )
    sections = [
        Section(
            "Overall",
            f"Best box on {len(pairs)} pairs, on {describe_hardware()}. No box counts as a miss.",
            overall,
            {"Success and precision": curve_plots({m.name: curves(m) for m in main}, PIXELS)},
        ),
        Section(
            "By sequence",
            "AUC",
            Table(
                ["", *(m.name for m in main)],
                [[n, *(curves(m, n).auc for m in main)] for n in sequences],
            ),
        ),
        *[Section("Ablation", "The paper's figures are from its own pairs.", ablation)]
        * bool(ablation.rows),
        Section(
            "Best and worst cases",
            "At most one per sequence. Green is the truth, red the detection.",
            pictures={
                f"{name}: {title}": _sheet(
                    sorted(cases[name].values(), key=lambda c: sign * c.overlap)
                )
                for name in best
                for title, cases, sign in (("best", best, -1), ("worst", worst, 1))
            },
        ),
    ]
    write_report(out / "report.html", "Detection", sections)
    return f"{overall}\n\n{ablation}" if ablation.rows else str(overall)


def _case(pair: Pair, image: np.ndarray, box: Box | None) -> Case:
    tile = cv2.resize(image, TILE, interpolation=cv2.INTER_AREA)
    scale = TILE[0] / image.shape[1], TILE[1] / image.shape[0]
    draw_box(tile, pair.truth.rescaled(*scale), (0, 255, 0))
    if box:
        draw_box(tile, box.rescaled(*scale), (0, 0, 255))
    overlap = box.iou(pair.truth) if box else 0.0
    draw_label(
        tile,
        f"{pair.name.rpartition('/')[2]} {pair.first}-{pair.second}  IoU {overlap:.2f}",
        scale=0.4,
    )
    return Case(pair.name, overlap, tile)


def _sheet(cases: list[Case]) -> bytes:
    tiles = [case.tile for case in cases[:CASES]]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % TILES_ACROSS)
    rows = [
        np.hstack(tiles[start : start + TILES_ACROSS])
        for start in range(0, len(tiles), TILES_ACROSS)
    ]
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()
