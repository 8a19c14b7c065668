"""The survey's rows for the agents, the harness, and the growth of time with the arms."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs import Answer, Problem, Pull, Stats, advise, evaluate
from bandit_envs.agents import compiled, with_stopping
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.questions.registry import QUESTIONS
from timing import Row, Work, lasting, pulls_of

Input = dict[str, Any]

# Each agent meets a small and a large input. The budgets keep an episode of the slowest to about a second.
_SIZES: dict[str, Input] = {"small": {"n_arms": 7, "budget": 30_000}, "large": {"n_arms": 300, "budget": 300_000}}
_BY_QUESTION: dict[str, dict[str, Input]] = {
    "sign": {"small": {"n_arms": None, "means": 0.65}, "large": {"n_arms": None, "means": 0.51}},
    "top_k": {"small": {"k": 3, "budget": 700}, "large": {"k": 40, "budget": 30_000}},
}
_BY_REQUIREMENT: dict[str, dict[str, Input]] = {
    "paired": {size: {"paired": True, "n_items": items} for size, items in (("small", 300), ("large", 700))},
    "features": {"small": {"means": "sphere,d=3"}, "large": {"means": "sphere,d=12"}},
    "sigma": {size: {"deviations": 0.7, "distribution": "gaussian"} for size in _SIZES},
}
_ON_A_BUDGET = ("ucb-e", "adaptive-ucb-e", "successive-rejects", "eb-tc", "ttts", "ocba", "apt")
_PROVED_SETS = ("lucb", "swap-race", "frozen-race", "ugape")
_BY_AGENT: dict[str, Input] = {
    "betting-race": {"distribution": "bernoulli"},
    "round-race": {"distribution": "bernoulli"},
    "kn": {"epsilon": 0.1},
    "median-elimination": {"epsilon": 0.2, "budget": 10**12},
    "exp-gap": {"budget": 10**12},
    "distribution-elimination": {"budget": 10**17},
    **{name: {"fixed_budget": True} for name in _ON_A_BUDGET},
    **{name: {"fixed_budget": False, "epsilon": 0.05, "budget": 300_000} for name in _PROVED_SETS},
}
_LONG = 2.0  # A run can spend 0.1 s on its lower bound, so rows with a target of their own take this many seconds.
_PARAMETERS = {"sprt": ",gap=0.01"}
_NEED_A_MODEL = ("learned", "sb3")  # `learning.py` and `stock_learning.py` train one, and time these.


class RoundRobin:
    """A plain Python agent with next to no work of its own."""

    def __init__(self, pulls: int = 30_000) -> None:
        self.pulls = pulls

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        self.n_arms = problem.n_arms

    def act(self, stats: Stats) -> Pull | Answer:
        return Pull(stats.total % self.n_arms) if stats.total < self.pulls else Answer(0)


def upper_confidence(stats: Stats) -> int:
    """A sampler as a researcher might write it, on whole arrays."""
    if stats.total < len(stats.counts):
        return stats.total
    return (stats.means + np.sqrt(2 * np.log(stats.total) / stats.counts)).argmax()


def rows() -> Iterator[Row]:
    yield from _with_targets_of_their_own()
    yield from _growth()
    for name in AGENTS:
        if name not in _NEED_A_MODEL:
            yield from _small_and_large(name)


def _with_targets_of_their_own() -> Iterator[Row]:
    paired = {"paired": True, "n_arms": 30, "n_items": 1000}
    twenty = {"means": [0.5] + [0.4] * 19, "distribution": "bernoulli", "fixed_budget": True, "budget": 2000}
    yield _pulls("a plain Python agent, 10 arms", 1, RoundRobin())
    yield _pulls("a plain Python agent, 100,000 arms", 1, RoundRobin(), n_arms=100_000)
    yield Row("a user's sampler through compiled and with_stopping, 10 arms: pulls", _users_sampler, 10)
    yield _pulls("with_stopping(eb-tc), 10 arms", 5, with_stopping("eb-tc"))
    yield _pulls("student-top-two, 20 arms", 5, "student-top-two", n_arms=20, deviations=1)
    yield _pulls("kl-lucb, 10 Bernoulli arms", 5, "kl-lucb", distribution="bernoulli")
    yield _pulls("paired-race, 30 arms by 1,000 items", 2, "paired-race", **paired)
    yield _pulls("lockstep-race, 30 arms by 1,000 items", 4, "lockstep-race", **paired)
    # Those episodes take a few hundred samples, so that making each one, and its table, is much of their time.
    close: Input = {"means": np.linspace(0.5, 0.7, 30), "paired": True, "n_items": 1000}
    yield _pulls("kl-lucb, 10 close Bernoulli arms", 5, "kl-lucb", distribution="bernoulli", means=close["means"][::3])
    yield _pulls("paired-race, 30 close arms by 1,000 items", 2, "paired-race", **close)
    yield _pulls("lockstep-race, 30 close arms by 1,000 items", 4, "lockstep-race", **close)
    yield _pulls("top-two, 1,000 arms", 20, "top-two", n_arms=1000)
    yield _pulls("champion-race, 1,000 arms", 200, "champion-race", n_arms=1000)
    yield _pulls("eb-tc, 20 arms", 10, "eb-tc", **twenty)
    yield _pulls("linear-race, 100 arms in 10 dimensions", 0.1, "linear-race", means="sphere,d=10", n_arms=100, sigma=1)
    yield Row("the harness's own time for an episode, in steps", lambda: lasting(_idle_episodes, 1), 10, at_most=True)


def _small_and_large(name: str) -> Iterator[Row]:
    """A built-in agent should be no slower than the target for a plain Python one."""
    agent = built_in(name)
    question = "best_arm" if "best_arm" in agent.questions else agent.questions[0]
    for size, arguments in _SIZES.items():
        arguments = arguments | _BY_QUESTION.get(question, {}).get(size, {})
        for requirement in getattr(agent, "requires", ()):
            arguments |= _BY_REQUIREMENT.get(requirement, {}).get(size, {})
        if name in _ON_A_BUDGET:
            arguments["budget"] = 100 * arguments["n_arms"]
        arguments |= _BY_AGENT.get(name, {})
        yield _pulls(f"{name}, {size}", 1, name + _PARAMETERS.get(name, ""), QUESTIONS[question].env_id, **arguments)


def _pulls(name: str, target: float, agent: Any, env_id: str = "BestArm-v0", **arguments: Any) -> Row:
    samples = "cells" if arguments.get("paired") else "pulls"
    seconds = 0.25 if target == 1 else _LONG
    return Row(f"{name}: {samples}", lambda: lasting(partial(pulls_of, env_id, agent, **arguments), seconds), target)


def _users_sampler() -> Work:
    return lasting(partial(pulls_of, "BestArm-v0", with_stopping(compiled(upper_confidence))), _LONG)


def _idle_episodes(episodes: int) -> Work:
    return lambda: len(evaluate("BestArm-v0", RoundRobin(pulls=0), episodes=episodes, jobs=1).episodes)


def _growth() -> Iterator[Row]:
    cases: tuple[tuple[str, Callable[[int, int], Work], int], ...] = (
        ("advise on shared items, the top half", _advice_on_items, 60),
        ("advise on counts, the top half", _advice_on_counts, 500),
        ("paired TopK-v0, the top half", _paired_top_half, 20),
        ("auto with deviations on a needle, for as many pulls an arm", _needle, 1000),
    )
    for name, work_of, n_arms in cases:
        few, many = (partial(lasting, partial(work_of, each)) for each in (n_arms, 10 * n_arms))
        yield Row(f"{name}: time for {10 * n_arms:,} arms / for {n_arms:,}", many, 15, at_most=True, yardstick=few)


def _advice_on_items(n_arms: int, calls: int) -> Work:
    rng, n_items = np.random.default_rng(0), 300
    scores = rng.random((n_arms, n_items)) < rng.uniform(0.2, 0.8, (n_arms, 1))
    arms, items = np.indices(scores.shape).reshape(2, -1)
    table = pd.DataFrame({"arm": arms.astype(str), "item": items, "reward": scores.ravel().astype(float)})
    return _advice(table, calls, item_column="item", paired=True, target="population", k=n_arms // 2)


def _advice_on_counts(n_arms: int, calls: int) -> Work:
    rng = np.random.default_rng(0)
    trials = rng.integers(500, 1500, n_arms)
    successes = rng.binomial(trials, rng.uniform(0.2, 0.8, n_arms))
    table = pd.DataFrame({"arm": np.arange(n_arms).astype(str), "successes": successes, "trials": trials})
    return _advice(table, calls, successes_column="successes", trials_column="trials", k=n_arms // 2)


def _advice(table: pd.DataFrame, calls: int, **arguments: Any) -> Work:
    def work() -> float:
        with warnings.catch_warnings(action="ignore"):
            for _ in range(calls):
                advise(table, bounds=(0, 1), **arguments)
        return calls

    return work


def _paired_top_half(n_arms: int, episodes: int) -> Work:
    arguments = {"paired": True, "n_items": 300, "n_arms": n_arms, "k": n_arms // 2}
    return lambda: len(evaluate("TopK-v0", "auto", episodes=episodes, jobs=1, **arguments).episodes)


def _needle(n_arms: int, episodes: int) -> Work:
    pulls = pulls_of("BestArm-v0", "auto", episodes, means="needle", n_arms=n_arms, deviations=0.5)
    return lambda: pulls() / n_arms
