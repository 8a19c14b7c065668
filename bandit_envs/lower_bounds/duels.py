"""This lower bound is for the winner of duels without ties, or for a cycle. docs/proofs.md derives it."""

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.game.pairs import as_matrix, deficits, of_pairs
from bandit_envs.lower_bounds.bound import Bound, BoundSetting, binary_divergence

_SEVERAL_ANSWERS = "several arms are right answers, and it allows a method to spread its answers over them"


def bound_for_duels(setting: BoundSetting, means: Floats) -> Bound:
    bounds = [_bound_of_one(setting, row) for row in means]
    return Bound(np.concatenate([each.pulls for each in bounds]), max(each.looseness for each in bounds))


def _bound_of_one(setting: BoundSetting, means: Floats) -> Bound:
    problem = setting.problem
    limit = 0.5 - problem.epsilon
    chances = as_matrix(means, 1 - means, np.nan)
    costs = np.nan_to_num(setting.pulls_to_pass(chances, limit), posinf=np.inf)
    answers = np.flatnonzero(deficits(means) <= problem.epsilon + setting.rounding)
    duels = np.zeros(chances.shape)
    if len(answers):  # The answer must be shown to hold its own against each rival.
        cheapest = answers[costs[answers].sum(axis=1).argmin()]
        chance = (1 - problem.delta) / len(answers)  # Some right answer is given at least this often.
        if chance > problem.delta:
            duels[cheapest] = costs[cheapest] * binary_divergence(chance, problem.delta) / setting.evidence
    else:  # Each arm must be shown to be beaten, and its hardest rival shows that soonest.
        arms, hardest = np.arange(len(chances)), np.nanargmin(chances, axis=1)
        duels[arms, hardest] = costs[arms, hardest]
    return Bound(of_pairs(duels + duels.T)[None], _SEVERAL_ANSWERS if len(answers) > 1 else "")
