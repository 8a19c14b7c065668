"""A verdict as a page for someone who was not there."""

from pathlib import Path

from bandit_envs.evaluation.report.files import write_page
from bandit_envs.evaluation.verdict.charts import charts_of
from bandit_envs.evaluation.verdict.display import cells_line, findings_of, next_steps_of, table_of_arms
from bandit_envs.evaluation.verdict.duel_charts import charts_of_duels
from bandit_envs.evaluation.verdict.duel_verdict import DuelVerdict
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.evaluation.verdict.verdict import Verdict
from bandit_envs.game.guarantee import Kind
from bandit_envs.tables.reading import counted

_MARK = b'<p class="verdict'  # A page with this in it is known to be a verdict.
_ROWS_IN_VIEW = 25
_MOST_ROWS = 10_000
_LONGEST_NAME = 200


def write_verdict(verdict: Verdict, folder: Path) -> None:
    """It replaces an earlier verdict, and no other page."""
    page = folder / "report.html"
    if page.exists() and _MARK not in page.read_bytes():
        raise ValueError(f"{page} exists already, and is no advice; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    grid = table_of_arms(verdict, _MOST_ROWS, _LONGEST_NAME)
    write_page(
        page,
        "advice.html",
        title=verdict._sentences.title,
        advice=verdict,
        headline=verdict._sentences.headline,
        findings=findings_of(verdict),
        charts=charts_of_duels(verdict) if isinstance(verdict, DuelVerdict) else charts_of(verdict),
        top=grid._replace(rows=grid.rows[:_ROWS_IN_VIEW]),
        rest=grid._replace(rows=grid.rows[_ROWS_IN_VIEW:]),
        next_steps=[] if verdict.decided else _next_steps(verdict),
        cells="" if verdict.target is None else cells_line(verdict),
        promise=verdict._promise.without_assumptions,
        assumptions=() if verdict.guarantee.kind is Kind.NONE else verdict._promise.assumptions,
    )


def _next_steps(verdict: Verdict) -> list[str]:
    if verdict.target is None:
        return next_steps_of(verdict)
    if not verdict.next_cells:
        return []
    batch = (
        f"Score {counted(len(verdict.next_cells), 'more cell')}, of {listed(verdict.sample_next)}, and then ask again."
    )
    empty = counted((verdict.table_cells or 0) - (verdict.filled_cells or 0), "empty cell")
    return [batch, f"The advice lists them, in its next_cells or with --json. In all, the table has {empty}."]
