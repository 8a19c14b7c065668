"""A run's figures by name, and as files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from matplotlib.figure import Figure

from bandit_envs.evaluation.report import figures
from bandit_envs.evaluation.report.charts import Chart, Palette
from bandit_envs.evaluation.report.files import write_bytes, write_csv
from bandit_envs.inputs import checks

if TYPE_CHECKING:
    from bandit_envs.evaluation.report.results import Results

_LONGEST_LABEL = 50  # A file's name takes no more of a label than this.


class Shown(NamedTuple):
    """A chart as a page has it."""

    caption: str
    address: str
    stem: str  # The names of its PDF and CSV files start with this.


class Gallery:
    """The figures of a run by subject, which is a problem, what a sweep holds fixed, or None for the whole run."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._palette = Palette([results.summary["agent"]])
        self.sweeps = figures.sweeps(results)
        self._subjects = list(dict.fromkeys([*results.problems, *self.sweeps]))

    def charts(self, subject: str | None) -> list[Chart]:
        if subject is None:
            return figures.leaderboard_charts(self._results, self._palette)
        charts = figures.sweep_charts(self._results, subject, self.sweeps.get(subject, {}), self._palette)
        return charts + figures.problem_charts(self._results, subject, self._palette)

    def figure(self, name: str, subject: str | None) -> Figure:
        if subject is not None:
            checks.choice("problem", subject, self._subjects)
        elif name != "leaderboard":
            possible = list(self.sweeps if name.startswith("sweep") else self._results.problems)
            if len(possible) > 1:
                raise ValueError(f"say which problem's figure, as in figure({name!r}, {possible[0]!r})")
            subject = (possible or self._subjects)[0]
        charts = {chart.name: chart for chart in self.charts(subject)}
        return charts[checks.choice("figure", name, charts)].figure

    def save(self, subject: str | None, folder: Path) -> list[Shown]:
        """Save each of the subject's figures as a PDF, with its numbers as CSV."""
        shown = []
        for chart in self.charts(subject):
            assert chart.numbers is not None
            stem = self._stem(subject, chart.name)
            folder.mkdir(exist_ok=True)
            write_bytes(folder / f"{stem}.pdf", chart.render("pdf"))
            write_csv(folder / f"{stem}.csv", chart.numbers)
            shown.append(Shown(chart.caption, chart.address, stem))
        return shown

    def _stem(self, subject: str | None, name: str) -> str:
        if subject is None or len(self._subjects) == 1:
            return name
        words = re.findall("[a-z0-9]+", subject.lower()[:_LONGEST_LABEL])
        return "-".join([str(self._subjects.index(subject) + 1), *words, name])
