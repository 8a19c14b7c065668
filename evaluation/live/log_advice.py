"""A study's own verdict, from its log."""

from dataclasses import replace

import numpy as np

from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.comparison import Comparison, compare_with_leader
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.study_state import StudyState
from bandit_envs.evaluation.planning.plan import entrants_of


def draft_from_study(observed: ObservedData, history: History) -> AdviceDraft:
    """The agent decides. The pair mixture only adds the margins and the forecast."""
    settings = history.revisions[-1]
    table = observed.table
    state = StudyState(settings, entrants_of([settings.agent])[0] if settings.is_replayable else None, history)
    decision = state.decision(is_done=state.game.is_over or state.told.paid >= settings.budget)
    leaders = [state.places[name] for name in ([decision.leader] if settings.k is None else decision.leader)]
    assumed = noise_of(table, settings.bounds, None if settings.bounds else settings.sigma)
    comparison = compare_with_leader(
        observed,
        assumed.noise,
        delta=settings.delta,
        epsilon=settings.epsilon,
        minimize=settings.minimize,
        leaders=leaders,
    )
    if settings.k is not None or state.objection:  # margins are about one best arm
        comparison = comparison.without_claims()
    out = np.ones(len(table.names), bool)
    out[[state.places[name] for name in decision.contenders]] = False
    comparison = comparison._replace(ruled_out=out, is_settled=decision.outcome == "decided")
    draft = AdviceDraft(table, comparison, settings.delta, settings.epsilon, state.assumption, decision.guarantee)
    if state.objection:
        return replace(draft, objection=state.objection)
    if decision.outcome != "decided":
        return replace(draft, comparison=_still_open(comparison), reason=decision.note)
    ceiling = settings.epsilon if state.is_held_to_delta else np.inf
    comparison = comparison._replace(
        possible_leads=np.minimum(comparison.possible_leads, ceiling), more_samples=np.zeros(len(out))
    )
    reason = "" if state.is_held_to_delta else "Its agent does not promise to be right with probability 1 - delta."
    return replace(draft, comparison=comparison, top=settings.k, reason=reason)


def _still_open(comparison: Comparison) -> Comparison:
    """Where the forecast names none of the agent's contenders, they all need more, and nobody knows how many."""
    more = np.where(comparison.ruled_out, 0.0, comparison.more_samples)
    return comparison._replace(more_samples=more if (more > 0).any() else np.where(comparison.ruled_out, 0.0, np.nan))
