"""How every figure is drawn: a journal's column wide, and readable in grey."""

import base64
import copy
import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple, cast

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.leaderboard import CAVEATS
from bandit_envs.evaluation.report.names import names_of
from bandit_envs.evaluation.report.tables import with_interval
from bandit_envs.evaluation.text import number, one_line

# These are Okabe and Ito's colour-blind-safe colours without their yellow, and then three of Paul Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#882255", "#999933", "#332288")
_MARKERS = "osD^vP*X<>h"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.2, 1.2)))  # Dots are kept for the reference line.
_WIDTH = 3.25  # This is in inches.
_MARKER_SPACING = 0.15  # On a line with many points, markers lie this share of the axes' diagonal apart.
REFERENCE: dict[str, Any] = {"color": "#777777", "linestyle": ":", "linewidth": 1.3}
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.markersize": 3.5,
    "lines.linewidth": 1.0,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.handlelength": 3.2,
    "legend.handletextpad": 0.2,
    "legend.columnspacing": 0.8,
    "legend.labelspacing": 0.3,
    "text.parse_math": False,  # A $ in a name starts no formula.
    "svg.fonttype": "none",
    "svg.hashsalt": "bandit-envs",
    "pdf.fonttype": 42,
}
_FRAMED: dict[Any, Any] = {
    "axes.spines.top": True,
    "axes.spines.right": True,
    "axes.grid": False,
    "axes.edgecolor": "#999999",
}
_LONGEST_NAME = 40
_TICK_WIDTH = 31  # A name beside an axis wraps at this many characters.
_BOUNDED = ("mean_samples", "mean_spent", "samples_per_h1", "ratio_to_bound")  # The lower bound applies to these.
_MOST_STEPS = 200  # This caps a distribution's curve, so that a million episodes draw as fast as a hundred.
_MOST_MARKED = 12  # With more checkpoints than this, only some get a marker.


class Palette:
    """A style and a readable name for each label, which it keeps throughout a page.

    Labels that share a figure differ in their markers or dashes too.
    """

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        figures = [list(group) for group in groups]
        self._slots: dict[str, int] = {}
        for label in dict.fromkeys(label for group in figures for label in group):
            taken = {self._slots.get(other) for group in figures if label in group for other in group}
            self._slots[label] = next(slot for slot in count() if slot not in taken)
        self._names = {label: name for group in figures for label, name in names_of(group).items()}
        self._caveats: dict[str, str] = {}
        self._errors: dict[str, str] = {}

    def judging(self, rows: pd.DataFrame, *, with_errors: bool = True) -> "Palette":
        """Return the palette for a figure of these rows of a summary.

        It sets agents with a caveat apart, and gives each agent's highest error rate among the rows.
        """
        judging = copy.copy(self)
        judging._caveats = dict(zip(rows["agent"], rows["caveat"], strict=True))
        if with_errors:
            rates = rows.dropna(subset="error_rate").groupby("agent")["error_rate"]
            judging._errors = {str(agent): _errors_in_words(own) for agent, own in rates}
        return judging

    def caveat(self, label: str) -> str:
        return self._caveats.get(label, "")

    def name(self, label: str) -> str:
        return one_line(self._names[label], _LONGEST_NAME)

    def remarks(self, label: str) -> list[str]:
        """Return the agent's caveat and errors, for a figure that has no legend."""
        return list(filter(None, [self.caveat(label), self._errors.get(label)]))

    def points(self, label: str) -> dict[str, Any]:
        slot = self._slots[label]
        errors = f": {self._errors[label]}" if label in self._errors else ""
        style: dict[str, Any] = {
            "color": COLOURS[slot % len(COLOURS)],
            "linestyle": _DASHES[slot % len(_DASHES)],
            "marker": _MARKERS[slot % len(_MARKERS)],
            "label": f" {self.name(label)}{errors}",  # Matplotlib hides a label that starts with an underscore.
        }
        if caveat := self.caveat(label):
            style |= {"markerfacecolor": "white", "markeredgewidth": 0.7, "gid": caveat}  # The legend groups by `gid`.
        return style

    def line(self, label: str) -> dict[str, Any]:
        stagger = (self._slots[label] * 0.37 + 0.2) % 1  # Lines that coincide then still show all their markers.
        return self.points(label) | {"markevery": (stagger * _MARKER_SPACING, _MARKER_SPACING)}


