"""A rendering shows what the agent has seen: each arm's estimate and pulls. Only the last frame shows the truth."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints
from bandit_envs.episodes.scenario import Scenario

MODES = ("ansi", "rgb_array")
MOST_ARMS = 25
_USUAL_PULLS = 1000  # The axis of the pulls ends here, until an arm has more.
_BLUE, _ORANGE, _GREEN, _RED, _GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#555555"
_OUTCOME_COLOURS = {"correct": _GREEN, "wrong": _RED}


class Ending(NamedTuple):
    outcome: str
    picks: Ints | None  # It is None if there was no answer.
    true_means: Floats


class Frame(NamedTuple):
    counts: Ints
    means: Floats
    variances: Floats
    ending: Ending | None = None


class Screen:
    """A screen draws one env's frames. Its axis of the means stays put unless a value would fall off it."""

    def __init__(self, scenario: Scenario, mode: str) -> None:
        self._scenario = scenario
        self._mode = mode
        self._span = scenario.problem.bounds
        self._prices = scenario.problem.prices
        self._pulled = scenario.question.encoding.pulled

    def draw(self, frame: Frame) -> Any:
        return self._as_text(frame) if self._mode == "ansi" else self._as_image(frame)

    def _as_text(self, frame: Frame) -> str:
        counts, scale = frame.counts, self._scenario.scale
        arms, labels = self._shown_arms(frame)
        columns = {"estimate": [_in_digits(frame.means[arm], scale) if counts[arm] else "-" for arm in arms]}
        if frame.ending:
            columns["truth"] = [_in_digits(frame.ending.true_means[arm], scale) for arm in arms]
        if self._prices is not None:
            columns["price"] = [f"{price:.4g}" for price in self._prices[arms]]
        width = max(map(len, [self._pulled, *labels]))
        room = max(10, *(len(text) for column in columns.values() for text in column))
        bars = ["#" * int(np.ceil(30 * counts[arm] / max(counts.max(), 1))) for arm in arms]
        rows = zip(labels, *columns.values(), [f"{counts[arm]:,}" for arm in arms], bars, strict=True)
        lines = [
            "  ".join([label.ljust(width), *(text.rjust(room) for text in texts), pulls.rjust(9), bar]).rstrip()
            for label, *texts, pulls, bar in [(self._pulled, *columns, "pulls", ""), *rows]
        ]
        return "\n".join(filter(None, [self._title(frame), *lines, self._closing_words(frame)])) + "\n"

    def _as_image(self, frame: Frame) -> NDArray[np.uint8]:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        arms, labels = self._shown_arms(frame)
        rows = np.arange(len(arms))
        figure = Figure(figsize=(6.4, 4.8), dpi=100)
        # The margins are fixed, since a layout that follows the labels would shake from frame to frame.
        margins = {
            "left": 0.26 if self._scenario.names else 0.08 if self._pulled == "arm" else 0.14,
            "right": 0.96 if self._prices is None else 0.87,
            "top": 0.84,
            "wspace": 0.08,
        }
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1], gridspec_kw=margins)
        self._draw_means(left, frame, arms)
        left.set_yticks(rows, labels, parse_math=False, fontsize=7 if self._scenario.names else 10)
        left.set(ylabel="" if self._scenario.names else self._pulled, ylim=(len(arms) - 0.5, -0.5))
        most_pulls = _USUAL_PULLS if frame.counts.max() <= _USUAL_PULLS else self._scenario.problem.budget
        right.set(xscale="log", xlabel="pulls", xlim=(0.7, most_pulls))
        right.barh(rows, frame.counts[arms], height=min(0.7, len(arms) / 10), color=_ORANGE)
        right.minorticks_off()
        if self._prices is not None:
            prices = right.secondary_yaxis("right", ylabel="price")
            prices.set_yticks(rows, [f"{price:.3g}" for price in self._prices[arms]], fontsize=8)
        figure.suptitle(self._title(frame))
        if frame.ending:
            colour = _OUTCOME_COLOURS.get(frame.ending.outcome, _GREY)
            for row in rows[np.isin(arms, self._answered_arms(frame))]:
                left.axhspan(row - 0.5, row + 0.5, color=colour, alpha=0.15, linewidth=0)
            figure.text(0.5, 0.9, self._closing_words(frame), color=colour, size=12, ha="center", parse_math=False)
            left.legend(loc="lower left", bbox_to_anchor=(0, 0.99), frameon=False, ncols=2, borderpad=0, fontsize=9)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()

    def _draw_means(self, axes: Any, frame: Frame, arms: Ints) -> None:
        problem = self._scenario.problem
        rows = np.flatnonzero(frame.counts[arms])
        pulled = arms[rows]
        errors = (problem.sigma or np.sqrt(frame.variances[pulled])) / np.sqrt(frame.counts[pulled])
        axes.errorbar(frame.means[pulled], rows, xerr=errors, fmt="o", color=_BLUE, label="estimate")
        values = list(frame.means[pulled])
        if self._scenario.question.takes("threshold"):
            axes.axvline(problem.threshold, color="grey", linestyle="--")
            values.append(problem.threshold)
        if frame.ending:
            truths = frame.ending.true_means[arms]
            axes.plot(truths, np.arange(len(arms)), "x", color="black", zorder=3, label="true mean")
            values.extend(truths)
        axes.set_xlabel(f"estimate ± {'sigma' if problem.sigma else 'its deviation'} / √pulls")
        if span := self._span_around(values):
            room = 0.03 * (span[1] - span[0]) or 1
            axes.set_xlim(span[0] - room, span[1] + room)

    def _span_around(self, values: list[float]) -> tuple[float, float] | None:
        """The span follows only from what is drawn, so that it gives nothing away."""
        low, high = self._span or (np.inf, -np.inf)
        if values and (min(values) < low or max(values) > high):
            room = self._scenario.problem.sigma or float(np.ptp(values)) or 1.0
            self._span = min(low, min(values) - room), max(high, max(values) + room)
        return self._span

    def _shown_arms(self, frame: Frame) -> tuple[Ints, list[str]]:
        is_other = ~np.isin(np.arange(len(frame.counts)), self._answered_arms(frame))
        arms = np.sort(np.lexsort((-frame.counts, is_other))[:MOST_ARMS])
        names = self._scenario.names
        labels = self._scenario.question.encoding.labels(arms, len(frame.counts), names.__getitem__ if names else str)
        return arms, list(map(_label, labels))

    def _title(self, frame: Frame) -> str:
        scenario = self._scenario
        title = f"{scenario.question.env_id}: {frame.counts.sum():,} of {scenario.problem.budget:,} pulls"
        return title + (f"; the {MOST_ARMS} most pulled {self._pulled}s" if len(frame.counts) > MOST_ARMS else "")

    def _answered_arms(self, frame: Frame) -> Any:
        question = self._scenario.question
        if frame.ending is None or frame.ending.picks is None or question.has_one_arm:
            return []
        return question.encoding.arms_in(frame.ending.picks, len(frame.counts))

    def _closing_words(self, frame: Frame) -> str:
        if frame.ending is None:
            return ""
        if frame.ending.picks is None:
            return "Undecided: there was no answer."
        encoding = self._scenario.question.encoding
        described = encoding.describe(frame.ending.picks, np.arange(len(frame.counts)), self._scenario.names)
        return f"The answer is {frame.ending.outcome}: {_label(encoding.in_words(encoding.stored(described)), 45)}"


def _in_digits(mean: float, sigma: float) -> str:
    """Return four digits, and one more for each power of ten by which the mean outgrows the noise."""
    extra = int(np.log10(max(abs(mean) / sigma, 1)))
    return f"{mean:.{min(4 + extra, 16)}g}"


def _label(name: str, longest: int = 30) -> str:
    """Return a name without line breaks and without control characters, which could drive a terminal."""
    text = " ".join("".join(each if each.isprintable() else " " for each in name).split())
    return text if len(text) <= longest else f"{text[: longest - 3]}..."
