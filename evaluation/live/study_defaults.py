"""What a study takes where its user says nothing: first what its log has, and then what is safest."""

import copy
import secrets
from dataclasses import replace
from typing import Any

import numpy as np

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.agents.best_arm.round_race import RoundRace
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.evaluation.live.additions import race_after
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.settings import MEAN, RESERVE, ROUND_RACE, WINS, Settings
from bandit_envs.evaluation.planning.plan import Entrant, entrants_of

_AUTO = "auto"


def noise_or_the_logs(history: History, *, bounds: Any, sigma: Any, clip: Any, by: Any) -> dict[str, Any]:
    if history.revisions and bounds is None and sigma is None and by in (None, history.revisions[-1].by):
        last = history.revisions[-1]
        return {"bounds": last.bounds, "sigma": last.sigma, "clip": clip or last.clip, "by": last.by}
    return {"bounds": bounds, "sigma": sigma, "clip": clip, "by": MEAN if by is None else by}


def default_seed(history: History) -> int:
    if history.revisions:
        return history.revisions[-1].seed
    return 0 if history.has_begun else fresh_seed()  # A log of version 1 has no settings, and its default seed was 0.


def fresh_seed() -> int:
    """A fixed seed would give every study the order of items that an earlier one has already shown its user."""
    return secrets.randbits(32)


def name_of(chosen: Entrant | None) -> str:
    if chosen is None:
        return _AUTO
    return ROUND_RACE if type(chosen.agent) is RoundRace else chosen.spec or f"<{chosen.label}>"


def with_its_agent(settings: Settings, chosen: Entrant | None, history: History) -> tuple[Settings, Entrant | None]:
    """Settle what `auto` stands for, and refuse an agent that cannot play. A study by wins has no agent."""
    if settings.by == WINS:
        if settings.budget < len(settings.arms):
            raise ValueError(f"a budget of {settings.budget:,} is too small to try each arm once")
        return settings, None
    if chosen is None or (chosen.spec == _AUTO and _suits_rounds(settings, history)):
        (chosen,) = entrants_of([_default_agent(settings, history)])
    elif isinstance(chosen.agent, BuiltIn):  # Otherwise two studies with one agent would share its evidence.
        chosen.agent = copy.copy(chosen.agent)
    settings = replace(settings, agent=name_of(chosen))
    if settings.runs_in_rounds:
        chosen.declare(settings.problem())
        if not settings.names_one_arm:
            raise ValueError(f"{ROUND_RACE} names one best arm, and takes no k; leave out one of the two")
        return settings, None
    return replace(settings, reserve=0.0 if settings.bounds is None else RESERVE), chosen


def check_playable(settings: Settings) -> None:
    """Refuse an added arm that the study could not go on with, before anything changes."""
    problem, race = (
        (settings.problem(), RoundRace()) if settings.runs_in_rounds else race_after(settings.problem(), settings.added)
    )
    race.reset(problem, np.random.default_rng(0))


def _suits_rounds(settings: Settings, history: History) -> bool:
    is_best_of_bounded_arms = settings.bounds is not None and settings.names_one_arm and settings.n_items is None
    return is_best_of_bounded_arms and (bool(history.rounds) or not history.has_begun)


def _default_agent(settings: Settings, history: History) -> str:
    """A log keeps the agent that began it, since another would be another test on the same rewards."""
    if _suits_rounds(settings, history):
        return ROUND_RACE
    if history.has_begun and history.revisions and not history.rounds:
        last = history.revisions[-1]
        is_same_problem = all(
            getattr(last, key) == getattr(settings, key) for key in ("k", "threshold", "bounds", "sigma")
        )
        could_never_end = last.agent == "swap-race" and last.epsilon > settings.epsilon == 0
        if is_same_problem and last.names_a_built_in and not could_never_end:
            return last.agent
    if settings.k is None or settings.n_items is not None:
        return _AUTO
    return "swap-race" if settings.epsilon and settings.sigma != UNKNOWN else "pair-race"
