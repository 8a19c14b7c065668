"""The game in Gymnasium's terms: its spaces, and what each discrete action does."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.tally import Tally
from bandit_envs.jit import kernel

PULLED, REPEATED, PICKED, ANSWERED, EXHAUSTED = range(5)
SPENT, N_PICKS = range(2)  # the entries of an episode's `counters`
_HUGE = 1e30  # infinite bounds upset Gymnasium's checker


@kernel
def advance(
    action: int, times: int, n_arms: int, budget: int, counters: Ints, chosen: Floats, picks: Ints
) -> tuple[int, int]:
    """Apply an action's rules. Returns what happened and the units of budget spent; the caller draws any pulls."""
    choice = action - n_arms
    if choice >= 0 and not chosen[choice]:
        chosen[choice] = 1.0
        picks[counters[N_PICKS]] = choice
        counters[N_PICKS] += 1
        return ANSWERED if counters[N_PICKS] == len(picks) else PICKED, 0
    units = min(times if choice < 0 else 1, budget - counters[SPENT])
    if units == 0:
        return EXHAUSTED, 0
    counters[SPENT] += units
    return PULLED if choice < 0 else REPEATED, units


def useful_actions(scenario: Scenario, counters: Ints, chosen: Floats) -> Bools:
    """Pulls while there is budget, and the choices not yet made."""
    may_pull = counters[..., SPENT, None] < scenario.problem.budget
    return np.concatenate([may_pull.repeat(scenario.problem.n_arms, axis=-1), chosen == 0], axis=-1)


def action_space(scenario: Scenario) -> spaces.Discrete:
    return spaces.Discrete(scenario.problem.n_arms + scenario.question.encoding.n_choices(scenario.problem))


def observation_space(scenario: Scenario) -> spaces.Space[Any]:
    ranges = {"counts": (0, scenario.problem.budget), "means": (-_HUGE, _HUGE), "variances": (0, _HUGE)}
    if scenario.question.encoding.several_picks:
        ranges["chosen"] = (0, 1)
    shape = (scenario.problem.n_arms,)
    return spaces.Dict({key: spaces.Box(low, high, shape, np.float64) for key, (low, high) in ranges.items()})


def observe(scenario: Scenario, tally: Tally, chosen: Floats) -> dict[str, Floats]:
    """Fresh arrays, since learners keep them."""
    seen = {"counts": tally.counts.astype(np.float64), "means": tally.means.copy(), "variances": tally.variances.copy()}
    if scenario.question.encoding.several_picks:
        seen["chosen"] = chosen.copy()
    return seen
