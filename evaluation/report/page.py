"""A run's files: report.html, its tables as CSV, Markdown and LaTeX, and its figures as PDF and CSV."""

from pathlib import Path

from bandit_envs.evaluation.report import notes, rankings, summaries
from bandit_envs.evaluation.report.files import write_csv, write_page, write_text
from bandit_envs.evaluation.report.gallery import Gallery
from bandit_envs.evaluation.report.results import Results
from bandit_envs.evaluation.report.tables import TextTable, as_latex, as_markdown

_MOST_ILLUSTRATED = 40  # Only this many problems get figures, which take about a second for each.


def write_report(results: Results, folder: Path) -> None:
    board = rankings.leaderboard_tables(results) if results.has_leaderboard else None
    _write_tables(results, board, folder)
    gallery = Gallery(results)
    figures = folder / "figures"
    problems = [
        {
            "label": label,
            "setup": notes.setup_of(problem),
            "reading": problem.reading,
            "tables": summaries.summary_tables(results, label),
            "notes": notes.notes_on(results, label),
            "charts": gallery.save(label, figures) if place < _MOST_ILLUSTRATED else [],
        }
        for place, (label, problem) in enumerate(results.problems.items())
    ]
    # The others are shown with their problem.
    sweeps = [held for held in gallery.sweeps if held not in results.problems]
    write_page(
        folder / "report.html",
        "report.html",
        title=results.record.title,
        run=results.record,
        command=results.command,
        failures=results.failures,
        board=board,
        names=results.names,
        score_meaning=rankings.score_meaning(results),
        board_charts=gallery.save(None, figures),
        shares=rankings.share_table(results),
        comparisons=rankings.comparison_table(results),
        scaling=[chart for held in sweeps[:_MOST_ILLUSTRATED] for chart in gallery.save(held, figures)],
        problems=problems,
        guarantees=list(dict.fromkeys((key.agent, entry.guarantee) for key, entry in results.entries.items())),
    )


def _write_tables(results: Results, board: list[TextTable] | None, folder: Path) -> None:
    write_csv(folder / "episodes.csv", results.episodes)
    write_csv(folder / "summary.csv", results.summary)
    write_csv(folder / "comparisons.csv", results.comparisons)
    if len(results.summary):
        _write_for_print([summaries.measure_table(results, summaries.main_measure(results))], folder / "table")
    if len(results.curves):
        write_csv(folder / "curves.csv", results.curves)
    if board is not None:
        write_csv(folder / "leaderboard.csv", results.leaderboard)
        _write_for_print(board, folder / "leaderboard")
    else:
        _write_for_print(summaries.summary_tables(results, next(iter(results.problems))), folder / "summary")


def _write_for_print(tables: list[TextTable], stem: Path) -> None:
    write_text(stem.with_suffix(".md"), "\n".join(map(as_markdown, tables)))
    write_text(stem.with_suffix(".tex"), "\n".join(map(as_latex, tables)))
