"""A study's own verdict, from its log."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.comparison import Comparison
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.live_game import LiveGame
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.paired_draft import PairedDraft, draft_on_items
from bandit_envs.evaluation.live.scored_items import in_logged_order
from bandit_envs.evaluation.live.standings import is_held_to_delta
from bandit_envs.evaluation.live.study_state import StudyState
from bandit_envs.evaluation.live.table_advice import draft_from_table
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.game.origins import refuse_sigma
from bandit_envs.inputs.arguments import Arguments


def draft_from_study(observed: ObservedData, history: History) -> AdviceDraft:
    """The agent decides. The proved stopping rule only adds the margins and the forecast."""
    settings = history.revisions[-1]
    entrant = entrants_of([settings.agent])[0] if settings.is_replayable else None
    state = StudyState(settings, entrant, history)
    outcome = state.outcome(is_done=state.is_over or state.is_spent)
    standing = state.standing()
    leaders = standing.leaders.tolist()
    rules_own = _on_items(observed, state, leaders) if history.items else _on_independent_arms(observed, state, leaders)
    ruled_out = np.ones(len(observed.table.names), bool)
    ruled_out[standing.contenders] = False
    comparison = rules_own.comparison._replace(ruled_out=ruled_out, is_settled=outcome == "decided")
    if standing.sides is not None:
        comparison = comparison._replace(
            sides=standing.sides._replace(is_above=np.isin(range(len(ruled_out)), leaders))
        )
    draft = replace(
        rules_own,
        comparison=comparison,
        assumption=state.assumption,
        guarantee=state.guarantee,
        estimates=state.estimates(),
        objection=state.objection,
    )
    if state.objection:
        return draft
    if outcome != "decided":
        return replace(draft, comparison=_still_open(comparison), reason=state.note(outcome, standing))
    if is_held_to_delta(state.game):
        return replace(draft, comparison=_settled(comparison, settings.epsilon))
    reason = "Its agent does not promise to be right with probability 1 - delta."
    return replace(draft, comparison=_settled(comparison, np.inf), reason=reason)


def draft_from_cells(observed: ObservedData, arguments: Arguments, leaders: Sequence[int] = ()) -> PairedDraft:
    """The certificate's verdict on a log with items, in the log's own order."""
    assert observed.history is not None
    refuse_sigma(arguments.sigma)
    scored = in_logged_order(observed.history, observed.table.names, observed.table.reading)
    assumed = noise_of(scored.table, arguments.bounds, None, paired=True)
    return draft_on_items(
        scored,
        arguments,
        assumed,
        assumptions=observed.assumptions,
        conditions=observed.conditions,
        leaders=leaders,
        added=observed.added,
    )


def _on_items(observed: ObservedData, state: StudyState, leaders: list[int]) -> PairedDraft:
    """The next cells are those that the agent waits for, if it can be asked."""
    draft = draft_from_cells(observed, state.settings.arguments(), leaders)
    if isinstance(state.game, LiveGame):
        return replace(draft, findings=draft.findings._replace(next_cells=state.game.missing_pulls()))
    return draft


def _on_independent_arms(observed: ObservedData, state: StudyState, leaders: list[int]) -> AdviceDraft:
    settings = state.settings
    arguments = replace(settings.arguments(), sigma=None if settings.bounds else settings.sigma)
    draft = draft_from_table(observed, arguments, leaders)
    return draft.withheld(state.objection) if state.objection else draft


def _settled(comparison: Comparison, largest_lead: float) -> Comparison:
    leads = np.minimum(comparison.possible_leads, largest_lead)
    return comparison._replace(possible_leads=leads, more_samples=np.zeros(len(leads)))


def _still_open(comparison: Comparison) -> Comparison:
    """Where the forecast names none of the agent's contenders, they all need more, and nobody knows how many."""
    is_done = comparison.ruled_out if comparison.sides is None else comparison.sides.is_settled
    more = np.where(is_done, 0.0, comparison.more_samples)
    if not (more > 0).any():
        more = np.where(is_done, 0.0, np.nan)
    return comparison._replace(more_samples=more)
