"""A fingerprint changes with the data and the user's code, and never with the names inside this package."""

import inspect
import sys

import pandas as pd
import pytest

from bandit_envs import Answer, Problem, Pull
from bandit_envs.agents import boundaries, make_agent, with_stopping
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.evaluation.harness import make_plan
from bandit_envs.evaluation.storage.digests import digest
from bandit_envs.evaluation.storage.fingerprint import of_plan
from bandit_envs.game.guarantee import Assumption, Guarantee, Kind
from bandit_envs.wrappers import Shield, StopAction

SCORES = pd.DataFrame({"arm": list("aabb"), "item": list("xyxy"), "reward": [0.9, 0.7, 0.1, 0.6]})


class Dice:
    means = (3.5, 4.5)
    bounds = (1, 8)

    def sample(self, arm, rng):
        return rng.integers(1, 7 + 2 * arm)


class Mine:
    guarantee = Guarantee("as in the paper", Kind.PUBLISHED, [Assumption.SUB_GAUSSIAN])

    def __init__(self, part=None):
        self.part = part

    def reset(self, problem, rng):
        assert isinstance(problem, Problem)

    def act(self, stats):
        return Answer(0) if boundaries.ah(stats.total + 1) > 9 else Pull(0)


def fingerprints():
    own = {"mine": Mine(StopAction), "object": make_agent("ah-race"), "wrapped": with_stopping(Mine())}
    problems = [
        {"means": [1, 0]},
        {"means": [0.9, 0.1], "distribution": "bernoulli"},
        {"means": [1, 0], "deviations": [0.5, 2]},
        {"means": "soare"},
        {"means": [0.8, 0.3], "paired": True, "n_items": 20},
        {"data": SCORES, "bounds": (0, 1)},
        {"data": SCORES, "bounds": (0, 1), "paired": True, "item_column": "item"},
        {"arms": Dice()},
    ]
    plans = [make_plan("BestArm-v0", "uniform", 1, 0, arguments) for arguments in problems]
    return [of_plan(plan) for plan in (*plans, make_plan("BestArm-v0", own, 1, 0, {}))]


def test_renaming_and_moving_every_class_and_module_changes_no_fingerprint(monkeypatch):
    before = fingerprints()
    modules = [module for name, module in sys.modules.items() if name.startswith("bandit_envs.")]
    classes = {each for module in modules for each in vars(module).values() if inspect.isclass(each)}
    ours = [each for each in classes if each.__module__.startswith("bandit_envs.")]
    assert {Pull, StopAction, Assumption} <= set(ours)
    names = {kind: (kind.__module__, kind.__name__, kind.__qualname__) for kind in ours}
    monkeypatch.setattr(boundaries, "__name__", "bandit_envs.moved")
    try:
        for number, kind in enumerate(ours):
            kind.__module__ = "bandit_envs.moved"
            kind.__name__ = kind.__qualname__ = f"Renamed{number}"
        after = fingerprints()
    finally:
        for kind, original in names.items():
            kind.__module__, kind.__name__, kind.__qualname__ = original
    assert after == before


def test_the_packages_own_parts_are_still_told_apart():
    parts = {*map(built_in, AGENTS), StopAction, Shield, boundaries.ah, boundaries.lil, *Kind, *Assumption}
    assert len({digest(Mine(part)) for part in parts}) == len(parts)


@pytest.mark.parametrize("other", [{"sigma": 2}, {"distribution": "bernoulli"}, {"deviations": [1, 2]}])
def test_the_same_means_with_other_noise_are_other_arms(other):
    plans = [make_plan("BestArm-v0", "uniform", 1, 0, {"means": [0.9, 0.1]} | noise) for noise in ({}, other)]
    first, second = (of_plan(plan).problems["BestArm-v0"]["the means or the simulator"] for plan in plans)
    assert first != second
