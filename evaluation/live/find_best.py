"""A whole study in one call, for evaluations that are Python functions."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.study import Study

_SECONDS_BETWEEN_LOOKS = 0.5  # finding the leader takes a pass over all arms


def find_best(arms: Mapping[str, Callable[[], float]], **options: Any) -> Decision:
    """Call each arm's function for one reward at a time, until the best is known or the budget is spent.

    The options are those of `Study`. With `log`, the same call resumes after a crash and pays for no reward twice.
    """
    if not isinstance(arms, Mapping) or not all(map(callable, arms.values())):
        raise ValueError("the arms must be a dict from each name to a function that returns one reward")
    with closing(Study(arms, **options)) as study, progress_bar(study.budget, study.result.samples) as advance:
        next_look = 0.0
        while request := study.ask():
            study.tell(request, arms[request.arm]())
            if time.monotonic() >= next_look:
                text = f"leader: {study.leader}"
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            advance(1, text)
        return study.result
