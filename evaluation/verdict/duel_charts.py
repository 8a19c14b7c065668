"""Pictures of who beats whom, and of the judge's bias for a seat."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from bandit_envs.evaluation.report.charts import COLOURS, REFERENCE, Chart, chart
from bandit_envs.evaluation.text import one_line
from bandit_envs.evaluation.verdict.duel_verdict import DuelVerdict

_MOST_ARMS = 15
_LONGEST_NAME = 22
_CELL = 0.3  # It is in inches.
_BEHIND_TO_AHEAD = LinearSegmentedColormap.from_list("preferences", ["#eb9a5c", "white", "#62aedb"])


def charts_of_duels(verdict: DuelVerdict) -> list[Chart]:
    charts: list[Chart] = []
    names = verdict.preferences.index[:_MOST_ARMS].tolist()
    among = "" if len(names) == len(verdict.preferences) else f", among the top {len(names)}"
    caption = (
        f"Who beats whom{among}: the row's score against the column, in per cent. A star marks a lead that the pair's "
        "own test has shown. Arms with an empty cell never met"
    )
    side = _CELL * max(len(names), 5)
    with chart(charts, caption, width=max(side + 1.6, 4.6), height=side + 1.1) as axes:
        _draw_matrix(axes, verdict, names)
    if verdict.seat_bias is not None and verdict.seat_bias_interval is not None:
        caption = "The judge's bias for a seat, with a 95% interval. A fair judge lies on the dotted line"
        label = "score of the arm shown first, against an equal one"
        with chart(charts, caption, width=4.6, height=0.9, xlabel=label) as axes:
            low, high = verdict.seat_bias_interval
            reach = min(max(-low, high, 0.05) * 1.3, 0.5)
            axes.plot([0.5 + low, 0.5 + high], [0, 0], color=COLOURS[0], linewidth=1.6)
            axes.plot(0.5 + verdict.seat_bias, 0, marker="o", color=COLOURS[0])
            axes.axvline(0.5, **REFERENCE)
            axes.set(yticks=[], xlim=(0.5 - reach, 0.5 + reach))
            axes.spines["left"].set_visible(False)
    return charts


def _draw_matrix(axes: Axes, verdict: DuelVerdict, names: list[str]) -> None:
    size = len(names)
    scores = verdict.preferences.to_numpy()[:size, :size].copy()
    np.fill_diagonal(scores, np.nan)
    reach = np.abs(np.nan_to_num(scores - 0.5)).max(initial=0.1)
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(
        edges, edges, scores, cmap=_BEHIND_TO_AHEAD, vmin=0.5 - reach, vmax=0.5 + reach, edgecolor="#dddddd", lw=0.4
    )
    for row, column in np.argwhere(~np.isnan(scores)).tolist():
        is_shown = names[column] in verdict.beats[names[row]]
        text = f"{100 * scores[row, column]:.0f}{'*' * is_shown}"
        axes.text(column, row, text, ha="center", va="center", size=7, weight="bold" if is_shown else "normal")
    labels = [one_line(name, _LONGEST_NAME) for name in names]
    axes.set_xticks(range(size), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(size), labels)
    axes.set_ylim(size - 0.5, -0.5)
    axes.grid(False)
