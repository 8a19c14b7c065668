"""A study's log as observations: with the study's own findings, or for another test of the same rewards."""

from dataclasses import replace
from itertools import count

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.episodes.origins import refuse_sigma
from bandit_envs.evaluation.journal.history import History, conditions_of, what_is_measured
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.study.cheapest import state_of
from bandit_envs.evaluation.study.defaults import entrant_named_by
from bandit_envs.evaluation.study.ledger import Ledger
from bandit_envs.evaluation.study.state import StudyState
from bandit_envs.evaluation.verdict.assumptions import DriftWatch, changing_mean, noise_of
from bandit_envs.evaluation.verdict.findings import DECIDED, Findings
from bandit_envs.evaluation.verdict.from_tables import observe_items, observe_table
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.judging import judge
from bandit_envs.evaluation.verdict.observations import Observations, ScoredItems
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.inputs import checks


def judge_as_its_study(history: History, settings: Settings) -> tuple[Observations, Findings]:
    """The study's game decides. The test for a table adds only a forecast, and margins where the game has none."""
    state = state_of(settings, entrant_named_by(settings), history)
    findings = state.findings(is_done=state.is_over or state.is_spent)
    observations = replace(state.observations(), reading=_reading(history, len(settings.arms)))
    if history.items:
        observations = replace(observations, items=_scored_items(history, observations.names, settings.clipped_to))
    else:
        observations = replace(observations, counts=observations.moments.counts, means=observations.moments.means)
    if findings.objection or observations.medians is not None or not _has_a_rule(state):
        return observations, findings
    if findings.cells is not None and settings.asked.takes("slack"):  # The test for a table asks for the best arms.
        return observations, replace(
            findings, cells=findings.cells._replace(next_cells=state.game.missing_pulls() or [])
        )
    by_the_rule = judge(observations, findings.leaders.tolist())
    leads = findings.possible_leads
    if np.isnan(leads).all() and (history.items or not state.told.lost):  # The rule knows nothing of lost rewards.
        is_proved = findings.outcome == DECIDED and state.game.is_held_to_delta
        leads = np.minimum(by_the_rule.possible_leads, settings.epsilon if is_proved else np.inf)
    more = np.where(np.isnan(findings.more_samples), by_the_rule.more_samples, 0.0)
    cells = by_the_rule.cells
    if cells is not None and (waited_for := state.game.missing_pulls()) is not None:
        cells = cells._replace(next_cells=waited_for)
    if cells is not None and state.game.counts_every_cell:
        cells = cells._replace(counted=observations.counts)
    more_samples = more if (more > 0).any() else findings.more_samples
    return observations, replace(findings, possible_leads=leads, more_samples=more_samples, cells=cells)


def _has_a_rule(state: StudyState) -> bool:
    """A user's agent may play a question that has no stopping rule."""
    try:
        state.settings.asked.stopping_rule(state.problem)
    except WrongQuestion:
        return False
    return True


def observe_log(history: History, goal: Goal, settings: Settings | None) -> Observations:
    """Each arm's rewards count up to its first that is open or lost, since whether it is missing may depend on it."""
    stored = history.revisions[-1] if history.revisions else None
    names = list(dict.fromkeys([*(stored.arms if stored else history.arms), *(name for name, _ in history.rewards)]))
    scored = _scored_items(history, names, stored.clipped_to if stored else None)
    assumptions = history.assumptions(settings, history.added)
    seen_items = stored.seen_items if stored else ()
    if history.items:
        goal.check_open_to_items()
        refuse_sigma(goal.sigma)
        observations = observe_items(scored, goal, noise_of(scored.table, goal, needs_a_range=True), assumptions)
        chosen = {name for name, _ in history.chosen & history.rewards.keys()}
        observations = replace(
            observations,
            problem=replace(observations.problem, seen_items=seen_items),
            has_chosen_items=np.array([name in chosen for name in names]) if chosen else None,
        )
    else:
        prefixes = scored.prefixes
        counted = replace(scored, scores=prefixes, places=[np.arange(len(own)) for own in prefixes])
        observations = _unless_it_drifts(observe_table(counted.table, goal, assumptions=assumptions), prefixes)
    return replace(
        observations,
        reading=_reading(history, len(names)),
        conditions=conditions_of(len(history.redrawn), history.added - len(seen_items), on_items=bool(history.items)),
        provisos=what_is_measured(stored) if stored else (),
        late=bool(history.revisions or history.lost or history.open_requests or history.added),
        added=history.added,
        n_lost=len(history.lost),
        spending=Ledger(stored, history).spending if stored else None,
    )


def _unless_it_drifts(observations: Observations, prefixes: list[Floats]) -> Observations:
    """The rule assumes constant means, and a log, unlike a table, shows the order in which to check that."""
    if observations.objection:
        return observations
    watch = DriftWatch(observations.problem, [own.tolist() for own in prefixes])
    if (drifting := watch.before_the_answer(observations.counts)) is None:
        return observations
    return replace(observations, objection=changing_mean(observations.names[drifting], is_best_arm=False))


def _scored_items(history: History, names: list[str], clipped_to: tuple[float, float] | None) -> ScoredItems:
    told: dict[str, dict[int, float]] = {name: {} for name in names}
    for (name, pull), reward in sorted(history.rewards.items()):
        told[name][pull] = checks.reward(repr(name), reward, None)
    places = [np.array(list(own), np.int64) for own in told.values()]
    scores = [np.array(list(own.values()), float).clip(*clipped_to or (-np.inf, np.inf)) for own in told.values()]
    return ScoredItems(names, list(history.items.values()), places, scores)


def missing_results(history: History) -> str:
    counts = {
        "Open requests": len(history.open_requests),
        "Lost results, which count against the claim": len(history.lost),
    }
    return "".join(f" {title}: {number:,}." for title, number in counts.items() if number)


def _reading(history: History, n_arms: int) -> str:
    items = f", {len(history.items):,} shared items" if history.items else ""
    reading = f"Read a study's log: {n_arms:,} arms{items} and {len(history.rewards):,} rewards."
    reading += missing_results(history)
    known = history.rewards.keys() | history.lost.keys()
    firsts = {name: next(pull for pull in count() if (name, pull) not in known) for name in {name for name, _ in known}}
    if later := sum(pull > firsts[name] for name, pull in history.rewards):
        reading += f" Rewards that do not count until an earlier one of their arm is told: {later:,}."
    return reading
