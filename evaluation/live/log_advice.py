"""A study's own verdict, from its log."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.comparison import Comparison, compare_with_leader
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.live_game import LiveGame
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.paired_draft import PairedDraft, draft_on_items
from bandit_envs.evaluation.live.scored_items import in_logged_order
from bandit_envs.evaluation.live.study_state import StudyState
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.game.origins import refuse_sigma
from bandit_envs.inputs.arguments import Arguments


def draft_from_study(observed: ObservedData, history: History) -> AdviceDraft:
    """The agent decides. The proved stopping rule only adds the margins and the forecast."""
    settings = history.revisions[-1]
    entrant = entrants_of([settings.agent])[0] if settings.is_replayable else None
    state = StudyState(settings, entrant, history)
    decision = state.decision(is_done=state.game.is_over or state.is_spent)
    leaders = [state.places[name] for name in ([decision.leader] if settings.k is None else decision.leader)]
    rules_own = _on_items(observed, state, leaders) if history.items else _on_independent_arms(observed, state, leaders)
    ruled_out = np.ones(len(observed.table.names), bool)
    ruled_out[[state.places[name] for name in decision.contenders]] = False
    comparison = rules_own.comparison._replace(ruled_out=ruled_out, is_settled=decision.outcome == "decided")
    draft = replace(
        rules_own,
        comparison=comparison,
        assumption=state.assumption,
        guarantee=decision.guarantee,
        objection=state.objection,
    )
    if state.objection:
        return draft
    if decision.outcome != "decided":
        return replace(draft, comparison=_still_open(comparison), reason=decision.note)
    if state.is_held_to_delta:
        return replace(draft, comparison=_settled(comparison, settings.epsilon), top=settings.k)
    reason = "Its agent does not promise to be right with probability 1 - delta."
    return replace(draft, comparison=_settled(comparison, np.inf), top=settings.k, reason=reason)


def draft_from_cells(observed: ObservedData, arguments: Arguments, leaders: Sequence[int] = ()) -> PairedDraft:
    """The certificate's verdict on a log with items, in the log's own order."""
    assert observed.history is not None
    refuse_sigma(arguments.sigma)
    scored = in_logged_order(observed.history, observed.table.names, observed.table.reading)
    assumed = noise_of(scored.table, arguments.bounds, None)
    return draft_on_items(
        scored, arguments, assumed, assumptions=observed.assumptions, conditions=observed.conditions, leaders=leaders
    )


def _on_items(observed: ObservedData, state: StudyState, leaders: list[int]) -> PairedDraft:
    """The next cells are those that the agent waits for, if it can be asked."""
    draft = draft_from_cells(observed, state.settings.arguments(), leaders)
    if isinstance(state.game, LiveGame):
        return replace(draft, findings=draft.findings._replace(next_cells=state.game.missing_pulls()))
    return draft


def _on_independent_arms(observed: ObservedData, state: StudyState, leaders: list[int]) -> AdviceDraft:
    settings = state.settings
    assumed = noise_of(observed.table, settings.bounds, None if settings.bounds else settings.sigma)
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
    return AdviceDraft(
        observed.table,
        comparison,
        delta=settings.delta,
        epsilon=settings.epsilon,
        assumption=state.assumption,
        guarantee=state.game.claim,
    )


def _settled(comparison: Comparison, largest_lead: float) -> Comparison:
    leads = np.minimum(comparison.possible_leads, largest_lead)
    return comparison._replace(possible_leads=leads, more_samples=np.zeros(len(leads)))


def _still_open(comparison: Comparison) -> Comparison:
    """Where the forecast names none of the agent's contenders, they all need more, and nobody knows how many."""
    more = np.where(comparison.ruled_out, 0.0, comparison.more_samples)
    if not (more > 0).any():
        more = np.where(comparison.ruled_out, 0.0, np.nan)
    return comparison._replace(more_samples=more)
