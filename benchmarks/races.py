"""What the races need among near ties, spend at unequal prices, and did before. No figure depends on the machine."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bandit_envs.agents import make_agent
from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.harness import make_plan
from timing import ROOT, Figure, unpack_commit

_EPISODES = 2000
_PRICE_LISTS = 40  # Each is drawn anew, and gets an equal share of the episodes.
_SPREAD = 100.0  # The dearest arm costs up to this many times the cheapest.
_TEN = {"means": "power", "n_arms": 10}
_FIVE = {"means": "linear,high=0.7,low=0.5", "n_arms": 5, "distribution": "bernoulli"}
_RELEASE = "7617d31"  # This is the commit of 0.2.0.
_RELEASED_SUITES = {
    "samples": ["sign", "best-arm", "unknown-variance", "linear", "top-k-pac", "threshold", "paired"],
    "regret": ["fixed-budget", "top-k"],
    "risk": ["bayes", "bayes-best-arm"],
}
# Either release runs this. It prints the mean and the standard error of what a suite ranks by, for each problem.
_AUTO_ON_SUITES = """
import json, sys
from bandit_envs.evaluation import evaluate

figures = {}
for measure, suites in json.loads(sys.argv[1]).items():
    for suite in suites:
        episodes = evaluate(suite + "-v1", "auto", references=False, jobs=1).episodes
        by_problem = episodes.groupby("problem", observed=True)[measure].agg(["mean", "sem"])
        figures[f"{suite}-v1, {measure}"] = by_problem.T.to_dict("list")
print(json.dumps(figures))
"""


def near_ties() -> Iterator[Figure]:
    (task,) = [task for task in make_plan("best-arm-v1", [], 1, 0, {}).tasks if task.label == "near ties"]
    samples = _played("auto", _EPISODES, **task.arguments)["samples"]
    yield Figure("the near ties of best-arm-v1: pulls", samples.mean(), 5500, True, f" ± {samples.sem():.0f}")


def against_the_release() -> Iterator[Figure]:
    """This needs the project's git history."""
    with tempfile.TemporaryDirectory() as folder:
        unpack_commit(_RELEASE, folder)
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", folder, "greenlet"], check=True)
        before = _auto_on_suites(Path(folder))
    for suite, problems in _auto_on_suites(ROOT).items():
        ratios = {problem: _ratio(now, before[suite][problem]) for problem, now in problems.items()}
        worst = max(ratios, key=ratios.__getitem__)
        ratio, error = ratios[worst]
        note = f" ± {error:.2f} ({worst})" if error else ""
        yield Figure(f"auto on {suite} / that of 0.2.0, at worst", ratio, 1.05, True, note)


def _auto_on_suites(root: Path) -> dict[str, dict[str, list[float]]]:
    command = [sys.executable, "-c", _AUTO_ON_SUITES, json.dumps(_RELEASED_SUITES)]
    return json.loads(subprocess.check_output(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}))


def _ratio(now: list[float], before: list[float]) -> tuple[float, float]:
    """Where the episodes are the same, chance plays no part."""
    if np.allclose(now, before):
        return 1.0, 0.0
    ratio = now[0] / before[0]
    return ratio, float(np.hypot(now[1], ratio * before[1])) / before[0]


def money() -> Iterator[Figure]:
    """Prices have a mean of 1, and the best arm comes first."""
    spent = _played("auto", _EPISODES, prices=_lone_best(10, _SPREAD)[0], **_TEN)["spent"]
    yield Figure("power, 10 arms, with a dear best arm: money", spent.mean(), 570, True, f" ± {spent.sem():.0f}")
    for name, agent, arms in (
        ("power, 10 arms", "champion-race", _TEN),
        ("five Bernoulli arms", "betting-race", _FIVE),
        ("five Bernoulli arms", "round-race", _FIVE),
    ):
        n_arms = arms["n_arms"]
        drawn = _SPREAD ** np.random.default_rng(0).random((_PRICE_LISTS, n_arms))
        drawn /= drawn.mean(axis=1, keepdims=True)
        for kind, lists in (
            ("unrelated prices", drawn),
            ("better arms are dearer", -np.sort(-drawn)),
            ("a dear best arm", _lone_best(n_arms, _SPREAD)),
            ("a cheap best arm", _lone_best(n_arms, 1 / _SPREAD)),
        ):
            aware, blind = (_spent(each, arms, lists) for each in (make_agent(agent), _blind(agent)))
            ratio = aware.mean() / blind.mean()
            error = (aware - ratio * blind).std() / blind.mean() / np.sqrt(len(blind))
            yield Figure(f"{agent}, {name}, {kind}: money / that without prices", ratio, 1.02, True, f" ± {error:.2f}")


def _lone_best(n_arms: int, price: float) -> np.ndarray:
    prices = np.array([[price] + [1.0] * (n_arms - 1)])
    return prices / prices.mean()


def _blind(spec: str) -> Any:
    class Blind(type(make_agent(spec))):
        def reset(self, problem: Any, rng: Any) -> None:
            super().reset(replace(problem, prices=None), rng)

    return Blind()


def _spent(agent: Any, arms: dict[str, Any], lists: np.ndarray) -> np.ndarray:
    episodes = _EPISODES // len(lists)
    return np.concatenate(
        [_played(agent, episodes, seed=seed, prices=prices, **arms)["spent"] for seed, prices in enumerate(lists)]
    )


def _played(agent: Any, episodes: int, **arguments: Any) -> Any:
    return evaluate("BestArm-v0", agent, episodes=episodes, jobs=1, references=False, **arguments).episodes
