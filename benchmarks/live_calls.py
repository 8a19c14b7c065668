"""What concurrency gains and costs, and the product's own work for each call."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from bandit_envs.evaluation import find_above, find_best
from shared_items import LIVE_CODE_BENCH, has_data
from timing import Figure, Work, cart_pole, relative_rate

_SECONDS_A_CALL = 0.02
_SEEDS = range(3)
_CALLS = 30_000


def concurrency() -> Iterator[Figure]:
    """Each call sleeps for 20 ms on average, give or take 10. The runs keep a log."""
    if not has_data():
        return
    scores = pd.read_json(LIVE_CODE_BENCH["data"], lines=True).pivot(
        index="example_id", columns="model", values="pass1"
    )
    _race(scores, 1, seed=0, seconds=0)  # so that nothing is compiled on the clock
    alone, together = (np.sum([_race(scores, calls, seed) for seed in _SEEDS], axis=0) for calls in (1, 16))
    yield Figure("LiveCodeBench, calls of 20 ms: time at concurrency 1 / at 16", alone[0] / together[0], 12)
    yield Figure("LiveCodeBench, calls of 20 ms: cells at concurrency 16 / at 1", together[1] / alone[1], 1.1, True)


def _race(scores: pd.DataFrame, concurrency: int, seed: int, seconds: float = _SECONDS_A_CALL) -> tuple[float, int]:
    rng = np.random.default_rng(seed)

    def score(own: dict[str, float], item: str) -> float:
        time.sleep(seconds * rng.uniform(0.5, 1.5))
        return own[item]

    models = {name: lambda item, own=own: score(own, item) for name, own in scores.to_dict().items()}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        options: dict[str, Any] = {"seed": seed, "concurrency": concurrency, "log": Path(folder) / "cells.csv"}
        result = find_best(models, items=list(scores.index), bounds=(0, 1), **options)
        assert result.outcome == "decided"
        return time.perf_counter() - started, result.samples


def own_work() -> Iterator[Figure]:
    """With instant calls and a log that is not flushed. Setting up and the result are counted too."""
    cases: dict[str, dict[str, Any]] = {
        "concurrency 1": {},
        "concurrency 1, with a timeout": {"timeout": 60},
        "concurrency 16, with retries and a timeout": {"concurrency": 16, "retries": 3, "timeout": 60},
        "async, concurrency 1": {"is_async": True},
        "async, concurrency 16": {"concurrency": 16, "is_async": True},
        "shared items, concurrency 16": {"concurrency": 16, "items": range(1000)},
        "a threshold, concurrency 16": {"concurrency": 16, "threshold": 0.5},
    }
    for name, options in cases.items():
        for n_arms in (10, 10_000):
            rate = relative_rate(_instant_calls(n_arms, **options), cart_pole(), repeats=1)
            yield Figure(f"{n_arms:,} arms, {name}: time of a call / of a CartPole-v1 step", 1 / rate, 100, True)


def _instant_calls(n_arms: int, is_async: bool = False, **options: Any) -> Work:
    """The arms are tied, so the run spends its whole budget."""
    rng = np.random.default_rng(0)

    def score(*item: object) -> bool:
        return rng.random() < 0.5

    async def score_async() -> bool:
        return score()

    def work() -> float:
        arms = dict.fromkeys(map(str, range(n_arms)), score_async if is_async else score)
        find = find_above if "threshold" in options else find_best
        with tempfile.TemporaryDirectory() as folder, mock.patch.object(os, "fsync", lambda descriptor: None):
            return find(arms, bounds=(0, 1), budget=_CALLS, log=Path(folder) / "log.csv", **options).samples

    return work
