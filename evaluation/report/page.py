"""A run's files: report.html, its tables as CSV, Markdown and LaTeX, and its figures as PDF and CSV."""

from pathlib import Path

from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.report import cross_table, notes, rankings, summaries
from bandit_envs.evaluation.report.files import write_csv, write_page, write_text
from bandit_envs.evaluation.report.gallery import Gallery
from bandit_envs.evaluation.report.tables import TextTable, as_latex, as_markdown

_MOST_ILLUSTRATED = 40  # problems; each one's figures take about a second


def write_report(run: Run, folder: Path) -> None:
    board = rankings.leaderboard_table(run) if run.has_leaderboard else None
    _write_tables(run, board, folder)
    gallery = Gallery(run)
    figures = folder / "figures"
    problems = [
        {
            "label": label,
            "setup": notes.setup_of(problem),
            "reading": problem.reading,
            "tables": summaries.summary_tables(run, label),
            "notes": notes.notes_on(run, label),
            "charts": gallery.save(label, figures) if place < _MOST_ILLUSTRATED else [],
        }
        for place, (label, problem) in enumerate(run.problems.items())
    ]
    sweeps = [held for held in gallery.sweeps if held not in run.problems]  # or they stand with that problem
    write_page(
        folder / "report.html",
        "report.html",
        title=run.record.title,
        run=run.record,
        command=run.command,
        failures=run.failures,
        board=board,
        score_meaning=rankings.score_meaning(run),
        board_charts=gallery.save(None, figures),
        shares=rankings.share_table(run),
        comparisons=rankings.comparison_table(run),
        scaling=[chart for held in sweeps[:_MOST_ILLUSTRATED] for chart in gallery.save(held, figures)],
        problems=problems,
        guarantees=list(dict.fromkeys((key.agent, entry.guarantee) for key, entry in run.entries.items())),
    )


def _write_tables(run: Run, board: TextTable | None, folder: Path) -> None:
    write_csv(folder / "episodes.csv", run.episodes)
    write_csv(folder / "summary.csv", run.summary)
    write_csv(folder / "comparisons.csv", run.comparisons)
    if len(run.summary):
        measure = cross_table.main_measure(run)
        write_text(folder / "table.md", cross_table.as_text(run, measure, "markdown"))
        write_text(folder / "table.tex", cross_table.as_text(run, measure, "latex"))
    if len(run.curves):
        write_csv(folder / "curves.csv", run.curves)
    if board:
        write_csv(folder / "leaderboard.csv", run.leaderboard)
        _write_for_print([board], folder / "leaderboard")
    else:
        _write_for_print(summaries.summary_tables(run, next(iter(run.problems))), folder / "summary")


def _write_for_print(tables: list[TextTable], stem: Path) -> None:
    write_text(stem.with_suffix(".md"), "\n".join(map(as_markdown, tables)))
    write_text(stem.with_suffix(".tex"), "\n".join(map(as_latex, tables)))
