"""The game in Gymnasium's terms: its spaces, and what each discrete action does."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import Tally
from bandit_envs.jit import hot_kernel, kernel
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review

PULLED, REPEATED, PICKED, ANSWERED, EXHAUSTED = range(5)
WAIT = -1  # in a batch, the action of an episode that makes no move, and its event
BUDGET_USED, N_PICKS = range(2)  # the entries of an episode's `counters`
_HUGE = 1e30  # infinite bounds upset Gymnasium's checker


class ActionRules(NamedTuple):
    budget: int
    is_submitted: bool  # as the question's encoding says
    n_items: int
    can_run_out: bool  # whether an arm's mean is still unknown after the last item


@hot_kernel
def advance(
    action: int, times: int, n_arms: int, budget: int, is_submitted: bool, counters: Ints, chosen: Floats, picks: Ints
) -> tuple[int, int]:
    """Apply an action's rules. Returns what happened and the units of budget spent; the caller draws any pulls."""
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
    """`advance`, where an arm can be finished. To pull one is a wasted move on a table, and ends a population."""
    if action < len(counts):
        times = min(times, rules.n_items - counts[action])
        if times == 0 and rules.can_run_out:
            return EXHAUSTED, 0
    return advance(action, times, len(counts), rules.budget, rules.is_submitted, counters, chosen, picks)


def rules_of(problem: Problem) -> ActionRules:
    """Independent arms have items without end."""
    return ActionRules(
        budget=problem.budget,
        is_submitted=QUESTIONS[problem.question].encoding.is_submitted,
        n_items=problem.design.most_pulls,
        can_run_out=problem.design.can_run_out,
    )


def useful_actions(problem: Problem, counts: Ints, counters: Ints, chosen: Floats) -> Bools:
    """Pulls of unfinished arms while there is budget, and the choices not yet made."""
    may_pull = (counters[..., BUDGET_USED, None] < problem.budget) & ~problem.design.is_finished(counts)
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
    """Fresh arrays, since learners keep them."""
    seen = {"counts": tally.counts.astype(np.float64), "means": tally.means.copy(), "variances": tally.variances.copy()}
    if QUESTIONS[problem.question].encoding.several_picks:
        seen["chosen"] = chosen[..., : problem.n_arms].copy()
    return seen


class EpisodeView(NamedTuple):
    """With a row for each episode."""

    seen: StatArrays
    tie_breaks: Floats  # the same in every wrapper, and random, so that an arm's place in a list gives nothing away
    review: Review | None  # a shield's latest, if there is one
    chosen: Floats  # the picks so far
