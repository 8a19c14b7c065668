"""Learned policies: their regret at sizes beyond their training, and their speed and the wrappers'."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bandit_envs.evaluation import evaluate, exact_score, train
from bandit_envs.wrappers import ArmFeatures, ExpectedGain, GeometricBatches, ScaledFeatures, Shield, StopAction
from timing import Figure, cart_pole, pulls_of, relative_rate, vector_steps

_SIZES = ((20, 5, 6000), (100, 25, 1500), (1000, 100, 60))  # the arms, k and the episodes
_RULES = {"knowledge-gradient,prior=flat": (6.7, 5.7, 3.85), "auto": (6.9, 6.0, 4.1)}
_SEEDS = range(101, 106)
_EPISODES = {"MeanSignBetting-v0": 20_000, "BestArm-v0": 10_000}
_NETWORK = (6.5, 5.3, 4.4)
_STACKS: dict[str, Callable[[Any], Any]] = {
    "StopAction": StopAction,
    "StopAction and ArmFeatures": lambda envs: ArmFeatures(StopAction(envs)),
    "ExpectedGain, StopAction and ArmFeatures": lambda envs: ArmFeatures(StopAction(ExpectedGain(envs))),
    "StopAction and ScaledFeatures": lambda envs: ScaledFeatures(StopAction(envs)),
    "Shield": Shield,
}


def regrets() -> Iterator[Figure]:
    for spec, targets in _RULES.items():
        yield from _regrets(spec, spec, targets)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(3):
            path = Path(folder, f"{seed}.zip")
            started = time.process_time()
            train("TopK-v0", path, network="set", n_arms=20, k=5, seed=seed)
            yield Figure(
                f"learned, seed {seed}: seconds of one core to train", time.process_time() - started, 300, True
            )
            yield from _regrets(f"learned, seed {seed}", f"learned,path={path}", _NETWORK)


def sign_risks() -> Iterator[Figure]:
    priced: dict[str, Any] = {"cost": 0.002, "budget": 500}
    least = exact_score("bayes-optimal", **priced).risk
    with tempfile.TemporaryDirectory() as folder:
        for algorithm in ("ppo", "dqn"):
            path = Path(folder, f"{algorithm}.zip")
            train("MeanSign-v0", path, algorithm=algorithm, **priced)
            risk = exact_score(f"sb3,path={path}", **priced).risk
            yield Figure(
                f"{algorithm} on the sign, fully trained: its risk / the least possible", risk / least, 1.05, True
            )


def default_trainings() -> Iterator[Figure]:
    """`train` with no flag, on seeds that no recipe was tuned on. Each model plays episodes of its own, greedily."""
    for env_id, measure, target in (("MeanSignBetting-v0", "samples", 142), ("BestArm-v0", "risk", 0.097)):
        seconds, means = [], []
        with tempfile.TemporaryDirectory() as folder:
            for seed in _SEEDS:
                path = Path(folder, f"{seed}.zip")
                started = time.process_time()
                train(env_id, path, seed=seed)
                seconds.append(time.process_time() - started)
                episodes = evaluate(env_id, f"sb3,path={path}", episodes=_EPISODES[env_id], seed=seed, jobs=1).episodes
                means.append(
                    (episodes[measure].mean(), episodes[measure].sem(), (episodes["outcome"] == "undecided").sum())
                )
        values, errors, undecided = np.transpose(means)
        each = ", ".join(f"{value:.4g}" for value in values)
        note = f" ± {1.96 * np.median(errors):.2g} (each seed: {each}; {undecided.sum():.0f} episodes undecided)"
        yield Figure(f"train {env_id}: mean {measure}, median of 5 seeds", np.median(values), target, True, note)
        yield Figure(f"train {env_id}: seconds of one core, longest of 5 seeds", max(seconds), 60, True)


def speed() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.zip")
        train("TopK-v0", path, network="set", n_arms=20, k=5, steps=300_000)
        pulls = pulls_of("TopK-v0", f"learned,path={path}", 2, n_arms=1000, k=100)
        yield Figure(
            "learned, 1,000 arms: a pull's time / a CartPole-v1 step's", 1 / relative_rate(pulls, cart_pole()), 5, True
        )
    bare = vector_steps("BestArm-v0", 10, length=100, steps=300)
    for name, wrap in _STACKS.items():
        wrapped = vector_steps(
            "BestArm-v0", 10, 100, steps=300, wrap=lambda envs, wrap=wrap: wrap(GeometricBatches(envs))
        )
        work = f"1,024 copies under GeometricBatches, {name}: a step's time / the bare vector env's"
        yield Figure(work, 1 / relative_rate(wrapped, bare), 3, True)


def _regrets(name: str, spec: str, targets: tuple[float, ...]) -> Iterator[Figure]:
    for (n_arms, k, episodes), target in zip(_SIZES, targets, strict=True):
        played = 1000 * evaluate("TopK-v0", [spec], episodes=episodes, n_arms=n_arms, k=k).episodes["regret"]
        work = f"{name}, top {k} of {n_arms:,}: regret × 1000"
        yield Figure(work, played.mean(), target, True, f" ± {1.96 * played.sem():.2f}")
