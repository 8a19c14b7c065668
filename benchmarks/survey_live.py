"""The survey's rows for live decisions. The calls are instant, so the time is the package's own."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bandit_envs import evaluation
from timing import Row, Work

_CALLS = 4000
_MOST_STEPS = 100  # A call may take as long as this many steps of CartPole.
_RNG = np.random.default_rng(0)
_SHARED: dict[str, Any] = {"budget": _CALLS, "seed": 0}
_BOUNDED = _SHARED | {"bounds": (0, 1)}


def rows() -> Iterator[Row]:
    """The arms are tied, so each run spends its whole budget. Setting up and the result are counted too."""
    calls: dict[str, Callable[[list[str]], Any]] = {
        "find_best": _find_best,
        "find_best in 16 threads": partial(_find_best, concurrency=16),
        "find_best, async": partial(_find_best, score=_score_async),
        "find_best, the top 3": partial(_find_best, k=3),
        "find_best on shared items": partial(_find_best, items=range(1000)),
        "find_best by wins": lambda names: evaluation.find_best(_arms(names), by="wins", **_SHARED),
        "find_above": lambda names: evaluation.find_above(_arms(names), threshold=0.5, **_BOUNDED),
        "Study, by ask and tell": _ask_and_tell,
    }
    for name, call in calls.items():
        for n_arms in (7, 300):
            work = partial(_warmed_up, partial(call, [f"arm {arm}" for arm in range(n_arms)]))
            yield Row(f"live: {name}, {n_arms} arms: time of a call, in steps", work, _MOST_STEPS, at_most=True)


def _warmed_up(call: Callable[[], Any]) -> Work:
    def work() -> float:
        with warnings.catch_warnings(action="ignore"):
            return call().samples

    work()
    return work


def _score(*item: object) -> bool:
    return _RNG.random() < 0.5


async def _score_async() -> bool:
    return _score()


def _arms(names: list[str], score: Callable[..., Any] = _score) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(names, score)


def _find_best(names: list[str], score: Callable[..., Any] = _score, **options: Any) -> Any:
    return evaluation.find_best(_arms(names, score), **_BOUNDED, **options)


def _ask_and_tell(names: list[str]) -> Any:
    study = evaluation.Study(names, **_BOUNDED)
    while requests := study.ask(1):
        study.tell(requests[0], _score())
    return study.result
