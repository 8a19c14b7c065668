"""A whole study in one call, for evaluations that are Python functions."""

from collections.abc import Callable, Mapping
from typing import Any

from bandit_envs.evaluation.live.study import Decision, Study
from bandit_envs.evaluation.progress import progress_bar


def find_best(arms: Mapping[str, Callable[[], float]], **options: Any) -> Decision:
    """Call each arm's function for one reward at a time, until the best is known or the budget is spent.

    The options are those of `Study`. With `log`, the same call resumes after a crash and pays for no reward twice.
    """
    if not isinstance(arms, Mapping) or not all(map(callable, arms.values())):
        raise ValueError("the arms must be a dict from each name to a function that returns one reward")
    study = Study(arms, **options)
    with progress_bar(study._problem.budget, study._paid) as advance:
        while request := study.ask():
            study.tell(request, arms[request.arm]())
            advance(1, f"leader: {study.leader}")
    return study.result
