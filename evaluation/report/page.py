"""A run's files: report.html, and its tables as CSV, Markdown and LaTeX."""

from pathlib import Path

from bandit_envs.evaluation.analysis.results import Results
from bandit_envs.evaluation.report import contents, figures
from bandit_envs.evaluation.report.charts import Palette
from bandit_envs.evaluation.report.files import write_csv, write_page, write_text
from bandit_envs.evaluation.report.grids import as_latex, as_markdown

_MOST_ILLUSTRATED = 40  # problems; each one's figures take about a second


def write_report(results: Results, folder: Path) -> Path:
    write_csv(folder / "episodes.csv", results.episodes)
    write_csv(folder / "summary.csv", results.summary)
    write_csv(folder / "comparisons.csv", results.comparisons)
    is_suite, palette = results._run["suite"] is not None, Palette([results.summary["agent"]])
    problems = [
        {
            "label": label,
            "setup": contents.setup_of(problem),
            "reading": problem["reading"],
            "grids": contents.summary_grids(results, label),
            "notes": contents.notes_on(results, label),
            "charts": figures.problem_charts(results, label, palette) if place < _MOST_ILLUSTRATED else [],
        }
        for place, (label, problem) in enumerate(results._problems.items())
    ]
    board = contents.leaderboard_grid(results) if is_suite else None
    name, exported = ("leaderboard", [board]) if board else ("summary", problems[0]["grids"])
    write_text(folder / f"{name}.md", "\n".join(map(as_markdown, exported)))
    write_text(folder / f"{name}.tex", "\n".join(map(as_latex, exported)))
    if is_suite:
        write_csv(folder / "leaderboard.csv", results.leaderboard)
    write_page(
        folder / "report.html",
        "report.html",
        title=results._run["title"],
        run=results._run,
        command=results.command,
        failures=results.failures,
        board=board,
        score_meaning=contents.score_meaning(results),
        board_charts=figures.leaderboard_charts(results, palette) if is_suite else [],
        comparisons=contents.comparison_grid(results),
        scaling=figures.scaling_charts(results, palette)[:_MOST_ILLUSTRATED],
        problems=problems,
        guarantees=list(dict.fromkeys((agent, entry["guarantee"]) for (_, agent), entry in results._entries.items())),
    )
    return folder / "report.html"