def _errors_in_words(rates: pd.Series) -> str:
    return f"{'up to ' * (rates.nunique() > 1)}{number(100 * rates.max(), unlike=[100], least_digits=2)}% wrong"


class _Figure(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save the figure with embedded fonts, even when a user does so outside our style."""
        with matplotlib.rc_context(_STYLE):
            super().savefig(*arguments, **options)


class Chart(NamedTuple):
    figure: Figure
    caption: str
    name: str = ""  # A run's report knows the chart by this name.
    numbers: pd.DataFrame | None = None  # These are the numbers that it draws.

    def render(self, format: str) -> bytes:
        buffer = io.BytesIO()
        undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}.get(format, {})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # In an SVG, the reader's fonts draw the text.
            self.figure.savefig(buffer, format=format, metadata={"Title": one_line(self.caption), **undated}, dpi=300)
        self.figure.set_layout_engine(None)  # The next format reuses this layout, which halves its time.
        return buffer.getvalue()

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.render("svg")).decode()


@contextmanager
def chart(
    charts: list[Chart],
    caption: str,
    name: str = "",
    numbers: pd.DataFrame | None = None,
    *,
    width: float = _WIDTH,
    height: float = 2.2,
    **labels: Any,
) -> Iterator[Axes]:
    """Draw on the axes that this gives. The finished chart, with a legend below it, is added to `charts`."""
    with matplotlib.rc_context(_STYLE):
        figure = _Figure(figsize=(width, height), layout="constrained")
        axes = figure.subplots()
        axes.set(**{key: value for key, value in labels.items() if key.endswith("scale")})
        yield axes
        axes.set(**{key: value for key, value in labels.items() if not key.endswith("scale")})
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                _label_log_axis(axis)
        _add_legend(figure, axes)
    charts.append(Chart(figure, caption, name, numbers))


@contextmanager
def panels(
    charts: list[Chart], caption: str, name: str, numbers: pd.DataFrame, count: int
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Do as `chart` does, but give a figure with `count` framed panels, two in each row."""
    columns = min(count, 2)
    rows = math.ceil(count / columns)
    with matplotlib.rc_context(_STYLE | _FRAMED):
        figure = _Figure(figsize=(_WIDTH, 0.7 + 1.4 * rows), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    charts.append(Chart(figure, caption, name, numbers))


def _add_legend(figure: Figure, axes: Axes) -> None:
    """Put a legend below the axes. Agents with a caveat come last, under it as a heading."""
    drawn, _ = axes.get_legend_handles_labels()
    handles: list[Artist] = []
    for caveat in CAVEATS:
        group = [each for each in drawn if (each.get_gid() or "") == caveat]
        if caveat and group:
            handles.append(Line2D([], [], linestyle="none", label=f"{caveat.capitalize()}:"))
        handles += group
    if not handles:
        return
    longest = max(len(str(each.get_label())) for each in handles)
    columns = _legend_columns(longest) if len(handles) == len(drawn) else 1
    legend = figure.legend(handles=handles, loc="outside lower center", ncols=columns)
    for handle, text in zip(handles, legend.get_texts(), strict=True):
        if handle not in drawn:
            text.set_fontstyle("italic")
    figure.set_figheight(figure.get_figheight() + 0.13 * math.ceil(len(handles) / columns))


def _legend_columns(longest_name: int) -> int:
    if longest_name < 13:
        return 3
    return 2 if longest_name < 23 else 1


def _label_log_axis(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    steps = [1]  # These multiples of each power of ten get a tick.
    if high < 3 * low:
        steps = list(range(1, 10))
    elif high < 60 * low:
        steps = [1, 2, 5]
    axis.set_major_locator(LogLocator(subs=tuple(steps), numticks=6 if len(steps) == 1 else 30))
    if high < 1.5 * low:  # So narrow a range may not hold two such multiples.
        axis.set_major_locator(MaxNLocator(nbins=4))
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_formatter(NullFormatter())


def _tick(value: float, place: int) -> str:
    if 1e-4 <= value < 1e6:
        return f"{value:,g}"
    digits, power = f"{value:.0e}".split("e")
    factor = "" if digits == "1" else f"{digits}×"
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"


def curves(axes: Axes, rows: pd.DataFrame, name: str, palette: Palette) -> None:
    """Draw each agent's estimate against the column `x`, and the lower bound where it applies."""
    for agent, own in rows.sort_values("x", kind="stable").groupby("agent", sort=False):
        (line,) = axes.plot(own["x"], own[name], **palette.points(agent))
        _bars(axes, own["x"], own[name], color=line.get_color(), yerr=_error_bars(own, name))
    if name in _BOUNDED and "lower_bound" in rows and rows["lower_bound"].notna().all():
        bounds = (rows[name] / rows["ratio_to_bound"]).groupby(rows["x"]).mean()
        axes.plot(bounds.index, bounds.to_numpy(), **REFERENCE, label="lower bound")


def bands(axes: Axes, rows: pd.DataFrame, name: str, palette: Palette) -> None:
    """Draw each agent's estimate against the column `pulls`, with its interval as a shade."""
    for agent, own in rows.groupby("agent", sort=False):
        style = palette.points(agent) if len(own) <= _MOST_MARKED else palette.line(agent)
        values, lows, highs = (own[each] for each in with_interval(name))
        axes.plot(own["pulls"], values, **style)
        axes.fill_between(own["pulls"], lows, highs, color=style["color"], alpha=0.18, linewidth=0)
        if len(own) == 1:  # A single point has no width to shade.
            _bars(axes, own["pulls"], values, color=style["color"], yerr=_error_bars(own, name))


def dots(axes: Axes, rows: pd.DataFrame, name: str, palette: Palette) -> None:
    """Draw each agent's estimate in a row of its own, and make the figure high enough. Those with a caveat are last."""
    is_apart = rows["agent"].map(palette.caveat) != ""
    rows = pd.concat([rows[~is_apart], rows[is_apart]])
    ticks = []
    for place, (agent, reach) in enumerate(zip(rows["agent"], _error_bars(rows, name).T, strict=True)):
        style = {key: value for key, value in palette.points(agent).items() if key.startswith(("color", "marker"))}
        _bars(axes, rows[name].iloc[place], place, xerr=reach[:, None], clip_on=False, **style)
        ticks.append(_tick_text(palette.name(agent), palette.remarks(agent)))
    axes.set_yticks(range(len(rows)), ticks)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    if 0 < is_apart.sum() < len(rows):
        axes.axhline((~is_apart).sum() - 0.5, color="#777777", linewidth=0.6)
    lines_each = 1 + max(tick.count("\n") for tick in ticks)
    cast(Figure, axes.figure).set_figheight(0.65 + (0.06 + 0.1 * lines_each) * len(rows))
    if axes.get_xscale() == "linear":
        axes.update_datalim([(0, 0)])
        axes.autoscale(axis="x")
        axes.locator_params(axis="x", nbins=3)  # With more ticks, long decimals would touch.


def _tick_text(name: str, remarks: list[str]) -> str:
    remark = f"({', '.join(remarks)})" if remarks else ""
    if len(name) + len(remark) < _TICK_WIDTH:
        return f"{name} {remark}".strip()
    return "\n".join(line for part in (name, remark) for line in textwrap.wrap(part, _TICK_WIDTH))


def distribution(values: pd.Series, episodes: int, end: float) -> pd.DataFrame:
    """Return the empirical distribution function up to `end`, as a share of all `episodes`, even those left out."""
    ordered = np.sort(values.to_numpy())
    x = [end]
    y = [len(ordered) / episodes]
    if len(ordered):
        chosen = np.unique(np.linspace(0, len(ordered) - 1, min(_MOST_STEPS, len(ordered))).astype(int))
        x = [ordered[0], *ordered[chosen], *x]
        y = [0.0, *((chosen + 1) / episodes), *y]
    return pd.DataFrame({values.name: x, "share": y})


def steps(axes: Axes, rows: pd.DataFrame, name: str, palette: Palette) -> None:
    """Draw each agent's `distribution` as a staircase."""
    for agent, own in rows.groupby("agent", sort=False):
        axes.step(own[name], own["share"], where="post", **palette.line(agent))
    axes.set_ylim(-0.02, 1.02)


def _bars(axes: Axes, x: Any, y: Any, **style: Any) -> None:
    axes.errorbar(x, y, linestyle="none", capsize=1.5, elinewidth=0.7, capthick=0.7, **style)


def _error_bars(rows: pd.DataFrame, name: str) -> Floats:
    """Return how far each interval reaches below its estimate, and how far above."""
    return np.nan_to_num([rows[name] - rows[f"{name}_low"], rows[f"{name}_high"] - rows[name]]).clip(0)
