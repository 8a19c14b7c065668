"""The numbers of pulls at which a run looks at its episodes."""

from collections.abc import Iterable
from typing import Any

from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks

MOST_CHECKPOINTS = 1000
MOST_KEPT = 2 * 10**7  # arms times checkpoints, which an episode keeps


def checked_checkpoints(given: Any, problems: list[Problem]) -> list[int]:
    """In rising order. Among several problems, a checkpoint need only be within the largest budget."""
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    listed = checks.at_most("checkpoints", given, MOST_CHECKPOINTS) if is_list else [given]
    checkpoints = sorted({checks.integer("each checkpoint", each, 0) for each in listed})
    budget = max(problem.budget for problem in problems)
    if checkpoints and checkpoints[-1] > budget:
        raise ValueError(f"the checkpoint {checkpoints[-1]:,} is beyond the budget of {budget:,} pulls")
    n_arms = max(problem.n_arms for problem in problems)
    checks.integer(f"the number of checkpoints, for {n_arms:,} arms,", len(checkpoints), 0, MOST_KEPT // n_arms)
    return checkpoints
