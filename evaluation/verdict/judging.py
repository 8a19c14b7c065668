"""The one way from observations to a verdict."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.evaluation.text import scope
from bandit_envs.evaluation.verdict.findings import DECIDED, Findings, saving_of
from bandit_envs.evaluation.verdict.independent import judge_independent_arms
from bandit_envs.evaluation.verdict.intervals import Estimates, NoEstimates, estimates_of
from bandit_envs.evaluation.verdict.observations import Observations, Spending
from bandit_envs.evaluation.verdict.periods import (
    count_periods,
    is_judged_within_periods,
    judge_within_periods,
    weighted_means,
)
from bandit_envs.evaluation.verdict.shared_items import judge_shared_items
from bandit_envs.evaluation.verdict.verdict import Intervals, Verdict
from bandit_envs.evaluation.verdict.wording import sentences_on
from bandit_envs.game.guarantee import aims_at_delta
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.top_k import TopK

VerdictKind = TypeVar("VerdictKind", bound=Verdict)
_ONE_ARM = "there is only one arm, so it has nothing to beat"
_TOO_FEW = "With so few observations, every interval still spans all possible rewards."
_NO_MEANS = "For an unfinished arm whose items were chosen for it, no mean is shown, since that would be biased."
_NO_INTERVALS_BY_WINS = "a study by wins assumes nothing about the size of the rewards"


def judge(observations: Observations, leaders: Sequence[int] = ()) -> Findings:
    """Apply the test that suits how the arms were sampled. Any `leaders` are put forward as the answer."""
    if observations.items is not None:
        findings = judge_shared_items(observations, leaders)
    elif is_judged_within_periods(observations):
        findings = judge_within_periods(observations)
    else:
        findings = judge_independent_arms(observations, leaders)
    if observations.objection:
        return findings.withheld(observations.objection)
    return findings.withheld(_ONE_ARM) if len(observations.names) == 1 and findings.sides is None else findings


def verdict_on(
    kind: type[VerdictKind], observations: Observations, findings: Findings, control: str | None = None
) -> VerdictKind:
    """Name the arms, add their intervals, and put the findings in words."""
    problem, names, order, cells = observations.problem, observations.names, findings.order, findings.cells
    by_wins = observations.medians is not None
    estimates = NoEstimates(len(names), _NO_INTERVALS_BY_WINS) if by_wins else estimates_of(observations)
    intervals = estimates.of_means()
    if math.isnan(findings.largest_lead) and not findings.objection:
        findings = _with_shortfall(observations, findings, intervals)
    sentences = sentences_on(observations, findings, stop=kind.STOP, go_on=kind.GO_ON, by_wins=by_wins)
    periods = observations.periods if is_judged_within_periods(observations) else None
    means = observations.means if periods is None else weighted_means(periods, len(names))
    means = np.where(observations.has_biased_mean, np.nan, means)
    leaders = [names[arm] for arm in findings.leaders.tolist()]
    leader = leaders if QUESTIONS[problem.question].encoding.several_picks else leaders[0]
    next_cells = _next_cells(observations, findings)
    more_samples = findings.more_samples.sum()
    on_items = not problem.design.is_independent
    likely = findings.likely_means
    return kind(
        outcome=findings.outcome,
        answer=leader if findings.outcome == DECIDED else None,
        leader=leader if kind.LEADS_AS_IT_ANSWERS else names[order[0]],
        verdict=sentences.verdict,
        guarantee=findings.promise.guarantee,
        assumption=findings.promise.assumption,
        test=findings.test,
        note=f"{findings.note} {_NO_MEANS}".strip() if observations.has_biased_mean.any() else findings.note,
        shortfall=findings.largest_lead,
        contenders=[names[arm] for arm in order[~findings.ruled_out[order]].tolist()],
        ruled_out=[names[arm] for arm in order[findings.ruled_out[order]].tolist()],
        settled={} if findings.sides is None else findings.sides.named(names),
        is_tied=bool(cells.tied if cells else np.isinf(findings.more_samples).any()),
        arms=_arms(observations, findings, means),
        samples=int(observations.counts.sum()),
        counts=dict(zip(names, observations.counts.tolist(), strict=True)),
        means=dict(zip(names, means.tolist(), strict=True)),
        medians={} if observations.medians is None else dict(zip(names, observations.medians.tolist(), strict=True)),
        gaps=_gaps(observations, findings),
        intervals=_by_name(names, intervals, order),
        differences=None if control is None else _differences(estimates, names, order, control),
        control=control,
        coverage=_coverage(estimates, intervals, problem, has_control=control is not None),
        sample_next=_sample_next(observations, findings, next_cells),
        more_samples=int(float(f"{more_samples:.2g}")) if np.isfinite(more_samples) else None,  # It is only rough.
        delta=problem.delta,
        epsilon=problem.epsilon,
        k=problem.k if problem.question == TopK.name else None,
        threshold=None if findings.sides is None else problem.threshold,
        slack=problem.slack if problem.question == Cheapest.name else None,
        minimize=observations.minimize,
        seed=observations.seed,
        reading=observations.reading,
        lost=observations.n_lost,
        **bill_of(observations.spending, names),
        saving=saving_of(observations, findings),
        clipped=observations.clipped,
        past=None if problem.past is None else problem.past.matches,
        periods=None if periods is None else count_periods(periods),
        target=problem.target if on_items else None,
        scope=scope(problem) if on_items else "",
        is_exact=cells is not None and cells.is_exact and findings.outcome == DECIDED,
        holds_on_new_items=findings.holds_on_new_items,
        table_cells=problem.design.table_cells or None,
        filled_cells=int(observations.counts.sum()) if on_items else None,
        counted_cells=None if cells is None else int(cells.counted.sum()),
        next_cells=next_cells,
        _sentences=sentences,
        _promise=findings.promise,
        _leaders=leaders,
        _likely_means={} if likely is None else dict(zip(names, likely.tolist(), strict=True)),
    )


def bill_of(spending: Spending | None, names: Sequence[str]) -> dict[str, Any]:
    """Return a verdict's fields about money."""
    if spending is None:
        return {"spent": None, "max_spend": None, "prices": {}}
    return spending._asdict() | {"prices": dict(zip(names, spending.prices, strict=True))}


