"""Advice as a page for someone who was not there."""

import re
from pathlib import Path

from bandit_envs.evaluation.live.advice import Advice, cells_line, findings_of, next_steps_of
from bandit_envs.evaluation.live.advice_charts import advice_charts
from bandit_envs.evaluation.live.display import advice_grid
from bandit_envs.evaluation.live.wording import above_text, as_list, confidence, listed
from bandit_envs.evaluation.report.files import write_page
from bandit_envs.evaluation.report.grids import one_line
from bandit_envs.game.guarantee import Kind, aims_at_delta
from bandit_envs.tables.reading import counted

_MARK = b'<p class="verdict'  # by which a page is known to be advice
_ROWS_IN_VIEW = 25
_MOST_ROWS = 10_000
_LONGEST_NAME = 200


def write_advice(advice: Advice, folder: Path) -> None:
    """It replaces earlier advice, and no other page."""
    page = folder / "report.html"
    if page.exists() and _MARK not in page.read_bytes():
        raise ValueError(f"{page} exists already, and is no advice; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    grid = advice_grid(advice, _MOST_ROWS, _LONGEST_NAME)
    write_page(
        page,
        "advice.html",
        title=_question(advice),
        advice=advice,
        headline=_headline(advice),
        findings=findings_of(advice),
        charts=advice_charts(advice),
        top=grid._replace(rows=grid.rows[:_ROWS_IN_VIEW]),
        rest=grid._replace(rows=grid.rows[_ROWS_IN_VIEW:]),
        next_steps=[] if advice.decided else _next_steps(advice),
        cells="" if advice.target is None else cells_line(advice),
        promise=advice.guarantee.removesuffix(f". This assumes {advice.assumption}"),
        assumptions=[] if advice.guarantee.kind is Kind.NONE else _clauses(advice.assumption),
    )


def _clauses(assumption: str) -> list[str]:
    return re.split(r"(?:^|; |; and )that ", assumption)[1:]


def _question(advice: Advice) -> str:
    if advice.threshold is not None:
        return f"Which are above {advice.threshold:g}?"
    if advice.k is not None:
        return f"Which are the best {advice.k:,}?"
    return "Which is best?"


def _headline(advice: Advice) -> str:
    """The verdict, without the field's words."""
    if advice.guarantee.kind is Kind.NONE:
        return "These data cannot settle the question."
    if not advice.decided:
        return f"It is too early to say: {_so_far(advice)}."
    claim = _claim(advice)
    if advice.is_exact:
        return f"{claim}. On these items, that is certain."
    if not (aims_at_delta(advice.guarantee) or advice.guarantee.kind is Kind.CONDITIONAL):
        return f"The study chose {listed(as_list(advice.answer))}, by a method that does not say how sure that is."
    sureness = confidence(advice.delta, is_approximate=advice.guarantee.kind is Kind.APPROXIMATE)
    proviso = ", if the condition below holds" if advice.guarantee.kind is Kind.CONDITIONAL else ""
    return f"{claim}. We can say so with {sureness}{proviso}."


def _so_far(advice: Advice) -> str:
    names = advice.arms["arm"].tolist()
    if advice.threshold is not None:
        above = list(advice.settled.values()).count("above")
        below = len(advice.settled) - above
        in_doubt = len(names) - len(advice.settled)
        return (
            f"so far, {above:,} can be put above {advice.threshold:g} and {below:,} below, with {in_doubt:,} in doubt"
        )
    if not advice.arms["samples"].any():
        return "nothing has been observed yet"
    leaders = advice.k or 1
    ruled_out = set(advice.ruled_out)
    rivals = [name for name in names[leaders:] if name not in ruled_out]
    lead = f"{listed(names[:1])} leads" if leaders == 1 else f"{leaders:,} are in the lead"
    if not rivals:
        return f"{lead}, but the proof is not complete"
    return f"{lead}, but {listed(rivals) if len(rivals) == 1 else f'{len(rivals):,} others'} could still be better"


def _claim(advice: Advice) -> str:
    margin = f"{advice.epsilon:g}"
    if advice.threshold is not None:
        claim = above_text(advice.answer, len(advice.arms), advice.threshold)
        return claim[0].upper() + claim[1:] + (f", give or take {margin}" if advice.epsilon else "")
    if advice.k is not None:
        average = f", or within {margin} of them on average" if advice.epsilon else ""
        return f"These are the best {advice.k:,}{average}: {listed(advice.answer)}"
    name = one_line(advice.answer, _LONGEST_NAME)
    if advice.shortfall > 0:
        return f"{name} is the best, or within {advice.shortfall:.3g} of it"
    return f"{name} is the best" if len(advice.ruled_out) == len(advice.arms) - 1 else f"None is better than {name}"


def _next_steps(advice: Advice) -> list[str]:
    if advice.target is None:
        return next_steps_of(advice)
    if not advice.next_cells:
        return []
    batch = (
        f"Score {counted(len(advice.next_cells), 'more cell')}, of {listed(advice.sample_next)}, and then ask again."
    )
    empty = counted((advice.table_cells or 0) - (advice.filled_cells or 0), "empty cell")
    return [batch, f"The advice lists them, in its next_cells or with --json. In all, the table has {empty}."]
