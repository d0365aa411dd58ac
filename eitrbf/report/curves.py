"""Line and scatter figures, each with its caption."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from eitrbf.report import paper
from eitrbf.report.glossary import METRICS
from eitrbf.report.pooling import BySeed, Pool, estimate, grouped, labels
from eitrbf.report.table import number
from eitrbf.report.tables import one_for_each_method

MOST_LINES = 16
STYLE = {**sns.axes_style("whitegrid"), **sns.plotting_context("paper", 1.15), "pdf.fonttype": 42}
STYLE["figure.constrained_layout.wspace"] = 0.06
Points = Iterable[tuple[str, float, BySeed]]  # A line's label, x, and y.
Styles = dict[str, dict[str, Any]]  # By label.

# No two of these are shades of one hue. Further lines repeat them, with other markers and dashes.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#b2182b", "#7b3294", "#222222", "#56c4e9", "#f781bf")
_MARKERS = "osD^vPX<>*phd8H"
_DASHES = ("-", "--", "-.")
_BOUND = {"color": "0.6", "linewidth": 3, "linestyle": "-"}
_SIZE = (9.5, 3.9)  # Inches.
_MOST_NAMED_LEVELS = 6  # On an axis.
_LOWEST_R2 = -0.5  # One collapse must not flatten every other line.
_BANDS = " Bands are 95% intervals over seeds, cut off at the edges."


class Drawing(NamedTuple):
    figure: Figure
    caption: str


def _literal(text: str, width: int = 36) -> str:
    return textwrap.fill(text.replace("$", r"\$").lstrip("_"), width)


def _styles(names: Sequence[str]) -> Styles:
    """Markers are hollow and neighbours' dashes differ, so that one line shows through another."""
    looks = zip(names, cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES), strict=False)
    hollow = {"markerfacecolor": "none", "markersize": 6.5, "markeredgewidth": 1.1}
    return {
        name: {"color": colour, "markeredgecolor": colour, "marker": marker, "linestyle": dashes, **hollow}
        for name, colour, marker, dashes in looks
    }


def _pool_styles(named: dict[Pool, str]) -> tuple[dict[Pool, str], Styles]:
    """With a bound named as one, and drawn as a plain line."""
    bounds = {pool: f"{name} (a bound)" for pool, name in named.items() if pool.is_bound}
    styles = _styles([name for pool, name in named.items() if not pool.is_bound])
    return named | bounds, styles | dict.fromkeys(bounds.values(), _BOUND)


def _interval(values: Iterable[float]) -> tuple[float, float]:
    found = estimate(dict(enumerate(values)))
    assert found
    return found.low, found.high


def _lines(axes: Axes, points: Points, styles: Styles) -> pd.Series:
    """Gives the means that it drew, by line and x."""
    rows = [(name, x, y) for name, x, values in points for y in values.values()]
    frame = pd.DataFrame(rows, columns=["line", "x", "y"])
    for name, line in frame.groupby("line", sort=False):
        band = _interval if line["x"].duplicated().any() else None
        sns.lineplot(line, x="x", y="y", errorbar=band, err_kws={"alpha": 0.12}, ax=axes, **styles[name])
    return frame.groupby(["line", "x"])["y"].mean()


def _legend(figure: Figure, styles: Styles) -> None:
    handles = [figure.axes[0].plot([], [], **style)[0] for style in styles.values()]
    figure.legend(
        handles, list(map(_literal, styles)), loc="outside right center", frameon=False, handlelength=3
    )


def _log_axis(axes: Axes, which: str, values: Iterable[float]) -> None:
    """It spans the values, whatever their bands do."""
    positive = [value for value in values if value > 0]
    if not positive:
        return
    span = max(positive) / min(positive)
    room = max(span**0.07, 1.05)
    getattr(axes, f"set_{which}scale")("log")
    getattr(axes, f"set_{which}lim")(min(positive) / room, max(positive) * room)
    # Powers of ten alone would leave a short axis with one number or none. Numbers side by side need more room.
    steps: tuple[float, ...] = (1,)
    if span < 3:
        steps = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8) if which == "y" else (1, 1.5, 2, 3, 5, 7)
    elif span < 8 and which == "y":
        steps = (1, 1.5, 2, 3, 5, 7)
    elif span < (300 if which == "y" else 30):
        steps = (1, 2, 5)
    axis = getattr(axes, f"{which}axis")
    axis.set_major_locator(LogLocator(subs=steps, numticks=12 if which == "y" else 6))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, which)))
    axis.set_minor_formatter(NullFormatter())


def _tick(value: float, which: str) -> str:
    """Errors are written out, as in the tables."""
    return np.format_float_positional(value, 3, fractional=False, trim="-") if which == "y" else f"{value:g}"


def _constant_line(axes: Axes, pools: Sequence[Pool], metric: str, styles: Styles) -> list[float]:
    """Drawn only where the pools share one constant predictor. Gives its level, if it was drawn."""
    means = [pool.mean(f"constant_{metric}") for pool in pools if "subset" not in pool.settings]
    errors = [mean for mean in means if mean is not None]
    if not errors or max(errors) > 1.03 * min(errors):
        return []
    if not any(pool.settings["model"] == "mean" for pool in pools):  # Else that line is there already.
        styles["constant predictor"] = {"color": "0.4", "linestyle": ":"}
        axes.axhline(fmean(errors), **styles["constant predictor"])
    return [fmean(errors)]


def _bands_note(pools: Sequence[Pool]) -> str:
    return _BANDS if any(len(pool.runs) > 1 for pool in pools) else ""


