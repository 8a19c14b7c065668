"""Fixed budgets, unknown variances and linear arms: what `auto` and the baselines need, and the speed."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.harness import make_plan
from timing import Figure, pulls_of, relative_rate

_MOST_ERRORS = 3  # standard errors, by which a baseline may differ from its reference figure
_TWENTY_ARMS = {"means": [0.5] + [0.4] * 19, "distribution": "bernoulli", "fixed_budget": True, "budget": 2000}
_UNEQUAL = {"means": [1, 0.85, 0.8, 0.7, 0.65], "deviations": [0.3, 0.3, 0.5, 1, 2]}
_SLIPPAGE = {"means": [10**-0.5] + [0] * 9, "deviations": 1}
_SOARE = {"means": "soare,d=6", "sigma": 1}
_SPHERE = {"means": "sphere,d=10", "n_arms": 100, "sigma": 1}
# The reference figures are from independent implementations: the agent, its episodes here, the figure and its error.
_ERRORS = (
    ("uniform", 4000, 33.1, 0.2),
    ("successive-rejects", 2000, 15.7, 0.2),
    ("adaptive-ucb-e", 4000, 13.5, 0.2),
    ("eb-tc,slack=0.1,shares=halves", 4000, 13.9, 0.2),
    ("ttts", 500, 13.8, 0.4),
)
_PULLS = (
    ("unequal deviations, told the largest", _UNEQUAL | {"sigma": 2}, "champion-race", 1000, 10_602, 67),
    ("slippage", _SLIPPAGE | {"epsilon": 10**-0.5}, "kn", 4000, 973, 3),
    ("soare,d=6", _SOARE, "lingape", 1000, 8052, 89),
    ("soare,d=6", _SOARE, "rage", 1000, 7616, 201),
    ("soare,d=6", _SOARE, "xy-static", 500, 15_531, 332),
    ("sphere", _SPHERE, "lingape", 500, 11_835, 66),
    ("sphere", _SPHERE, "rage", 1000, 6715, 132),
    ("sphere", _SPHERE, "xy-static", 500, 5519, 79),
)


def needs() -> Iterator[Figure]:
    error, its_error = _mean_error("auto", 10_000)
    yield Figure("the fixed-budget experiments: mean error in percent", error, 12.3, True, f" ± {2 * its_error:.1g}")
    for work, arguments, target in (
        ("unequal deviations", _UNEQUAL, 1500),
        ("soare,d=6", _SOARE, 1350),
        ("sphere", _SPHERE, 1720),
    ):
        pulls, its_error = _mean("samples", "auto", 10_000, arguments)
        yield Figure(f"{work}: pulls", pulls, target, True, f" ± {2 * its_error:.0f}")


def baselines() -> Iterator[Figure]:
    for agent, episodes, *reference in _ERRORS:
        yield _agreement(f"the fixed-budget experiments, {agent}", _mean_error(agent, episodes), reference)
    missed = 100 * np.array(_mean("missed", "ocba", 10_000, _SLIPPAGE | {"fixed_budget": True, "budget": 1000}))
    yield _agreement("slippage, ocba", missed, (9.3, 0.3))
    for work, arguments, agent, episodes, *reference in _PULLS:
        yield _agreement(f"{work}, {agent}", _mean("samples", agent, episodes, arguments), reference)


def _agreement(work: str, ours: Any, reference: Any) -> Figure:
    errors = abs(ours[0] - reference[0]) / math.hypot(ours[1], reference[1])
    note = f" ({ours[0]:,.1f} ± {2 * ours[1]:,.1f}, against {reference[0]:,})"
    return Figure(f"{work}: standard errors from the reference", errors, _MOST_ERRORS, True, note)


def _mean(column: str, agent: str, episodes: int, arguments: dict[str, Any], seed: int = 0) -> tuple[float, float]:
    """With its standard error."""
    played = evaluate("BestArm-v0", agent, episodes=episodes, seed=seed, **arguments).episodes
    values = played.assign(missed=played["regret"] > 0)[column]
    return values.mean(), values.sem()


def _mean_error(agent: str, episodes: int) -> tuple[float, float]:
    """In percent. Each experiment has a seed of its own, so that their errors are independent."""
    tasks = make_plan("fixed-budget-v1", [], 1, 0, {}).tasks
    each = np.array([_mean("missed", agent, episodes, dict(task.arguments), seed) for seed, task in enumerate(tasks)])
    return 100 * each[:, 0].mean(), 100 * np.linalg.norm(each[:, 1]) / len(each)


def speed() -> Iterator[Figure]:
    for agent, episodes in (("eb-tc", 1000), ("successive-rejects", 300), ("uniform", 2000)):
        plain, watched = (
            pulls_of("BestArm-v0", agent, episodes, checkpoints=each, **_TWENTY_ARMS)
            for each in (None, range(100, 2001, 100))
        )
        yield Figure(f"{agent}, 20 arms: time with 20 checkpoints / without", relative_rate(plain, watched), 1.25, True)


def suites() -> Iterator[Figure]:
    yardstick = _seconds("best-arm-v1")
    for name in ("fixed-budget-v1", "unknown-variance-v1", "linear-v1"):
        yield Figure(f"{name}: time / that of best-arm-v1", _seconds(name) / yardstick, 2, True)


def _seconds(suite: str) -> float:
    evaluate(suite, episodes=1)  # which compiles its agents
    started = time.perf_counter()
    evaluate(suite)
    return time.perf_counter() - started
