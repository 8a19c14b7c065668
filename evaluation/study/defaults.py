"""What a study takes where its user says nothing: first what its log has, and then what is safest."""

import copy
import secrets
from dataclasses import replace
from typing import Any

import numpy as np

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.agents.auto import Auto, for_best_arm, suits_freezing, suits_relay
from bandit_envs.agents.best_arm.round_race import RoundRace
from bandit_envs.agents.registry import make_agent
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.evaluation.journal import migrations
from bandit_envs.evaluation.journal.history import History
from bandit_envs.evaluation.journal.settings import AUTO, RESERVE, ROUND_RACE, Settings, StudyOptions
from bandit_envs.evaluation.planning.plan import Entrant, entrants_of
from bandit_envs.evaluation.study.races import RuleRace, race_after
from bandit_envs.game.guarantee import TABLE
from bandit_envs.game.problem import with_named_items
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.top_k import TopK

_NOISE = ("bounds", "sigma", "clip", "by")
_RELAY_RACE, _CHEAPEST_RACE = "relay-race", "cheapest-race"


def settled(
    given: dict[str, Any], arms: tuple[str, ...], n_items: int | None, history: History
) -> tuple[Settings, Entrant | None]:
    """Return the settings of a study with these options, and its agent. A study in rounds has none."""
    last = history.revisions[-1] if history.revisions else None
    if last and "bounds" not in given and "sigma" not in given and given.get("by", last.by) == last.by:
        given = given | {name: given.get(name) or getattr(last, name) for name in _NOISE}
    if last:
        given = {"prices": last.prices_by_name, "max_spend": last.max_spend} | given
    chosen = entrants_of([given["agent"]])[0] if given.get("agent") else None
    options = StudyOptions.pick({"seed": _default_seed(history), **given, "agent": _name_of(chosen)})
    has_past = "past" in given or bool(last and last.past)
    settings, entrant = _with_its_agent(Settings.of(options, arms, n_items), chosen, history, has_past)
    return (settings.with_budget_after(last, options.budget) if last else settings), entrant


def entrant_named_by(settings: Settings) -> Entrant | None:
    """Return the agent that a log's settings name, unless making it would run somebody's code."""
    spec = AUTO if settings.added else settings.agent  # After an addition, the study's own race plays.
    if spec == AUTO and settings.asked.name not in Auto.questions:
        return Entrant(AUTO, RuleRace(), AUTO)
    if spec == AUTO and _has_an_allowance(settings):  # Such a log began before `auto` could pick anything else.
        return Entrant(AUTO, make_agent("swap-race"), AUTO)
    return entrants_of([spec])[0] if settings.added or settings.names_a_built_in else None


def _default_seed(history: History) -> int:
    if history.revisions:
        return history.revisions[-1].seed
    return migrations.SEED_OF_VERSION_1 if history.has_begun else fresh_seed()


def fresh_seed() -> int:
    """A fixed seed would give every study the order of items that an earlier one has already shown its user."""
    return secrets.randbits(32)


def _name_of(chosen: Entrant | None) -> str:
    if chosen is None:
        return AUTO
    return ROUND_RACE if type(chosen.agent) is RoundRace else chosen.spec or f"<{chosen.label}>"


def _with_its_agent(
    settings: Settings, chosen: Entrant | None, history: History, has_past: bool
) -> tuple[Settings, Entrant | None]:
    """Settle what `auto` stands for, and refuse an agent that cannot play. A study by wins has no agent."""
    if settings.counts_wins:
        if settings.budget < len(settings.arms):
            raise ValueError(f"a budget of {settings.budget:,} is too small to try each arm once")
        return settings, None
    is_named = settings.question or settings.slack is not None
    has_own_default = _suits_rounds(settings, history) or is_named or _has_an_allowance(settings)
    if chosen is None or (chosen.spec == AUTO and (has_own_default or _suits_relay(settings, history))):
        chosen = entrant_named_by(replace(settings, agent=_default_agent(settings, history, has_past)))
        assert chosen is not None
    elif isinstance(chosen.agent, BuiltIn):  # Otherwise two studies with one agent would share its evidence.
        chosen.agent = copy.copy(chosen.agent)
    settings = replace(settings, agent=_name_of(chosen))
    if settings.runs_in_rounds:
        chosen.declare(settings.problem())
        return settings, None
    return replace(settings, reserve=0.0 if settings.bounds is None else RESERVE), chosen


def check_playable(settings: Settings) -> None:
    """Refuse an added arm that the study could not go on with, before anything changes."""
    problem, race = (
        (settings.problem(), RoundRace()) if settings.runs_in_rounds else race_after(settings.problem(), settings.added)
    )
    race.reset(problem, np.random.default_rng(0))


def _suits_rounds(settings: Settings, history: History) -> bool:
    is_top_one = _is_top_one(settings) and (settings.epsilon == 0 or bool(history.rounds))
    is_best_arm = is_top_one or (settings.asked.name == BestArm.name and settings.n_items is None)
    return is_best_arm and settings.bounds is not None and (bool(history.rounds) or not history.has_begun)


def _suits_relay(settings: Settings, history: History) -> bool:
    """A log names this race, since `auto` in a log stands for one that keeps the common order of the items."""
    if settings.target != TABLE:
        return False
    if history.has_begun:
        return bool(history.revisions) and history.revisions[-1].agent == _RELAY_RACE
    return suits_relay(with_named_items(settings.problem()))


def _is_top_one(settings: Settings) -> bool:
    return settings.asked.name == TopK.name and settings.k == 1 and settings.n_items is None


def _has_an_allowance(settings: Settings) -> bool:
    """Say whether it asks for the top k of independent arms, with an aggregate regret that can be shared out."""
    is_top_k = settings.asked.name == TopK.name and settings.n_items is None
    return is_top_k and settings.epsilon > 0 and settings.sigma != UNKNOWN


def _default_agent(settings: Settings, history: History, has_past: bool) -> str:
    """A log keeps the agent that began it, since another would be another test on the same rewards."""
    if settings.asked.takes("slack"):
        return _CHEAPEST_RACE
    if _suits_rounds(settings, history):
        return ROUND_RACE
    if _suits_relay(settings, history):
        return _RELAY_RACE
    if history.has_begun and history.revisions and not history.rounds:
        last = history.revisions[-1]
        is_same_problem = all(
            getattr(last, key) == getattr(settings, key) for key in ("asked", "k", "threshold", "bounds", "sigma")
        )
        could_never_end = last.agent in ("swap-race", "frozen-race") and last.epsilon > settings.epsilon == 0
        if is_same_problem and last.names_a_built_in and not could_never_end and last.agent != _RELAY_RACE:
            return last.agent
    if _is_top_one(settings) and settings.epsilon == 0:
        return for_best_arm(settings.problem())
    if settings.asked.name != TopK.name or settings.n_items is not None:
        return AUTO
    if not _has_an_allowance(settings):
        return "pair-race"
    # Bounded rewards may well be 0s and 1s. If they turn out to vary little, `frozen-race` hands over by itself.
    return "frozen-race" if has_past or (not history.has_begun and suits_freezing(settings.problem())) else "swap-race"
