"""A whole study in one call, for evaluations that are Python functions."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.study import Study

_SECONDS_BETWEEN_LOOKS = 0.5  # finding the leader takes a pass over all arms


def find_best(
    arms: Mapping[str, Callable[[], float]],
    *,
    bounds: tuple[float, float] | None = None,
    sigma: float | None = None,
    delta: float = 0.05,
    epsilon: float = 0.0,
    budget: int | None = None,
    k: int | None = None,
    minimize: bool = False,
    agent: Any = None,
    seed: int = 0,
    log: str | os.PathLike[str] | None = None,
) -> Decision:
    """Call each arm's function for one reward at a time, until the best is known or the budget is spent.

    With `log`, the same call resumes after a crash and pays for no reward twice. For rewards that come in batches or
    late, use `Study`.

    Args:
        arms: From each arm's name to a function that returns one reward.
        bounds: The lowest and highest possible reward. Give this or `sigma`, unless the log holds them.
        sigma: The sub-Gaussian scale of the noise.
        delta: The chance of a wrong answer that is allowed.
        epsilon: How far from the best an answer may be and still be right.
        budget: The most rewards to pay for. Default: 10,000 an arm, and at least a million.
        k: Asks for the top k arms, as a list, in place of the best one.
        minimize: Whether lower is better, as for costs and losses.
        agent: What chooses the arms and stops: a spec, an agent or its class. Default: `auto`, or `pair-race` with `k`.
        seed: Seeds the agent and the tie-breaks.
        log: A CSV file that keeps every request and reward. If it exists, the study goes on from it.

    Returns:
        The decision. If the budget ran out first, its outcome is "undecided" and its answer is None.

    Raises:
        ValueError: If an argument or a reward is not valid, or the log is another study's.

    Example:
        >>> import numpy as np
        >>> from bandit_envs.evaluation import find_best
        >>> rng = np.random.default_rng(0)
        >>> prompts = {"terse": lambda: rng.random() < 0.9, "polite": lambda: rng.random() < 0.4}
        >>> find_best(prompts, bounds=(0, 1)).answer
        'terse'
    """
    if not isinstance(arms, Mapping) or not all(map(callable, arms.values())):
        raise ValueError("the arms must be a dict from each name to a function that returns one reward")
    study = Study(
        arms,
        bounds=bounds,
        sigma=sigma,
        delta=delta,
        epsilon=epsilon,
        budget=budget,
        k=k,
        minimize=minimize,
        agent=agent,
        seed=seed,
        log=log,
    )
    with closing(study), progress_bar(study.budget, study.result.samples) as advance:
        next_look = 0.0
        while request := study.ask():
            study.tell(request, arms[request.arm]())
            if time.monotonic() >= next_look:
                text = f"leader: {study.leader}"
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            advance(1, text)
        return study.result
