"""Advice on independent arms, where the proved stopping rule decides."""

from collections.abc import Sequence
from dataclasses import replace

from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.advice_draft import ONE_ARM, AdviceDraft
from bandit_envs.evaluation.live.changing_means import objection_to_pooling
from bandit_envs.evaluation.live.comparison import by_means_alone, compare
from bandit_envs.evaluation.live.intervals import IndependentEstimates
from bandit_envs.evaluation.live.moments import moments_of
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.period_advice import draft_within_periods
from bandit_envs.evaluation.live.settings import problem_of
from bandit_envs.game.guarantee import APPROXIMATE, proved
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.tables.blocks import Grouping
from bandit_envs.tables.table import Table

_WITHIN_PERIODS = (
    "that within a period, all rewards are independent and each arm's have one mean; that a period's split among the "
    "arms was fixed before its rewards; that its rows are final when they are read; that the list of arms is fixed; "
    "that the arms keep their order from period to period"
)
_ON_ONE_SIDE = "that all rewards are independent; that each arm's mean stays on one side of the threshold throughout"


def draft_from_table(observed: ObservedData, arguments: Arguments, leaders: Sequence[int] = ()) -> AdviceDraft:
    table = observed.table
    assumed = noise_of(table, arguments.bounds, arguments.sigma, arguments.count_columns)
    is_told = assumed.noise.is_told
    problem = problem_of(arguments, len(table.names), assumed.noise)
    if table.dependence:
        objection, remedy = table.dependence, table.remedy
    elif assumed.objection:
        objection, remedy = assumed.objection, assumed.remedy
    else:
        objection, remedy = objection_to_pooling(table, problem, arguments.threshold)
    moments = moments_of(table, with_skewness=not is_told and not objection)
    assumption = _assumption(table, arguments, [*observed.assumptions, *filter(None, [assumed.assumption])])
    claim = proved(guarantees.CLAIM) if is_told else APPROXIMATE
    draft = AdviceDraft(
        table,
        by_means_alone(table, arguments, leaders),
        delta=problem.delta,
        epsilon=problem.epsilon,
        assumption=assumption,
        guarantee=guarantees.worded(claim, assumption, observed.conditions, observed.added),
        estimates=IndependentEstimates(problem, observed.added, moments, late=observed.may_be_late),
        top=None if arguments.k is None else problem.k,
        threshold=None if arguments.threshold is None else problem.threshold,
        minimize=arguments.minimize,
        bounds=problem.bounds,
    )
    if table.periods is not None and arguments.threshold is None and (is_told or objection):
        draft = draft_within_periods(draft, problem, is_withheld=bool(objection))
    elif not objection:
        doubt = "" if is_told else guarantees.untrusted_arms(table.names, moments)
        draft = replace(draft, comparison=compare(observed, assumed.noise, arguments, leaders), doubt=doubt)
    if objection:
        return draft.refuted(objection, remedy)
    if arguments.threshold is not None:
        return draft
    return draft.withheld(ONE_ARM) if problem.n_arms == 1 else draft


def _assumption(table: Table, arguments: Arguments, clauses: list[str]) -> str:
    has_rows = any(each.grouping is not Grouping.COVERAGE for each in table.blocks)
    may_drift = table.periods is not None or (has_rows and arguments.threshold is not None)
    if not may_drift or arguments.sigma == UNKNOWN:
        return guarantees.assumption(*clauses)
    basis = _WITHIN_PERIODS if arguments.threshold is None else _ON_ONE_SIDE
    return "; and ".join(["; ".join([basis, *clauses[:-1]]), *clauses[-1:]])
