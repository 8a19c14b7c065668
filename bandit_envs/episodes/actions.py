"""This module puts the game in Gymnasium's terms: it defines the spaces, and what each discrete action does."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.money import affordable_pulls
from bandit_envs.game.problem import Problem, mean_price, spent_on
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import Tally
from bandit_envs.jit import hot_kernel, kernel
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review

PULLED, REPEATED, PICKED, ANSWERED, EXHAUSTED = range(5)
WAIT = -1  # In a batch, this is both the action and the event of an episode that makes no move.
# These index an episode's `counters`. A wasted move uses budget too, though it pulls nothing.
BUDGET_USED, N_PICKS = range(2)
_HUGE = 1e30  # Infinite bounds upset Gymnasium's checker.


class ActionRules(NamedTuple):
    budget: int
    is_submitted: bool  # This is `Encoding.is_submitted`.
    n_items: int
    can_run_out: bool  # This says whether an arm's mean is still unknown after the last item.


def action_prices(problem: Problem) -> Floats | None:
    """Return each arm's price and then that of a wasted move, which is their mean. Without prices, return None."""
    return None if problem.prices is None else np.append(problem.prices, mean_price(problem))


def charged_so_far(problem: Problem, counts: Ints, counters: Ints) -> Any:
    """Return the sum of the prices of an episode's moves so far. Its rewards have paid `cost` times this."""
    used = counters[BUDGET_USED]
    return used if problem.prices is None else spent_on(problem, counts) + mean_price(problem) * (used - counts.sum())


@hot_kernel
def advance(
    action: int, times: int, n_arms: int, budget: int, is_submitted: bool, counters: Ints, chosen: Floats, picks: Ints
) -> tuple[int, int]:
    """Apply an action's rules, and return its event and the units of budget that it used.

    The caller draws any pulls.
    """
    choice = action - n_arms
    if choice >= 0 and not chosen[choice]:
        chosen[choice] = 1.0
        if is_submitted:
            return _submit(chosen, picks) if choice == n_arms else PICKED, 0
        picks[counters[N_PICKS]] = choice
        counters[N_PICKS] += 1
        return ANSWERED if counters[N_PICKS] == len(picks) else PICKED, 0
    is_pull = choice < 0 and times > 0
    units = min(times if is_pull else 1, budget - counters[BUDGET_USED])
    if units == 0:
        return EXHAUSTED, 0
    counters[BUDGET_USED] += units
    return PULLED if is_pull else REPEATED, units


@kernel
def _submit(chosen: Floats, picks: Ints) -> int:
    for arm in range(len(picks)):
        picks[arm] = chosen[arm]
    return ANSWERED


@hot_kernel
def advance_on_items(
    action: int, times: int, counts: Ints, rules: ActionRules, counters: Ints, chosen: Floats, picks: Ints
) -> tuple[int, int]:
    """Do as `advance`, where an arm can be finished.

    To pull one wastes a move on a table, and ends the episode on a population.
    """
    if action < len(counts):
        times = min(times, rules.n_items - counts[action])
        if times == 0 and rules.can_run_out:
            return EXHAUSTED, 0
    return advance(action, times, len(counts), rules.budget, rules.is_submitted, counters, chosen, picks)


def rules_of(problem: Problem) -> ActionRules:
    """Return the facts of a problem that decide what an action does, in the form that kernels take."""
    return ActionRules(
        budget=problem.budget,
        is_submitted=QUESTIONS[problem.question].encoding.is_submitted,
        n_items=problem.design.most_pulls,
        can_run_out=problem.design.can_run_out,
    )


def useful_actions(problem: Problem, counts: Ints, counters: Ints, chosen: Floats) -> Bools:
    """Return pulls of unfinished arms while there is budget, and the choices not yet made."""
    may_pull = (counters[..., BUDGET_USED, None] < problem.budget).repeat(problem.n_arms, axis=-1)
    if (design := problem.design).limits_pulls:
        may_pull &= counts != design.most_pulls
    if problem.max_spend is not None:
        may_pull &= affordable_pulls(problem, counts) > 0
    return np.concatenate([may_pull, chosen == 0], axis=-1)


def n_choices(problem: Problem) -> int:
    return QUESTIONS[problem.question].encoding.n_choices(problem)


def action_space(problem: Problem) -> spaces.Discrete:
    return spaces.Discrete(problem.n_arms + n_choices(problem))


def observation_space(problem: Problem) -> spaces.Space[Any]:
    ranges = {"counts": (0, problem.budget), "means": (-_HUGE, _HUGE), "variances": (0, _HUGE)}
    if QUESTIONS[problem.question].encoding.several_picks:
        ranges["chosen"] = (0, 1)
    shape = (problem.n_arms,)
    return spaces.Dict({key: spaces.Box(low, high, shape, np.float64) for key, (low, high) in ranges.items()})


def observe(problem: Problem, tally: Tally, chosen: Floats) -> dict[str, Floats]:
    """Return an observation. Its arrays are copies, since learners keep them."""
    seen = {"counts": tally.counts.astype(np.float64), "means": tally.means.copy(), "variances": tally.variances.copy()}
    if QUESTIONS[problem.question].encoding.several_picks:
        seen["chosen"] = chosen[..., : problem.n_arms].copy()
    return seen


class EpisodeView(NamedTuple):
    """Wrappers may read this of the episodes under way, with a row for each. None of it is hidden from an agent."""

    seen: StatArrays
    # These are the same in every wrapper, and random, so that an arm's place in a list gives nothing away.
    tie_breaks: Floats
    review: Review | None  # This is a shield's latest, if there is one.
    chosen: Floats  # These mark the picks so far.
    rows: Ints | slice = slice(None)  # These are the episodes' places among all of the env's.
