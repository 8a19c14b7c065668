"""Advice on independent arms, where the proved stopping rule decides."""

from collections.abc import Sequence
from dataclasses import replace

from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.advice_draft import ONE_ARM, AdviceDraft
from bandit_envs.evaluation.live.comparison import compare
from bandit_envs.evaluation.live.intervals import IndependentEstimates, NoEstimates
from bandit_envs.evaluation.live.moments import moments_of
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.settings import problem_of
from bandit_envs.game.guarantee import APPROXIMATE, proved
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments


def draft_from_table(observed: ObservedData, arguments: Arguments, leaders: Sequence[int] = ()) -> AdviceDraft:
    table = observed.table
    assumed = noise_of(table, arguments.bounds, arguments.sigma, arguments.count_columns)
    is_told = assumed.noise.is_told
    if assumed.condition and arguments.threshold is not None and assumed.noise.bounds:
        low, high = assumed.noise.bounds
        threshold = checks.number("threshold", arguments.threshold)
        if not low <= threshold <= high:
            raise ValueError(f"the threshold lies outside the rewards so far, {low:g} to {high:g}; give their bounds")
    problem = problem_of(arguments, len(table.names), assumed.noise)
    moments = moments_of(table, with_skewness=not is_told)
    assumption = guarantees.assumption(*observed.assumptions, assumed.assumption)
    conditions = [*observed.conditions, assumed.condition] if assumed.condition else observed.conditions
    claim = proved(guarantees.CLAIM) if is_told else APPROXIMATE
    draft = AdviceDraft(
        table,
        compare(observed, assumed.noise, arguments, leaders),
        delta=problem.delta,
        epsilon=problem.epsilon,
        assumption=assumption,
        guarantee=guarantees.worded(claim, assumption, conditions, observed.added),
        estimates=IndependentEstimates(problem, observed.added, moments, late=observed.may_be_late),
        top=None if arguments.k is None else problem.k,
        threshold=None if arguments.threshold is None else problem.threshold,
        minimize=arguments.minimize,
        doubt="" if is_told else guarantees.untrusted_arms(table.names, moments),
    )
    if objection := table.dependence or assumed.objection:
        return replace(draft.withheld(objection), estimates=NoEstimates(problem.n_arms))
    if arguments.threshold is not None:
        return draft
    if problem.n_arms == 1:
        return draft.withheld(ONE_ARM)
    return draft
