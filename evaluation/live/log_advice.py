"""A study's own verdict, from its log."""

from dataclasses import replace

import numpy as np

from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.comparison import Comparison, compare_with_leader
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.study_state import StudyState
from bandit_envs.evaluation.planning.plan import entrants_of


def draft_from_study(observed: ObservedData, history: History) -> AdviceDraft:
    """The agent decides. The proved stopping rule only adds the margins and the forecast."""
    settings = history.revisions[-1]
    entrant = entrants_of([settings.agent])[0] if settings.is_replayable else None
    state = StudyState(settings, entrant, history)
    decision = state.decision(is_done=state.game.is_over or state.is_spent)
    comparison = _comparison(observed, state, decision)
    draft = AdviceDraft(
        observed.table,
        comparison,
        delta=settings.delta,
        epsilon=settings.epsilon,
        assumption=state.assumption,
        guarantee=decision.guarantee,
    )
    if state.objection:
        return replace(draft, objection=state.objection)
    if decision.outcome != "decided":
        return replace(draft, comparison=_still_open(comparison), reason=decision.note)
    if state.is_held_to_delta:
        return replace(draft, comparison=_settled(comparison, settings.epsilon), top=settings.k)
    reason = "Its agent does not promise to be right with probability 1 - delta."
    return replace(draft, comparison=_settled(comparison, np.inf), top=settings.k, reason=reason)


def _comparison(observed: ObservedData, state: StudyState, decision: Decision) -> Comparison:
    """With the study's leaders, contenders and outcome in place of the rule's own."""
    settings = state.settings
    leaders = [decision.leader] if settings.k is None else decision.leader
    assumed = noise_of(observed.table, settings.bounds, None if settings.bounds else settings.sigma)
    comparison = compare_with_leader(
        observed,
        assumed.noise,
        delta=settings.delta,
        epsilon=settings.epsilon,
        minimize=settings.minimize,
        leaders=[state.places[name] for name in leaders],
    )
    if settings.k is not None or state.objection:  # margins are about one best arm
        comparison = comparison.without_claims()
    ruled_out = np.ones(len(observed.table.names), bool)
    ruled_out[[state.places[name] for name in decision.contenders]] = False
    return comparison._replace(ruled_out=ruled_out, is_settled=decision.outcome == "decided")


def _settled(comparison: Comparison, largest_lead: float) -> Comparison:
    leads = np.minimum(comparison.possible_leads, largest_lead)
    return comparison._replace(possible_leads=leads, more_samples=np.zeros(len(leads)))


def _still_open(comparison: Comparison) -> Comparison:
    """Where the forecast names none of the agent's contenders, they all need more, and nobody knows how many."""
    more = np.where(comparison.ruled_out, 0.0, comparison.more_samples)
    if not (more > 0).any():
        more = np.where(comparison.ruled_out, 0.0, np.nan)
    return comparison._replace(more_samples=more)
