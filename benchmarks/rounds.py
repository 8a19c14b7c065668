"""What the safety of `round-race` costs where nothing drifts, in calls and in time."""

import time
from collections.abc import Iterator

import numpy as np

from bandit_envs.evaluation import evaluate, find_best
from timing import Figure

_INSTANCES = {  # Each has its means, its epsilon, and the most that it may cost.
    "0.55 and 0.5": ([0.55, 0.5], 0, 1.25),
    "0.03 and 0.02": ([0.03, 0.02], 0, 1.25),
    "0.55, 0.5, 0.45 and 0.4": ([0.55, 0.5, 0.45, 0.4], 0, 1.25),
    "ten from 0.7 to 0.25": (np.linspace(0.7, 0.25, 10).tolist(), 0, 1.25),
    "0.6, and nine at 0.5": ([0.6] + [0.5] * 9, 0, 1.25),
    "0.7, and 99 from 0.65 to 0.2": ([0.7, *np.linspace(0.65, 0.2, 99)], 0, 1.25),
    "0.6, and 99 at 0.5": ([0.6] + [0.5] * 99, 0, 1.4),
    "two at 0.7, epsilon 0.02": ([0.7] * 2, 0.02, 1.25),
    "ten at 0.7, epsilon 0.05": ([0.7] * 10, 0.05, 1.25),
}
_EPISODES = 2000
_SECONDS_A_CALL = 0.02


def calls() -> Iterator[Figure]:
    """The arms are Bernoulli, and delta is 0.05. These figures do not depend on the machine."""
    for name, (means, epsilon, most) in _INSTANCES.items():
        options = {"means": means, "epsilon": epsilon, "distribution": "bernoulli", "references": False}
        episodes = evaluate("BestArm-v0", ["round-race", "betting-race"], episodes=_EPISODES, **options).episodes
        samples = episodes.groupby("agent")["samples"].agg(["mean", "sem"])
        rounds, betting = samples.loc["round-race"], samples.loc["betting-race"]
        others = (episodes.query("agent == 'round-race'")["outcome"] != "correct").sum()
        note = f" ({rounds['mean']:,.0f} ± {rounds['sem']:,.0f}; {others} wrong or undecided)"
        yield Figure(
            f"{name}: calls of round-race / of betting-race", rounds["mean"] / betting["mean"], most, True, note
        )


def concurrency() -> Iterator[Figure]:
    """Ten tied arms spend a budget, with calls that sleep for 20 ms on average, give or take 10."""
    _seconds(1, budget=100, seconds=0)  # Nothing is then compiled on the clock.
    ratio = _seconds(1) / _seconds(16)
    yield Figure("round-race, calls of 20 ms: time at concurrency 1 / at 16", ratio, 12)


def _seconds(concurrency: int, budget: int = 2000, seconds: float = _SECONDS_A_CALL) -> float:
    rng = np.random.default_rng(0)

    def score() -> bool:
        time.sleep(seconds * rng.uniform(0.5, 1.5))
        return rng.random() < 0.5

    started = time.perf_counter()
    result = find_best(
        dict.fromkeys("abcdefghij", score), bounds=(0, 1), budget=budget, concurrency=concurrency, seed=0
    )
    return (time.perf_counter() - started) / result.samples
