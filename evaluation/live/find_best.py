"""A whole study in one call, for evaluations that are Python functions."""

import asyncio
import os
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from bandit_envs.evaluation.live.called_study import CalledStudy
from bandit_envs.evaluation.live.calls import Calls, Functions
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.workers import Workers
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import check_keywords
from bandit_envs.inputs.keywords import spelled_out_with

_MOST_CONCURRENCY = 1024  # each call in flight has a thread


class _CommonOptions(TypedDict, total=False):
    bounds: tuple[float, float] | None
    sigma: float | str | None
    delta: float
    epsilon: float
    budget: int | None
    agent: Any
    clip: bool
    seed: int | None
    log: str | os.PathLike[str] | None
    concurrency: int
    retries: int


class _AllOptions(_CommonOptions, total=False):
    by: str | None
    k: int | None
    minimize: bool
    items: Any
    target: str | None
    threshold: float | None


def find_best(
    arms: Functions,
    *,
    bounds: tuple[float, float] | None = None,
    clip: bool = False,
    by: str | None = None,
    sigma: float | str | None = None,
    delta: float = 0.05,
    epsilon: float = 0.0,
    budget: int | None = None,
    k: int | None = None,
    minimize: bool = False,
    agent: Any = None,
    seed: int | None = None,
    log: str | os.PathLike[str] | None = None,
    items: Any = None,
    target: str | None = None,
    concurrency: int = 1,
    retries: int = 0,
) -> Decision:
    """Call the arms' functions for rewards, until the best is known or the budget is spent.

    A call that still fails after its retries stops the run with its own error, once the calls in flight have ended.
    Ctrl-C does the same. With `log`, the same call then resumes, also after a crash, and pays for no logged reward
    twice. For rewards that come in batches or late, use `Study`.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`. With `items`, it is called
            with an item.
        bounds: The lowest and highest possible reward. Give this or `sigma`, unless the log holds them.
        sigma: The sub-Gaussian scale of the noise, or "unknown", which makes the guarantee approximate.
        delta: The chance of a wrong answer that is allowed.
        epsilon: How far from the best an answer may be and still be right.
        budget: The most rewards to pay for. Default: 10,000 an arm, and at least a million; with items, all cells.
        k: Asks for the top k arms, as a list, in place of the best one.
        minimize: Whether lower is better, as for costs and losses.
        agent: What chooses the arms and stops: a spec, an agent or its class. Default: `auto`; with `k` and no items,
            `swap-race`, or `pair-race` at an epsilon of 0 or under unknown noise. An object of your own class serves
            one study at a time.
        seed: Seeds the agent, the tie-breaks and the items' order.
        log: A CSV file that keeps every request and reward. If it exists, the study goes on from it.
        items: What all arms are scored on, such as a benchmark's questions: any sequence, or a DataFrame, whose rows
            are the items. All arms take them in one random order, and none takes an item twice. It needs `bounds`.
        target: With items, what the answer is about: "table" (the default), the mean over these items, or
            "population", the mean over all that they were drawn from.
        concurrency: The most calls in flight at once, up to 1,024. Above 1, plain functions run in threads.
        retries: How often a call that raises is made again: after about a quarter of a second, and then twice as long
            each time, up to a minute. After any retry, the guarantee holds only if failures have nothing to do with
            the reward.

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
    workers = _workers_for(
        arms,
        None,
        bounds=bounds,
        clip=clip,
        by=by,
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
        concurrency=concurrency,
        retries=retries,
    )
    return workers.run()


_with_its_defaults = spelled_out_with({**(find_best.__kwdefaults__ or {}), "threshold": None})


@_with_its_defaults
async def find_best_async(arms: Functions, **options: Unpack[_AllOptions]) -> Decision:
    """As `find_best`, with `async` functions running in the caller's own event loop, which it never blocks.

    If it is cancelled, so are the `async` calls in flight. Every call that has finished is in the log.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`.
        **options: Those of `find_best`, and the `threshold` of `find_above`.

    Returns:
        The decision.

    Example:
        >>> import asyncio
        >>> from bandit_envs.evaluation import find_best_async
        >>> async def small(number):
        ...     return number % 2 == 0
        >>> async def large(number):
        ...     return number % 10 > 0
        >>> search = find_best_async({"small": small, "large": large}, items=range(1000), bounds=(0, 1), concurrency=8)
        >>> asyncio.run(search).answer
        'large'
    """
    workers = await asyncio.to_thread(_workers_for, arms, asyncio.get_running_loop(), **options)
    run = asyncio.ensure_future(asyncio.to_thread(_run_for_a_future, workers))
    try:
        return await asyncio.shield(run)
    except asyncio.CancelledError:
        workers.cancel()
        with suppress(Exception):  # that of a cancelled call
            await run
        raise


@_with_its_defaults
def find_above(arms: Functions, *, threshold: float, **options: Unpack[_CommonOptions]) -> Decision:
    """Call the arms' functions for rewards, until it is known which means are above a threshold.

    The answer is a list of names, and may be empty. An arm within `epsilon` of the threshold may be on either side.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`.
        threshold: The bar.
        **options: Those of `find_best`, but for `k`, `minimize`, `items` and `target`.

    Returns:
        The decision. Without an answer, its `settled` still has the arms whose side is known.

    Example:
        >>> import numpy as np
        >>> from bandit_envs.evaluation import find_above
        >>> rng = np.random.default_rng(0)
        >>> workers = {"careful": lambda: rng.random() < 0.95, "hasty": lambda: rng.random() < 0.5}
        >>> find_above(workers, threshold=0.8, bounds=(0, 1), epsilon=0.02).answer
        ['careful']
    """
    return _workers_for(arms, None, threshold=checks.number("threshold", threshold), **options).run()


def _run_for_a_future(workers: Workers) -> Decision:
    try:
        return workers.run()
    except StopIteration as error:  # a future cannot hold it, and would never end
        raise RuntimeError("an arm's function raised StopIteration") from error


def _workers_for(
    arms: Functions,
    loop: asyncio.AbstractEventLoop | None,
    /,
    *,
    concurrency: int = 1,
    retries: int = 0,
    **options: Any,
) -> Workers:
    """All is checked before the log is opened."""
    check_keywords(options, _AllOptions.__annotations__)
    concurrency = checks.integer("concurrency", concurrency, 1, _MOST_CONCURRENCY)
    calls = Calls(arms, take_items=options.get("items") is not None, retries=retries, loop=loop)
    return Workers(
        CalledStudy(arms, retries=calls.retries, **options), calls, concurrency, has_log=options.get("log") is not None
    )
