"""A whole study in one call, for evaluations that are Python functions."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

from bandit_envs.evaluation.journal.settings import DUELS, FOR_DUELS, StudyOptions, checked_names
from bandit_envs.evaluation.study.calls import CallOptions, Functions, check_functions, check_judge
from bandit_envs.evaluation.study.stopping_early import Interruption, beside_the_loop
from bandit_envs.evaluation.study.study import Study
from bandit_envs.evaluation.verdict.duel_verdict import DuelDecision
from bandit_envs.evaluation.verdict.verdict import Decision
from bandit_envs.inputs import checks
from bandit_envs.inputs.options import check_keywords, declared, options_of, or_default, spelled_out

_NOT_FOR_A_THRESHOLD = ("by", "k", "minimize", "items", "target", "slack", "question")
_NOT_FOR_THE_CHEAPEST = ("by", "k", "threshold", "question")
_NOT_FOR_DUELS = [name for name in declared(StudyOptions) if name not in FOR_DUELS]
Judge = Callable[[str, str], Any]


@spelled_out(StudyOptions, CallOptions, without=["slack"])
def find_best(arms: Functions, **options: Any) -> Decision:
    """Call the arms' functions for rewards, until the best is known or the budget is spent.

    A call that still fails after its retries is lost, which counts against the claim. It stops the run with its own
    error once the calls in flight have ended, unless the answer does not need it. Ctrl-C waits for those calls too.
    With `log`, the same call then resumes, also after a crash, and pays for no logged reward twice. Without one, the
    rewards go to a new log, which the error names. For rewards that come in batches or late, use `Study`.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`. With `items`, it is called
            with an item.

    Returns:
        The decision. If the budget or the items ran out first, its outcome is "undecided" and its answer is None.

    Raises:
        ValueError: If an argument or a reward is not valid, or the log is another study's.

    Example:
        >>> import numpy as np
        >>> from bandit_envs import find_best
        >>> rng = np.random.default_rng(0)
        >>> prompts = {"terse": lambda: rng.random() < 0.9, "polite": lambda: rng.random() < 0.4}
        >>> find_best(prompts, bounds=(0, 1)).answer
        'terse'
        >>> solvers = {"small": lambda number: number % 2 == 0, "large": lambda number: number % 10 > 0}
        >>> result = find_best(solvers, items=range(1000), bounds=(0, 1))
        >>> result.answer, result.samples < result.table_cells / 10
        ('large', True)
    """
    return _find(arms, options, None, Interruption())


@spelled_out(StudyOptions, CallOptions, without=["slack"])
async def find_best_async(arms: Functions, **options: Any) -> Decision:
    """As `find_best`, with `async` functions running in the caller's own event loop, which it never blocks.

    Plain functions run in threads. If it is cancelled, so are the `async` calls in flight, and plain ones get a short
    time to end. Every call that has finished is in the log.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`.

    Returns:
        The decision.

    Example:
        >>> import asyncio
        >>> from bandit_envs import find_best_async
        >>> async def small(number):
        ...     return number % 2 == 0
        >>> async def large(number):
        ...     return number % 10 > 0
        >>> search = find_best_async({"small": small, "large": large}, items=range(1000), bounds=(0, 1), concurrency=8)
        >>> asyncio.run(search).answer
        'large'
    """
    return await beside_the_loop(partial(_find, arms, options))


@spelled_out(StudyOptions, CallOptions, without=_NOT_FOR_A_THRESHOLD)
def find_above(arms: Functions, *, threshold: float, **options: Any) -> Decision:
    """Call the arms' functions for rewards, until it is known which means are above a threshold.

    The answer is a list of names, and may be empty. An arm within `epsilon` of the threshold may be on either side.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`.
        threshold: The bar.

    Returns:
        The decision. Without an answer, its `settled` still has the arms whose side is known.

    Example:
        >>> import numpy as np
        >>> from bandit_envs import find_above
        >>> rng = np.random.default_rng(0)
        >>> workers = {"careful": lambda: rng.random() < 0.95, "hasty": lambda: rng.random() < 0.5}
        >>> find_above(workers, threshold=0.8, bounds=(0, 1), epsilon=0.02).answer
        ['careful']
    """
    return _find(arms, options | {"threshold": checks.number("threshold", threshold)}, None, Interruption())


@spelled_out(StudyOptions, CallOptions, without=_NOT_FOR_THE_CHEAPEST)
def find_cheapest(arms: Functions, *, prices: Any, **options: Any) -> Decision:
    """Call the arms' functions for rewards, until the cheapest arm that is good enough is known.

    An arm is good enough if its mean is within `epsilon` of the best. No arm that is cheaper than the answer is good
    enough, and the answer trails the best by at most `epsilon` plus `slack`. Failures and logs are as for `find_best`.

    Args:
        arms: From each arm's name to a function that returns one reward, plain or `async`. With `items`, it is called
            with an item.
        prices: What a call of each arm costs, in any unit: a dict by name, or a list in the order of the arms.
        slack: By how much more than epsilon the answer may trail the best. A smaller one takes more calls. It must be
            above 0, unless the items are a table, where the default is 0.

    Returns:
        The decision. Its `saving` is what the answer saves on each later call, and `spent` what the study has cost.

    Raises:
        ValueError: If an argument or a reward is not valid, or the log is another study's.

    Example:
        >>> from bandit_envs import find_cheapest
        >>> models = {"tiny": lambda n: n % 2, "small": lambda n: n % 50 > 0, "large": lambda n: 1}
        >>> prices = {"tiny": 0.5, "small": 1, "large": 12}
        >>> result = find_cheapest(models, prices=prices, items=range(50), bounds=(0, 1), epsilon=0.03)
        >>> result.answer, "tiny" in result.ruled_out
        ('small', True)
    """
    asked = {"prices": prices, "slack": or_default(options.get("slack"), 0.0)}
    return _find(arms, options | asked, None, Interruption(), find_cheapest)


@spelled_out(StudyOptions, CallOptions, without=_NOT_FOR_DUELS)
def find_winner(arms: Iterable[str], judge: Judge, **options: Any) -> DuelDecision:
    """Show a judge two arms at a time, until one is known that no other beats, or every arm is known to be beaten.

    The answer's chance against each rival is at least 0.5 minus `epsilon`, with a tie as a half. No rating model is
    assumed. A fair coin decides which arm is shown first, so a judge's bias for a seat cancels out. Failed calls, the
    log and Ctrl-C work as in `find_best`.

    Args:
        arms: The arms' names, from 2 to 1,000.
        judge: It is called as `judge(first, second)` with two names, and may be `async`. It returns 1 if the first
            wins, 0.5 for a tie and 0 if the second wins. Each call must be a fresh draw of a prompt and a judgement.

    Returns:
        The decision. Its outcome is "cycle" if every arm is beaten, and its `samples` counts the duels. It also has
        `preferences`, a DataFrame of each row's estimated chance against each column; `beats`, the arms that each arm
        is shown to beat; and `seat_bias`, how much the first seat adds to an arm's chance.

    Raises:
        ValueError: If an argument or a judgement is not valid, or the log is another study's.

    Example:
        >>> from bandit_envs import find_winner
        >>> result = find_winner(["short", "longer"], lambda first, second: len(first) > len(second))
        >>> result.answer, result.samples, result.preferences.loc["longer", "short"].item()
        ('longer', 10, 1.0)
    """
    return _find_winner(arms, judge, options, None, Interruption())


@spelled_out(StudyOptions, CallOptions, without=_NOT_FOR_DUELS)
async def find_winner_async(arms: Iterable[str], judge: Judge, **options: Any) -> DuelDecision:
    """As `find_winner`, with an `async` judge running in the caller's own event loop, as in `find_best_async`.

    Args:
        arms: The arms' names.
        judge: It is as for `find_winner`.

    Returns:
        The decision.

    Example:
        >>> import asyncio
        >>> from bandit_envs import find_winner_async
        >>> async def judge(first, second):
        ...     return len(first) > len(second)
        >>> asyncio.run(find_winner_async(["short", "longer"], judge, concurrency=8)).answer
        'longer'
    """
    return await beside_the_loop(partial(_find_winner, arms, judge, options))


def _find_winner(
    arms: Iterable[str],
    judge: Judge,
    options: dict[str, Any],
    loop: asyncio.AbstractEventLoop | None,
    interruption: Interruption,
) -> DuelDecision:
    check_keywords(options, options_of(find_winner))
    call_options, study_options = CallOptions.split(options)
    check_judge(judge)
    names = checked_names(arms)
    functions = {name: partial(judge, name) for name in names}
    return cast(DuelDecision, Study(names, by=DUELS, **study_options)._run(functions, call_options, loop, interruption))


def _find(
    arms: Functions,
    options: dict[str, Any],
    loop: asyncio.AbstractEventLoop | None,
    interruption: Interruption,
    caller: Callable[..., Decision] = find_best,
) -> Decision:
    """The calls are checked before the log is opened."""
    check_keywords(options, options_of(caller))
    call_options, study_options = CallOptions.split(options)
    if options.get("by") == DUELS:
        raise ValueError("duels need a judge of two arms; use find_winner")
    check_functions(arms, take_items=options.get("items") is not None)
    return Study(arms, **study_options)._run(arms, call_options, loop, interruption)
