"""The look of every figure: its colours, its frame and its file formats."""

import base64
import io
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from bandit_envs.evaluation.report.grids import one_line

# Okabe and Ito's colour-blind-safe palette without its yellow, then three of Paul Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#882255", "#999933", "#332288")
_MARKERS = "osD^vP*X<>h"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DASHES = ("-", "--", "-.")
REFERENCE: dict[str, Any] = {"color": "#777777", "linestyle": ":", "linewidth": 1.6}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.markersize": 4.5,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a $ in a name is a $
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


class Palette:
    """One style a name throughout a page. Names that share a figure never share a style."""

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        figures = [list(group) for group in groups]
        self._slots: dict[str, int] = {}
        for name in dict.fromkeys(name for group in figures for name in group):
            taken = {self._slots.get(other) for group in figures if name in group for other in group}
            self._slots[name] = next(slot for slot in count() if slot not in taken)

    def line(self, name: str) -> dict[str, Any]:
        lap, place = divmod(self._slots[name], len(COLOURS))
        # Matplotlib hides a label that starts with an underscore.
        return {"color": COLOURS[place], "linestyle": _DASHES[lap % len(_DASHES)], "label": " " + one_line(name, 48)}

    def points(self, name: str) -> dict[str, Any]:
        return {**self.line(name), "marker": _MARKERS[self._slots[name] % len(_MARKERS)]}


class Chart:
    def __init__(self, figure: Figure, caption: str) -> None:
        self.figure = figure
        self.caption = caption

    def render(self, format: str) -> bytes:
        buffer = io.BytesIO()
        undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}.get(format, {})
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # in an SVG, the reader's fonts draw the text
            self.figure.savefig(buffer, format=format, metadata={"Title": one_line(self.caption), **undated}, dpi=150)
        return buffer.getvalue()

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.render("svg")).decode()


@contextmanager
def chart(charts: list[Chart], caption: str, *, height: float = 3.3, **labels: Any) -> Iterator[Axes]:
    """Draw on the axes that this gives. The finished chart, with a legend below it, is added to `charts`."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.4, height), layout="constrained")
        axes = figure.subplots()
        axes.set(**{key: value for key, value in labels.items() if key.endswith("scale")})
        yield axes
        axes.set(**{key: value for key, value in labels.items() if not key.endswith("scale")})
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                _label_log_axis(axis)
        names = axes.get_legend_handles_labels()[1]
        if names:
            columns = _legend_columns(max(map(len, names)))
            figure.legend(loc="outside lower center", ncols=columns)
            figure.set_figheight(height + 0.17 * math.ceil(len(names) / columns))
    charts.append(Chart(figure, caption))


@contextmanager
def panels(charts: list[Chart], caption: str, count: int) -> Iterator[tuple[Figure, list[Axes]]]:
    """As `chart`, for several framed pictures of one kind, two in a row."""
    columns = min(count, 2)
    rows = math.ceil(count / columns)
    with matplotlib.rc_context(_STYLE | _FRAMED):
        figure = Figure(figsize=(5.4, 0.9 + 1.6 * rows), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    charts.append(Chart(figure, caption))


def _legend_columns(longest_name: int) -> int:
    if longest_name < 22:
        return 3
    return 2 if longest_name < 38 else 1


def _label_log_axis(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    steps = [1]  # the multiples of each power of ten that get a tick
    if high < 4 * low:
        steps = list(range(1, 10))
    elif high < 150 * low:
        steps = [1, 2, 5]
    axis.set_major_locator(LogLocator(subs=tuple(steps), numticks=8 if len(steps) == 1 else 30))
    if high < 1.5 * low:  # too narrow to be sure of two such multiples
        axis.set_major_locator(MaxNLocator(nbins=5))
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_formatter(NullFormatter())


def _tick(value: float, place: int) -> str:
    if 1e-4 <= value < 1e6:
        return f"{value:,g}"
    digits, power = f"{value:.0e}".split("e")
    factor = "" if digits == "1" else f"{digits}×"
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
