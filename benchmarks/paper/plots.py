"""Plots of a result's rows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.paper.cells import METHODS
from benchmarks.paper.experiment import Row
from ward_plugins.core.detection import DEFAULT_ALPHA

_NAMES = ("Ward", "Ward, Unigram", "Default", "Canaries", "FACTS", "AAG", "SIB")
_COLOURS = ("#0072b2", "#56b4e9", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00")
_STYLE = {
    method: {"label": name, "color": colour, "marker": marker, "markersize": 4}
    for method, name, colour, marker in zip(METHODS, _NAMES, _COLOURS, "osD^xv+", strict=True)
}
_ABLATED = {"delta": "δ", "h": "h", "k": "k", "per_document": "Questions per document"}

Lines = dict[str, dict[float, list[float]]]
"""By method and x, a value for each seed."""


def accuracy(rows: Sequence[Row], setting: str) -> Lines:
    """IN and OUT weigh the same, so a method that ignores the provider gets 50%."""
    lines = _lines()
    for row in _plain(rows, setting):
        for budget, accused in row["accused_by_budget"].items():
            lines[row["method"]][int(budget)].append(accused if row["share"] else 1 - accused)
    return lines


def draw(rows: Sequence[Row], folder: Path, prefix: str) -> list[Path]:
    rows = [row for row in rows if "skipped" not in row]
    settings = [setting for setting in ("hard", "easy") if _plain(rows, setting)]
    figures = {
        "accuracy": _accuracy_figure(rows, settings),
        "p-values": _p_figure(rows, settings),
        "ablations": _ablation_figure(rows),
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, figure in figures.items():
        if figure.axes:
            legend = {line.get_label(): line for axes in figure.axes for line in axes.lines}
            shown = [label for label in _NAMES if label in legend]
            figure.legend([legend[label] for label in shown], shown, loc="outside right upper")
            paths.append(folder / f"{prefix}-{name}.png")
            figure.savefig(paths[-1], dpi=90)
    return paths


def _accuracy_figure(rows: Sequence[Row], settings: Sequence[str]) -> Figure:
    figure, panels = _panels(len(settings))
    for axes, setting in zip(panels, settings, strict=True):
        for method, points in accuracy(rows, setting).items():
            axes.plot(list(points), [*map(mean, points.values())], **_STYLE[method])
        axes.set(title=setting.title(), xlabel="Queries", ylabel="Accuracy", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _p_figure(rows: Sequence[Row], settings: Sequence[str]) -> Figure:
    figure, panels = _panels(len(settings))
    for axes, setting in zip(panels, settings, strict=True):
        for row in _plain(rows, setting):
            if curve := row.get("log10_p_by_query"):
                style = _STYLE[row["method"]]
                if not row["share"]:
                    style = {"color": style["color"], "linestyle": "--"}
                axes.plot(range(1, len(curve) + 1), curve, **style)
        _as_p_axes(axes, "Queries")
        axes.set_title(f"{setting.title()}: IN solid, OUT dashed")
    return figure


def _ablation_figure(rows: Sequence[Row]) -> Figure:
    plots: dict[str, Lines] = defaultdict(_lines)
    swept = {row["method"] for row in rows if 0 < row["share"] < 1}
    for row in rows:
        if not row["changes"] and row["method"] in swept:
            plots["Share ingested"][row["method"]][row["share"]].append(row["log10_p"])
    varied = {(name, row["method"]) for row in rows for name in row["changes"] if name in _ABLATED}
    for name, method in sorted(varied):
        for row in rows:
            if (row["method"], row["share"]) == (method, 1) and row["changes"].keys() <= {name}:
                plots[_ABLATED[name]][method][row["values"][name]].append(row["log10_p"])
    figure, panels = _panels(len(plots))
    for axes, (label, lines) in zip(panels, plots.items(), strict=True):
        for method, points in lines.items():
            axes.plot(sorted(points), [median(points[x]) for x in sorted(points)], **_STYLE[method])
        _as_p_axes(axes, label)
    return figure


def _as_p_axes(axes: Any, label: str) -> None:
    axes.axhline(math.log10(DEFAULT_ALPHA), color="grey", linestyle=":")
    axes.set(xlabel=label, ylabel="log10 p (dotted: the threshold)")


def _panels(count: int) -> tuple[Figure, list[Any]]:
    columns = min(max(count, 1), 2)
    height = max(math.ceil(count / columns), 1)
    figure = Figure(figsize=(2.5 + 4.5 * columns, 3.6 * height), layout="constrained")
    return figure, [figure.add_subplot(height, columns, at + 1) for at in range(count)]


def _plain(rows: Sequence[Row], setting: str) -> list[Row]:
    changes = {} if setting == "hard" else {"setting": setting}
    return [row for row in rows if row["changes"] == changes and row["share"] in (0, 1)]


def _lines() -> Lines:
    return defaultdict(lambda: defaultdict(list))
