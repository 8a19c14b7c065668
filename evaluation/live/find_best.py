"""A whole study in one call, for evaluations that are Python functions."""

import asyncio
import atexit
import contextvars
import os
from concurrent.futures import Future, wait
from typing import Any, TypedDict, Unpack

from bandit_envs.evaluation.live.called_study import CalledStudy
from bandit_envs.evaluation.live.calls import Calls, Functions, check_functions
from bandit_envs.evaluation.live.daemon_pool import DaemonPool
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.interruption import Interruption
from bandit_envs.evaluation.live.run import Run
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import check_keywords
from bandit_envs.inputs.keywords import spelled_out_with

_MOST_CONCURRENCY = 1024  # each call in flight has a thread
_SECONDS_TO_SAVE_AT_EXIT = 30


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
    timeout: float | None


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
    timeout: float | None = None,
) -> Decision:
    """Call the arms' functions for rewards, until the best is known or the budget is spent.

    A call that still fails after its retries is lost, which counts against the claim. It stops the run with its own
    error once the calls in flight have ended, unless the answer does not need it. Ctrl-C waits for those calls too.
    With `log`, the same call then resumes, also after a crash, and pays for no logged reward twice. Without one, the
    rewards go to a new log, which the error names. For rewards that come in batches or late, use `Study`.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`. With `items`, it is called
            with an item.
        bounds: The lowest and highest possible reward. Give this, `sigma` or `by="wins"`, unless the log holds them.
        clip: Whether a reward outside the bounds counts as the nearest bound, in place of being refused. The answer is
            then about the clipped rewards. This suits revenue and total time.
        by: "wins" asks which arm is ahead of each other in most rounds, and needs no bounds. This suits timings. The
            default is "mean", or the log's.
        sigma: The sub-Gaussian scale of the noise, or "unknown", which makes the guarantee approximate.
        delta: The chance of a wrong answer that is allowed.
        epsilon: How far from the best an answer may be and still be right.
        budget: The most requests to pay for. Default: the log's; else 10,000 an arm and, with an epsilon, at least a
            million; with items, all cells.
        k: Asks for the top k arms, as a list, in place of the best one.
        minimize: Whether lower is better, as for costs and losses.
        agent: What chooses the arms and stops: a spec, an agent or its class. Default: the log's; else `round-race`
            for the best arm with bounds, and otherwise `auto`'s proved choice. An object of your own class serves one
            study at a time.
        seed: Seeds the order of the requests and of the items, and the tie-breaks. Default: the log's, or a fresh one.
        log: A CSV file that keeps every request and reward. If it exists, the study goes on from it.
        items: What all arms are scored on, such as a benchmark's questions: any sequence, or a DataFrame, whose rows
            are the items. All arms take them in one random order, and none takes an item twice. It needs `bounds`.
        target: With items, what the answer is about: "table" (the default), the mean over these items, or
            "population", the mean over all that they were drawn from.
        concurrency: The most calls in flight at once, up to 1,024. Above 1, plain functions run in threads.
        retries: How often a call that raises is made again: after about a quarter of a second, and then twice as long
            each time, up to a minute. The answer is then about the functions with that many retries.
        timeout: The seconds after which a call has failed, as if it had raised a TimeoutError. An `async` call is
            cancelled then, and a plain one is left behind in its thread. With it, no call runs in the caller's thread.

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
    return _find(
        arms,
        None,
        Interruption(),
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
        timeout=timeout,
    )


_with_its_defaults = spelled_out_with({**(find_best.__kwdefaults__ or {}), "threshold": None})


@_with_its_defaults
async def find_best_async(arms: Functions, **options: Unpack[_AllOptions]) -> Decision:
    """As `find_best`, with `async` functions running in the caller's own event loop, which it never blocks.

    Plain functions run in threads. If it is cancelled, so are the `async` calls in flight, and plain ones get a short
    time to end. Every call that has finished is in the log.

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
    interruption = Interruption()
    run = asyncio.wrap_future(_find_in_a_thread(arms, asyncio.get_running_loop(), interruption, options))
    run.add_done_callback(asyncio.Future.exception)  # After a cancellation, its error is no news.
    try:
        await asyncio.wait([run])
    except asyncio.CancelledError as cancellation:
        interruption.cancel(cancellation)
        await asyncio.wait([run])
        raise
    finally:  # After a second cancellation, nobody waits for the run.
        interruption.cancel(asyncio.CancelledError(), is_urgent=True)
    return run.result()


@_with_its_defaults
def find_above(arms: Functions, *, threshold: float, **options: Unpack[_CommonOptions]) -> Decision:
    """Call the arms' functions for rewards, until it is known which means are above a threshold.

    The answer is a list of names, and may be empty. An arm within `epsilon` of the threshold may be on either side.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`.
        threshold: The bar.
        **options: Those of `find_best`, but for `by`, `k`, `minimize`, `items` and `target`.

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
    return _find(arms, None, Interruption(), threshold=checks.number("threshold", threshold), **options)


def _find_in_a_thread(
    arms: Functions, loop: asyncio.AbstractEventLoop, interruption: Interruption, options: _AllOptions
) -> Future[Decision]:
    """The thread is the study's own, since the calls may need all of the loop's, even to look up a host."""

    def find() -> Decision:
        try:
            return _find(arms, loop, interruption, **options)
        except StopIteration as error:  # A loop's future cannot hold it, and would never end.
            raise RuntimeError("an arm's function raised StopIteration") from error

    def save_before_exit() -> None:
        interruption.cancel(asyncio.CancelledError(), is_urgent=True)
        wait([run], _SECONDS_TO_SAVE_AT_EXIT)

    with DaemonPool() as thread:
        run = thread.submit(contextvars.copy_context().run, find)
    atexit.register(save_before_exit)
    run.add_done_callback(lambda _: atexit.unregister(save_before_exit))
    return run


def _find(
    arms: Functions,
    loop: asyncio.AbstractEventLoop | None,
    interruption: Interruption,
    /,
    *,
    concurrency: int = 1,
    retries: int = 0,
    timeout: float | None = None,
    **options: Any,
) -> Decision:
    """All is checked before the log is opened."""
    check_keywords(options, _AllOptions.__annotations__)
    concurrency = checks.integer("concurrency", concurrency, 1, _MOST_CONCURRENCY)
    retries = checks.integer("retries", retries, 0)
    if timeout is not None:
        timeout = checks.number("timeout", timeout, 0, strict=True)
    take_items = options.get("items") is not None
    check_functions(arms, take_items=take_items)
    study = CalledStudy(arms, concurrency=concurrency, retries=retries, **options)
    calls = Calls(arms, study.item if take_items else None, concurrency=concurrency, timeout=timeout, loop=loop)
    return Run(study, calls, interruption, retries=retries, has_log=options.get("log") is not None).finish()