def against_noise(named: dict[Pool, str], metrics: Sequence[str], split: str = "test") -> Drawing:
    """The paper's Fig. 6, with its values where the runs are comparable."""
    figure = Figure(_SIZE, layout="constrained")
    pools = list(named)
    named, styles = _pool_styles(named)
    with_paper = one_for_each_method(pools) and not any(paper.departures(pool.settings) for pool in pools)
    levels = sorted({100 * level for pool in pools for level in pool.levels})
    for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
        points = [
            (named[pool], 100 * p, pool.values(metric, split, p))
            for pool in pools
            for p in pool.levels
            if metric == "mse" or not pool.is_bound  # It bounds nothing else.
        ]
        # The limit is 0 without noise, for which a logarithmic axis has no place.
        if METRICS[metric].is_error:
            points = [point for point in points if all(point[2].values())]
        shown = list(_lines(axes, points, styles))
        if with_paper and metric in ("mse", "mae") and split == "test":
            pale = {"linewidth": 5, "alpha": 0.2, "zorder": 1}
            for pool in pools:
                theirs = [paper.published(metric, pool.settings["reg"], p) for p in paper.LEVELS]
                axes.plot(100 * np.array(paper.LEVELS), theirs, color=styles[named[pool]]["color"], **pale)
                shown += theirs
            styles["the paper's value"] = {"color": "0.2", **pale}
        if split == "test":
            shown += _constant_line(axes, pools, metric, styles)
        axes.set(xlabel="test noise (%)", ylabel=METRICS[metric].heading)
        if METRICS[metric].is_error:
            _log_axis(axes, "y", shown)
        if levels[0] > 0 and levels[-1] > 20 * levels[0]:
            _log_axis(axes, "x", levels)
        if len(levels) <= _MOST_NAMED_LEVELS:
            axes.set_xticks(levels, [f"{level:g}" for level in levels])
    _legend(figure, styles)
    terms = " and ".join(METRICS[metric].term for metric in metrics)
    return Drawing(
        figure, f"{terms[0].upper()}{terms[1:]} on {split}, against its noise.{_bands_note(pools)}"
    )


def families(pools: Sequence[Pool], name: str) -> list[list[Pool]]:
    """Groups of two or more pools that differ only in the numeric setting `name`."""
    numeric = [pool for pool in pools if pool.runs and type(pool.settings.get(name)) in (int, float)]
    return [
        family for family in grouped(numeric, lambda pool: pool.settings | {name: None}) if len(family) > 1
    ]


def against_setting(groups: list[list[Pool]], name: str) -> Drawing:
    """R² against k, as in the paper's Fig. 3; MSE against any other setting."""
    figure = Figure(_SIZE, layout="constrained")
    names = labels([family[0] for family in groups], without=[name])
    styles = _styles(names)
    metric, splits = (
        ("r2", ["train", "validation", "test"]) if name == "k" else ("mse", ["validation", "test"])
    )
    pools = [pool for family in groups for pool in family]
    values = [pool.settings[name] for pool in pools]
    splits = [split for split in splits if any(split in pool.splits for pool in pools)]
    panels = figure.subplots(1, len(splits), sharey=True, squeeze=False)[0]
    shown: list[float] = []
    for axes, split in zip(panels, splits, strict=True):
        points = (
            (line, pool.settings[name], pool.values(metric, split))
            for line, family in zip(names, groups, strict=True)
            for pool in family
        )
        means = _lines(axes, points, styles)
        shown += [*means, *(_constant_line(axes, pools, metric, styles) if split == "test" else [])]
        if metric == "r2":
            for line, x in means[means < _LOWEST_R2].index:
                axes.plot(x, _LOWEST_R2, "v", color=styles[line]["color"], markersize=9, clip_on=False)
        axes.set(xlabel=_literal(name), ylabel=METRICS[metric].heading, title=split)
        if min(values) > 0 and max(values) >= 10 * min(values):
            _log_axis(axes, "x", values)
    averaged = ", averaged over test noise" if any(len(pool.levels) > 1 for pool in pools) else ""
    caption = f"{METRICS[metric].heading} against {name}{averaged}.{_bands_note(pools)}"
    if metric == "mse":
        _log_axis(panels[0], "y", shown)
    elif min(shown, default=0) < _LOWEST_R2:
        panels[0].set_ylim(_LOWEST_R2, 1.03)
        caption += f" A filled triangle marks a value below the axis. The lowest is {number(min(shown))}."
    _legend(figure, styles)
    return Drawing(figure, caption)


def against_time(named: dict[Pool, str]) -> Drawing:
    figure = Figure((_SIZE[0], 4.2), layout="constrained")
    named, styles = _pool_styles(named)
    for pool, name in named.items():
        if not pool.is_bound:
            styles[name] |= {"linestyle": "", "markersize": 8}
    titles = {"fit_time": "time to fit (s)", "frame_time": "time for one frame of a batch (ms)"}
    errors = {pool: error for pool in named if (error := pool.mean("mse"))}
    for axes, name in zip(figure.subplots(1, 2, sharey=True), titles, strict=True):
        times = {pool: time for pool in errors if (time := pool.time(name)) is not None}
        for pool, time in times.items():
            axes.plot(time, errors[pool], **styles[named[pool]])
        for pool in errors:
            if pool.is_bound:
                axes.axhline(errors[pool], **styles[named[pool]])
        axes.set(xlabel=titles[name])
        _log_axis(axes, "x", times.values())
    figure.axes[0].set(ylabel="MSE")
    _log_axis(figure.axes[0], "y", errors.values())
    _legend(figure, styles)
    return Drawing(
        figure, "MSE on test, averaged over its noise, against the median time. Lower left is better."
    )