def _with_shortfall(observations: Observations, findings: Findings, intervals: Floats) -> Findings:
    """A proved answer is wrong by epsilon, and any slack, at most. Any other can be as wrong as the intervals allow."""
    problem = observations.problem
    if findings.outcome == DECIDED and aims_at_delta(findings.promise.claim):
        return replace(findings, shortfall=problem.epsilon + problem.slack)
    lowest, highest = (-intervals[:, ::-1] if observations.minimize else intervals).T
    leads = np.isin(np.arange(len(intervals)), findings.leaders)
    if findings.sides is not None:
        misses = np.where(leads, problem.threshold - lowest, highest - problem.threshold)
    elif problem.question in (BestArm.name, TopK.name, Cheapest.name):
        misses = highest[~leads] - lowest[leads].min()
    else:
        return findings
    return replace(findings, shortfall=float(misses.max(initial=0.0)))


def _arms(observations: Observations, findings: Findings, means: Floats) -> pd.DataFrame:
    more = [int(each) if math.isfinite(each) else None for each in findings.more_samples.tolist()]
    columns = {
        "arm": pd.Series(observations.names, dtype=object),
        "samples": observations.counts,
        "mean": means,
        "possible_lead": findings.possible_leads,
        "ruled_out": findings.ruled_out,
        "more_samples": pd.Series(more, dtype=object),
    }
    if findings.cells is not None:
        columns["counted"] = findings.cells.counted
    return pd.DataFrame(columns).iloc[findings.order].reset_index(drop=True)


def _gaps(observations: Observations, findings: Findings) -> dict[str, float]:
    """Return each other arm's mean minus that of the last leader, on the items that both have before a gap."""
    is_biased = observations.has_biased_mean
    if observations.prefixes is None or is_biased[findings.leaders[-1]]:
        return {}
    leader = observations.prefixes[findings.leaders[-1]]
    gaps = {}
    for arm in findings.order[len(findings.leaders) :].tolist():
        differences = observations.prefixes[arm][: len(leader)] - leader[: len(observations.prefixes[arm])]
        if len(differences := differences[~np.isnan(differences)]) and not is_biased[arm]:
            gaps[observations.names[arm]] = float(differences.mean())
    return gaps


def _by_name(names: Sequence[str], ends: Floats, order: Ints) -> Intervals:
    return {names[arm]: (low, high) for arm, (low, high) in zip(order.tolist(), ends[order].tolist(), strict=True)}


def _differences(estimates: Estimates, names: list[str], order: Ints, control: str) -> Intervals:
    place = names.index(checks.choice("control", control, names))
    return _by_name(names, estimates.of_differences(place), order[order != place])


def _coverage(estimates: Estimates, intervals: Floats, problem: Problem, *, has_control: bool) -> str:
    spans_all = problem.bounds is not None and (intervals == problem.bounds).all() and np.ptp(problem.bounds)
    return (f"{_TOO_FEW} " if spans_all else "") + estimates.coverage(has_control=has_control)


def _next_cells(observations: Observations, findings: Findings) -> list[tuple[str, str]]:
    if findings.cells is None or observations.items is None:
        return []
    return [(observations.names[arm], observations.items.items[place]) for arm, place in findings.cells.next_cells]


def _sample_next(observations: Observations, findings: Findings, next_cells: list[tuple[str, str]]) -> list[str]:
    """Arms without observations come first, and then those that need most."""
    if observations.items is not None:
        return [arm for arm, _ in Counter(arm for arm, _ in next_cells).most_common()]
    if findings.objection:
        return []
    more = findings.more_samples
    return [observations.names[arm] for arm in np.lexsort((-more, observations.counts > 0)).tolist() if more[arm] != 0]
