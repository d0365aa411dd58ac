"""Line and scatter figures. Bands and bars are 95% intervals over seeds."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from eitrbf.report import paper
from eitrbf.report.pooling import BySeed, Pool, estimate, grouped, labels
from eitrbf.report.tables import one_for_each_method

MOST_LINES = 16
STYLE = {**sns.axes_style("whitegrid"), **sns.plotting_context("paper", 1.1), "pdf.fonttype": 42}
Points = Iterable[tuple[str, float, BySeed]]  # A line's label, x, and y.


def _literal(text: str, width: int = 42) -> str:
    return textwrap.fill(text.replace("$", r"\$").lstrip("_"), width)


def _palette(names: Sequence[str]) -> dict[str, Any]:
    colours = sns.color_palette("colorblind" if len(names) <= 10 else "tab20", len(names))
    return dict(zip(map(_literal, names), colours, strict=True))


def _interval(values: Iterable[float]) -> tuple[float, float]:
    found = estimate(dict(enumerate(values)))
    assert found
    return found.low, found.high


def _lines(axes: Axes, points: Points, palette: dict[str, Any], **style: Any) -> None:
    rows = [(_literal(name), x, y) for name, x, values in points for y in values.values()]
    frame = pd.DataFrame(rows, columns=["line", "x", "y"])
    if rows:
        style = {"marker": "o", "errorbar": _interval, "legend": False} | style
        sns.lineplot(frame, x="x", y="y", hue="line", palette=palette, ax=axes, **style)


def _legend(figure: Figure, palette: dict[str, Any], extras: dict[str, dict[str, Any]]) -> None:
    axes = figure.axes[0]
    styles = {name: {"color": colour, "marker": "o"} for name, colour in palette.items()} | extras
    handles = [axes.plot([], [], **style)[0] for style in styles.values()]
    figure.legend(handles, list(styles), loc="outside right center", frameon=False)


def _log_axis(axes: Axes, which: str) -> None:
    getattr(axes, f"set_{which}scale")("log")
    low, high = getattr(axes, f"get_{which}lim")()
    axis = getattr(axes, f"{which}axis")
    if high < 300 * low:  # Powers of ten alone would leave a short axis with one number or none.
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 4, 5, 6, 8)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def _constant_line(axes: Axes, pools: Sequence[Pool], metric: str) -> dict[str, dict[str, Any]]:
    """Drawn only where the pools share one constant predictor."""
    errors = [
        found.mean
        for pool in pools
        if "subset" not in pool.settings and (found := estimate(pool.values(f"constant_{metric}")))
    ]
    if not errors or max(errors) > 1.03 * min(errors):
        return {}
    style: dict[str, Any] = {"color": "0.3", "linestyle": ":"}
    axes.axhline(float(np.mean(errors)), **style)
    return {"constant predictor": style}


def error_against_noise(pools: list[Pool]) -> Figure:
    """The paper's Fig. 6, with its values where the runs are comparable."""
    figure = Figure((9.5, 3.8), layout="constrained")
    named = list(zip(labels(pools), pools, strict=True))
    palette = _palette([name for name, _ in named])
    extras = {}
    with_paper = one_for_each_method(pools) and not any(paper.departures(pool.settings) for pool in pools)
    for axes, metric in zip(figure.subplots(1, 2), ("mse", "mae"), strict=True):
        _lines(
            axes,
            ((name, 100 * p, pool.values(metric, level=p)) for name, pool in named for p in pool.levels),
            palette,
        )
        if with_paper:
            theirs = (
                (name, 100 * p, {0: paper.published(metric, pool.settings["reg"], p)})
                for name, pool in named
                for p in paper.LEVELS
            )
            _lines(axes, theirs, palette, linestyle="--", marker="", linewidth=0.9)
            extras["the paper"] = {"color": "0.3", "linestyle": "--"}
        extras |= _constant_line(axes, pools, metric)
        axes.set(xlabel="test noise (%)", ylabel=f"test {metric.upper()}")
        _log_axis(axes, "y")
    _legend(figure, palette, extras)
    return figure


def families(pools: Sequence[Pool], name: str) -> list[list[Pool]]:
    """Groups of two or more pools that differ only in the numeric setting `name`."""
    numeric = [pool for pool in pools if pool.runs and type(pool.settings.get(name)) in (int, float)]
    return [
        family for family in grouped(numeric, lambda pool: pool.settings | {name: None}) if len(family) > 1
    ]


def against_setting(groups: list[list[Pool]], name: str) -> Figure:
    """Train and test R² against k, as in the paper's Fig. 3; MSE against any other setting."""
    figure = Figure((9.5, 3.8), layout="constrained")
    names = labels([family[0] for family in groups], without=[name])
    palette = _palette(names)
    extras = {}
    metric, splits = ("r2", ["train", "test"]) if name == "k" else ("mse", ["test", "triple"])
    pools = [pool for family in groups for pool in family]
    values = [pool.settings[name] for pool in pools]
    averaged = ", mean over test noise" if any(len(pool.levels) > 1 for pool in pools) else ""
    splits = [split for split in splits if any(split in pool.splits for pool in pools)]
    panels = figure.subplots(1, len(splits), sharey=True, squeeze=False)[0]
    for axes, split in zip(panels, splits, strict=True):
        points = (
            (line, pool.settings[name], pool.values(metric, split))
            for line, family in zip(names, groups, strict=True)
            for pool in family
        )
        _lines(axes, points, palette)
        axes.set(xlabel=_literal(name), ylabel=("R²" if metric == "r2" else "MSE") + averaged, title=split)
        if min(values) > 0 and max(values) >= 10 * min(values):
            _log_axis(axes, "x")
    if metric == "mse":
        extras = _constant_line(panels[0], pools, metric)
        _log_axis(panels[0], "y")
    elif panels[0].get_ylim()[0] < -0.5:  # One collapse must not flatten every other line.
        panels[0].set_ylim(-0.5, 1.03)
    _legend(figure, palette, extras)
    return figure


def error_against_time(pools: list[Pool]) -> Figure:
    figure = Figure((9.5, 4.2), layout="constrained")
    names = labels(pools)
    palette = _palette(names)
    markers = dict(zip(palette, "osD^vP*X<>phod8H", strict=False))
    titles = {"time/fit": "time to fit (s)", "time/frame": "time for one frame of a batch (s)"}
    for axes, fact in zip(figure.subplots(1, 2, sharey=True), titles, strict=True):
        rows = [
            (_literal(name), seconds.mean, error.mean)
            for name, pool in zip(names, pools, strict=True)
            if (seconds := estimate(pool.fact(fact))) and (error := estimate(pool.values("mse")))
        ]
        frame = pd.DataFrame(rows, columns=["line", "x", "y"])
        sns.scatterplot(
            frame,
            x="x",
            y="y",
            hue="line",
            style="line",
            palette=palette,
            markers=markers,
            s=70,
            legend=False,
            ax=axes,
        )
        axes.set(xlabel=titles[fact], ylabel="test MSE, mean over test noise")
        _log_axis(axes, "x")
    _log_axis(figure.axes[0], "y")
    _legend(
        figure,
        {},
        {name: {"color": palette[name], "marker": markers[name], "linestyle": ""} for name in palette},
    )
    return figure
