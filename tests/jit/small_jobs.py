"""Jobs for test_lazy_kernels.py. As a script, it interprets them all and writes out the pickled results."""

import math
import pickle
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

from bandit_envs.agents import make_agent
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.agents.runtime.compiled import Compiled
from bandit_envs.evaluation import advise, find_best
from bandit_envs.game.refusals import Refusal
from bandit_envs.jit.entries import LazyEntry
from support import play

MEANS = [0.83, 0.61, 0.37, 0.12]
PROBLEMS = [
    ("MeanSign-v0", {"means": 0.7, "distribution": "bernoulli"}),
    ("MeanSign-v0", {"means": 0.2, "deviations": 0.7}),
    ("BestArm-v0", {"means": MEANS, "sigma": 0.3, "budget": 300}),
    ("BestArm-v0", {"means": MEANS, "distribution": "bernoulli", "epsilon": 0.1, "budget": 300}),
    ("BestArm-v0", {"means": MEANS, "deviations": 0.3, "budget": 300}),
    ("BestArm-v0", {"means": MEANS, "fixed_budget": True}),
    ("TopK-v0", {"means": MEANS, "k": 2}),
    ("Ranking-v0", {"means": MEANS, "sigma": 0.2, "budget": 300}),
    ("Threshold-v0", {"means": MEANS, "threshold": 0.5, "fixed_budget": True}),
]
ADVICE = [
    {"bounds": (0, 1), "control": "a"},
    {"bounds": (0, 1), "k": 2, "epsilon": 0.05},
    {"bounds": (0, 1), "threshold": 0.5},
    {"sigma": 0.3},
    {"sigma": "unknown"},
    {"bounds": (0, 1), "item_column": "item", "paired": True, "target": "population"},
]
NOT_INTERPRETED = ("learned", "sb3", "ttts", "round-race")  # Two need a model, and two draw as they decide.


def results():
    found = {}
    for name in AGENTS.keys() - NOT_INTERPRETED:
        for place, (env_id, arguments) in enumerate(PROBLEMS if issubclass(built_in(name), Compiled) else []):
            try:
                agent = make_agent(name, gap=0.2) if name == "sprt" else make_agent(name)
                game = play(agent, env_id, compiled=False, **arguments)
            except Refusal:
                continue
            found[name, place] = bits((game.tally, game.picks, agent.state))
    rewards = np.random.default_rng(0).beta(4 * np.repeat(MEANS, 30), 1)
    table = pd.DataFrame({"arm": np.repeat(list("abcd"), 30), "item": np.tile(range(30), 4), "reward": rewards})
    for place, arguments in enumerate(ADVICE):
        with warnings.catch_warnings(action="ignore"):
            found["advice", place] = repr(vars(advise(table, **arguments)))
    for options in ({}, {"epsilon": 0.1, "minimize": True}):  # A log's rounds are scored again when it is reopened.
        rng = np.random.default_rng(0)
        arms = {name: partial(rng.beta, 4 * mean, 1) for name, mean in zip("abcd", MEANS, strict=True)}
        found["study", len(options)] = repr(vars(find_best(arms, bounds=(0, 1), budget=400, seed=0, **options)))
    return found


def bits(value):
    if isinstance(value, tuple):
        return [bits(part) for part in value]
    return repr(np.asarray(value).tolist())


if __name__ == "__main__":
    LazyEntry.patience_seconds = math.inf
    pickle.dump(results(), sys.stdout.buffer)
