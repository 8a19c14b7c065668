"""A whole study in one call, for evaluations that are Python functions."""

import inspect
import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.study import Study

_SECONDS_BETWEEN_LOOKS = 0.5  # finding the leader takes a pass over all arms


def find_best(
    arms: Mapping[str, Callable[..., float]],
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
    items: Any = None,
    target: str | None = None,
) -> Decision:
    """Call each arm's function for one reward at a time, until the best is known or the budget is spent.

    With `log`, the same call resumes after a crash and pays for no reward twice. For rewards that come in batches or
    late, use `Study`.

    Args:
        arms: From each arm's name to a function that returns one reward. With `items`, it is called with an item.
        bounds: The lowest and highest possible reward. Give this or `sigma`, unless the log holds them.
        sigma: The sub-Gaussian scale of the noise.
        delta: The chance of a wrong answer that is allowed.
        epsilon: How far from the best an answer may be and still be right.
        budget: The most rewards to pay for. Default: 10,000 an arm, and at least a million; with items, all cells.
        k: Asks for the top k arms, as a list, in place of the best one.
        minimize: Whether lower is better, as for costs and losses.
        agent: What chooses the arms and stops: a spec, an agent or its class. Default: `auto`; with `k` and no items,
            `swap-race`, or `pair-race` at an epsilon of 0.
        seed: Seeds the agent, the tie-breaks and the items' order.
        log: A CSV file that keeps every request and reward. If it exists, the study goes on from it.
        items: What all arms are scored on, such as a benchmark's questions: any sequence, or a DataFrame, whose rows
            are the items. All arms take them in one random order, and none takes an item twice. It needs `bounds`.
        target: With items, what the answer is about: "table" (the default), the mean over these items, or
            "population", the mean over all that they were drawn from.

    Returns:
        The decision. If the budget or the items ran out first, its outcome is "undecided" and its answer is None.

    Raises:
        ValueError: If an argument or a reward is not valid, or the log is another study's.

    Example:
        >>> import numpy as np
        >>> from bandit_envs.evaluation import find_best
        >>> rng = np.random.default_rng(0)
        >>> prompts = {"terse": lambda: rng.random() < 0.9, "polite": lambda: rng.random() < 0.4}
        >>> find_best(prompts, bounds=(0, 1)).answer
        'terse'
        >>> solvers = {"small": lambda number: number % 2 == 0, "large": lambda number: number % 10 > 0}
        >>> result = find_best(solvers, items=range(1000), bounds=(0, 1))
        >>> result.answer, result.samples < result.table_cells / 10
        ('large', True)
    """
    if not isinstance(arms, Mapping) or not all(map(callable, arms.values())):
        raise ValueError("the arms must be a dict from each name to a function that returns one reward")
    for name, function in arms.items():
        _check_signature(name, function, takes_item=items is not None)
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
        items=items,
        target=target,
    )
    with closing(study), progress_bar(study.budget, study.result.samples) as advance:
        next_look = 0.0
        while request := study.ask():
            score = arms[request.arm]
            study.tell(request, score() if items is None else score(study.item(request)))
            if time.monotonic() >= next_look:
                text = f"leader: {study.leader}"
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            advance(1, text)
        return study.result


def _check_signature(name: str, function: Callable[..., float], *, takes_item: bool) -> None:
    """Without a call, which might cost money."""
    arguments = [None] if takes_item else []
    try:
        with suppress(ValueError):  # some built-in functions show no signature
            outer = inspect.signature(function, follow_wrapped=False)
            outer.bind(*arguments)
            if not any(each.kind is each.VAR_POSITIONAL for each in outer.parameters.values()):
                return
        with suppress(ValueError):  # a decorator passes the item on, and may add arguments of its own
            inspect.signature(function).bind_partial(*arguments)
    except TypeError as error:
        if takes_item:
            raise ValueError(
                f"with items, each function is called as score(item), and that of {name!r} cannot take an item as its "
                f"one argument ({error})"
            ) from None
        raise ValueError(
            f"the function of {name!r} needs an argument ({error}); to have it called with an item, give items"
        ) from None
