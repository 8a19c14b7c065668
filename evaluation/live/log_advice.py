"""A study's own verdict, from its log."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.comparison import Comparison
from bandit_envs.evaluation.live.drift_watch import DriftWatch
from bandit_envs.evaluation.live.history import History, warn_of_second_test
from bandit_envs.evaluation.live.intervals import NoEstimates
from bandit_envs.evaluation.live.live_game import LiveGame
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.observed_data import ObservedData, table_of_prefixes
from bandit_envs.evaluation.live.paired_draft import PairedDraft, draft_on_items
from bandit_envs.evaluation.live.scored_items import in_logged_order
from bandit_envs.evaluation.live.settings import MEAN, WINS, Settings, problem_of
from bandit_envs.evaluation.live.standings import Standing
from bandit_envs.evaluation.live.study_notes import CYCLE
from bandit_envs.evaluation.live.study_state import StudyState
from bandit_envs.evaluation.live.table_advice import draft_from_table
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.game.origins import refuse_sigma
from bandit_envs.inputs.arguments import Arguments


def draft_from_log(observed: ObservedData, stated: dict[str, Any]) -> AdviceDraft:
    """Give the study's own verdict, unless the stated settings make this another test."""
    history = observed.history
    assert history is not None
    stored = history.revisions[-1]
    settings = replace(stored, **stated)
    history.check_direction(settings)
    if settings == stored or (stored.runs_in_rounds and not settings.changes_from(stored)):
        return _draft_from_study(observed, history, settings)
    if history.rewards and (changes := settings.changes_from(stored)):
        warn_of_second_test(changes)
    settings = replace(settings, by=MEAN, agent="auto") if stored.runs_in_rounds else settings
    tests = history.count_tests(settings)
    assumptions = guarantees.request_assumptions(history.began_unrecorded, tests, settings.target, history.added)
    sigma = None if settings.bounds and "sigma" not in stated else settings.sigma
    observed = replace(observed, assumptions=assumptions)
    arguments = replace(settings.arguments(), sigma=sigma)
    return draft_from_cells(observed, arguments) if history.items else _by_the_rule(observed, arguments)


def _by_the_rule(observed: ObservedData, arguments: Arguments) -> AdviceDraft:
    """The rule assumes constant means, and a log, unlike a table, shows the order in which to check that."""
    draft = draft_from_table(observed, arguments)
    table = observed.table
    if draft.objection:
        return draft
    noise = noise_of(table, arguments.bounds, arguments.sigma).noise
    prefixes = [own.tolist() for own in np.split(table.values, table.counts.cumsum()[:-1])]
    drifting = DriftWatch(problem_of(arguments, len(prefixes), noise), prefixes).before_the_answer(table.counts)
    if drifting is None:
        return draft
    objection = guarantees.changing_mean(table.names[drifting], is_best_arm=False)
    return replace(draft.withheld(objection), estimates=NoEstimates(len(prefixes)))


def _draft_from_study(observed: ObservedData, history: History, settings: Settings) -> AdviceDraft:
    """The study's own game decides. The proved stopping rule only adds the forecast, and margins that it lacks."""
    spec = "auto" if settings.added else settings.agent  # After an addition, the study's own race plays.
    entrant = entrants_of([spec])[0] if settings.added or settings.names_a_built_in else None
    state = StudyState(settings, entrant, history)
    outcome = state.outcome(is_done=state.is_over or state.is_spent)
    standing = state.standing()
    rules_own = _rules_own(observed, state, standing)
    ruled_out = np.ones(len(observed.table.names), bool)
    ruled_out[standing.contenders] = False
    comparison = rules_own.comparison._replace(ruled_out=ruled_out, is_settled=outcome == "decided")
    if (leads := state.game.possible_leads()) is not None:
        comparison = comparison._replace(order=standing.order, possible_leads=leads)
    elif state.told.lost and not history.items:  # The rule's margins would take no account of the lost rewards.
        comparison = comparison._replace(possible_leads=np.full(len(ruled_out), np.nan))
    if standing.sides is not None:
        is_above = np.isin(range(len(ruled_out)), standing.leaders)
        comparison = comparison._replace(sides=standing.sides._replace(is_above=is_above))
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
    if outcome == "cycle":
        return replace(draft, comparison=comparison.without_claims(), objection=CYCLE)
    decision = state.decision(is_done=outcome != "running")
    if outcome != "decided":
        reason = f"{decision.verdict} {decision.note}".strip()
        return replace(draft, comparison=_still_open(comparison), reason=reason)
    if not state.game.is_held_to_delta:
        reason = "Its agent does not promise to be right with probability 1 - delta."
        return replace(draft, comparison=_settled(comparison, np.inf), reason=reason)
    if settings.names_one_arm:
        comparison = comparison._replace(possible_leads=np.fmin(comparison.possible_leads, settings.epsilon))
    reason = decision.verdict if settings.runs_in_rounds else ""
    return replace(draft, comparison=_settled(comparison, settings.epsilon), reason=reason)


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


def _rules_own(observed: ObservedData, state: StudyState, standing: Standing) -> AdviceDraft:
    settings = state.settings
    leaders = standing.leaders.tolist()
    if settings.n_items is not None:
        on_items = draft_from_cells(observed, settings.arguments(), leaders)
        if isinstance(state.game, LiveGame):  # The next cells are those that the agent waits for.
            return replace(on_items, findings=on_items.findings._replace(next_cells=state.game.missing_pulls()))
        return on_items
    table = table_of_prefixes(observed.table.names, state.told, observed.table.reading)
    if settings.by == WINS:  # No rule on means applies.
        unknown = np.full(len(table.names), np.nan)
        comparison = Comparison(standing.order, np.zeros(len(unknown), bool), unknown, unknown, is_settled=False)
        return AdviceDraft(
            table,
            comparison,
            delta=settings.delta,
            epsilon=settings.epsilon,
            assumption=state.assumption,
            guarantee=state.guarantee,
            estimates=state.estimates(),
            minimize=settings.minimize,
        )
    arguments = replace(settings.arguments(), sigma=None if settings.bounds else settings.sigma)
    draft = draft_from_table(replace(observed, table=table), arguments, leaders)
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
