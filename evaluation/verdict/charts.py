"""Pictures of the arms' intervals."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.report.charts import COLOURS, REFERENCE, Chart, chart
from bandit_envs.evaluation.text import one_line
from bandit_envs.evaluation.verdict.verdict import Verdict

_MOST_ROWS = 25
_LONGEST_NAME = 26
_MOST_NAMED_POINTS = 8
_LINEAR_SPREAD = 5  # Prices that differ by more than this factor get a logarithmic axis.
_WIDTH = 4.6  # It is in inches.
_ROW_HEIGHT = 0.19
_MOST_STEPS = 400  # The picture of all arms has no more, so a step may span the intervals of several.


class _Look(NamedTuple):
    colour: str
    marker: str


_AHEAD = _Look(COLOURS[0], "o")
_OPEN = _Look(COLOURS[1], "D")
_OUT = _Look("#888888", "x")


def charts_of(verdict: Verdict) -> list[Chart]:
    charts = _against_prices(verdict) if verdict.prices else []
    means = dict(zip(verdict.arms["arm"], verdict.arms["mean"], strict=True))
    names, which = _pictured(verdict)
    has_intervals = np.isfinite(list(verdict.intervals.values())).any()
    caption = f"The mean of {which}" + (", and the interval in which its true mean lies" if has_intervals else "")
    with chart(charts, caption, width=_WIDTH, height=_height(names), xlabel=_mean_label(verdict)) as axes:
        _draw_rows(axes, verdict, names, [means[name] for name in names], verdict.intervals)
        _mark_threshold(axes, verdict, vertical=True)
    if verdict.differences and verdict.control is not None and has_intervals:
        others = [name for name in names if name != verdict.control]
        caption = "Each arm minus the control. An interval that misses the dotted line shows a real difference"
        label = f"mean minus that of {one_line(verdict.control, _LONGEST_NAME)}"
        with chart(charts, caption, width=_WIDTH, height=_height(others), xlabel=label) as axes:
            _draw_rows(axes, verdict, others, _lifts(verdict, others, means), verdict.differences)
            axes.axvline(0, **REFERENCE)
    if len(names) < len(means) and has_intervals:
        caption = f"All {len(means):,} arms, with the band that holds their intervals"
        with chart(charts, caption, width=_WIDTH, height=2.6, xlabel="rank", ylabel=_mean_label(verdict)) as axes:
            _draw_band(axes, verdict)
            _mark_threshold(axes, verdict, vertical=False)
    return charts


def _against_prices(verdict: Verdict) -> list[Chart]:
    charts: list[Chart] = []
    names = verdict.arms["arm"].tolist()[:_MOST_STEPS]
    prices = np.array([verdict.prices[name] for name in names])
    means = np.array([(verdict._likely_means or verdict.means)[name] for name in names])
    is_forecast = np.isnan([verdict.means[name] for name in names]) & ~np.isnan(means)
    which = "each arm" if len(names) == len(verdict.arms) else f"the first {len(names):,} arms"
    caption = f"The mean of {which} against its price"
    if is_forecast.any():
        caption += ". Where an arm's items were chosen for it, that is a forecast"
    scale = "log" if prices.max() > _LINEAR_SPREAD * prices.min() else "linear"
    labels = {"xlabel": "price of a call", "ylabel": _mean_label(verdict), "xscale": scale}
    looks = _looks(verdict)
    with chart(charts, caption, width=_WIDTH, height=3.0, **labels) as axes:
        for label, look in dict.fromkeys(looks[name] for name in names):
            own = np.array([looks[name][0] == label for name in names])
            for shown, alpha, name in (
                (own & ~is_forecast, 1.0, label),
                (own & is_forecast, 0.45, f"{label}, forecast"),
            ):
                if shown.any():
                    style: dict[str, Any] = {"color": look.colour, "alpha": alpha, "zorder": 3 + (look is _AHEAD)}
                    axes.scatter(prices[shown], means[shown], marker=look.marker, label=name, **style)
        is_in = ~verdict.arms["ruled_out"].to_numpy()[: len(names)] & ~np.isnan(means)
        sign = -1 if verdict.minimize else 1
        top = int(np.where(is_in, sign * means, -np.inf).argmax())
        if verdict.slack is not None and is_in.any():
            axes.axhline(means[top] - sign * verdict.epsilon, label="good enough, by these means", **REFERENCE)
        _mark_threshold(axes, verdict, vertical=False)
        # A few names point inwards, to stay within the frame. Of many arms, two are named, and those point apart.
        is_few = len(names) <= _MOST_NAMED_POINTS
        for place in range(len(names)) if is_few else {0, top}:
            leftwards = prices[place] > np.median(prices) if is_few else prices[place] < prices[[0, top]].max()
            _name_a_point(axes, names[place], prices[place], means[place], leftwards=leftwards)
        axes.margins(0.1, 0.15)
    return charts


def _name_a_point(axes: Axes, name: str, price: float, mean: float, *, leftwards: bool) -> None:
    axes.annotate(
        one_line(name, _LONGEST_NAME),
        (price, mean),
        xytext=(4 if leftwards else -4, 6),
        textcoords="offset points",
        horizontalalignment="right" if leftwards else "left",
        fontsize="small",
    )


def _lifts(verdict: Verdict, names: list[str], means: dict[str, float]) -> list[float]:
    """Within periods, a difference weighs the periods otherwise than the means do, and lies amid its interval."""
    assert verdict.differences is not None
    assert verdict.control is not None
    if verdict.periods is not None:
        return [sum(verdict.differences[name]) / 2 for name in names]
    return [means[name] - means[verdict.control] for name in names]


def _pictured(verdict: Verdict) -> tuple[list[str], str]:
    """Of many arms, choose those around the answer's last place or, for a threshold, some from all over."""
    names = verdict.arms["arm"].tolist()
    if len(names) <= _MOST_ROWS:
        return names, "each arm"
    if verdict.threshold is not None:
        places = np.linspace(0, len(names) - 1, _MOST_ROWS).round().astype(int)
        return [names[place] for place in places], f"{_MOST_ROWS} arms, evenly spaced from the first to the last"
    start = min(max((verdict.k or 1) - _MOST_ROWS // 2, 0), len(names) - _MOST_ROWS)
    return names[start : start + _MOST_ROWS], f"each arm from rank {start + 1:,} to {start + _MOST_ROWS:,}"


def _draw_rows(
    axes: Axes, verdict: Verdict, names: list[str], estimates: list[float], intervals: dict[str, tuple[float, float]]
) -> None:
    looks = _looks(verdict)
    for label, look in dict.fromkeys(looks[name] for name in names):
        rows = [row for row, name in enumerate(names) if looks[name][0] == label]
        ends = np.array([intervals[names[row]] for row in rows])
        is_known = np.isfinite(ends).all(axis=1)
        axes.hlines(np.array(rows)[is_known], *ends[is_known].T, color=look.colour, linewidth=1.6)
        axes.plot(
            [estimates[row] for row in rows], rows, linestyle="", marker=look.marker, color=look.colour, label=label
        )
    lacking = {name for name in names if not np.isfinite(intervals[name]).all()}
    marked = lacking if len(lacking) < len(names) else set()
    labels = [one_line(name, _LONGEST_NAME) + (" (no interval)" if name in marked else "") for name in names]
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)


def _looks(verdict: Verdict) -> dict[str, tuple[str, _Look]]:
    """Return each arm's label in the legend, and its look."""
    names = verdict.arms["arm"].tolist()
    looks = dict.fromkeys(names, ("still open", _OPEN))
    if verdict.threshold is not None:
        return looks | {name: (side, _AHEAD if side == "above" else _OUT) for name, side in verdict.settled.items()}
    if verdict.decided:
        looks = dict.fromkeys(names, ("not chosen", _OPEN))
    looks |= dict.fromkeys(verdict.ruled_out, ("ruled out", _OUT))
    return looks | dict.fromkeys(verdict._leaders, ("chosen" if verdict.decided else "leading", _AHEAD))


def _draw_band(axes: Axes, verdict: Verdict) -> None:
    ends: Floats = np.array(list(verdict.intervals.values()))
    ends[~np.isfinite(ends)] = np.nan
    starts = np.arange(0, len(ends), -(-len(ends) // _MOST_STEPS))
    lows = np.fmin.reduceat(ends[:, 0], starts)
    highs = np.fmax.reduceat(ends[:, 1], starts)
    axes.stairs(highs, np.append(starts, len(ends)) + 0.5, baseline=lows, fill=True, color="#b9d6e8", label="intervals")
    axes.plot(np.arange(len(ends)) + 1, verdict.arms["mean"], color=_AHEAD.colour, label="means")


def _mark_threshold(axes: Axes, verdict: Verdict, *, vertical: bool) -> None:
    if verdict.threshold is not None:
        draw = axes.axvline if vertical else axes.axhline
        draw(verdict.threshold, label="threshold", **REFERENCE)


def _mean_label(verdict: Verdict) -> str:
    label = "mean" if verdict.periods is None else "mean, weighted by traffic"
    return f"{label} (lower is better)" if verdict.minimize else label


def _height(names: list[str]) -> float:
    return 0.75 + _ROW_HEIGHT * max(len(names), 2)
