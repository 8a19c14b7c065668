"""What several test files share."""

import dataclasses
import itertools
import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

from bandit_envs import Answer, Pull
from bandit_envs.agents import make_agent
from bandit_envs.agents.runtime.loop import Player
from bandit_envs.arms.distributions import Gaussian
from bandit_envs.episodes.scenario import make_scenario
from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.questions.registry import QUESTIONS, question_of

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "stored"
DATA = ROOT.parent / "shared" / "data"
ENV_IDS = [question.env_id for question in QUESTIONS.values()]
COMMAND = [str(Path(sys.executable).with_name("bandit-envs"))]

# The mixture e-process, written out apart from the code under test.
WEIGHTS = np.array([0.1] * 9 + [0.1 / (j * (j + 1)) for j in range(1, 12)])
HALVINGS = 0.5 ** np.arange(20)

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data sets are not in ../shared/data")


def log_mixture(total, spread):
    return special.logsumexp(2 * HALVINGS * total - 2 * HALVINGS**2 * spread, b=WEIGHTS)


def first(condition):
    return next(n for n in itertools.count(1) if condition(n))


def new_game(env_id, seed=0, *, noise_free=False, **arguments):
    """Without noise, each pull returns its arm's mean, and the agent is still told sigma."""
    scenario = make_scenario(question_of(env_id), arguments)
    if noise_free:
        scenario = dataclasses.replace(scenario, rewards=scenario.rewards._replace(source=Gaussian(0.0)))
    return SimulatedGame(scenario, np.random.default_rng(seed), shuffle=False)


def play(agent, env_id, seed=0, *, compiled=True, **arguments):
    game = new_game(env_id, seed, **arguments)
    agent = make_agent(agent) if isinstance(agent, str) else agent
    Player(agent, compiled=compiled).play(game, np.random.default_rng([seed, 1]))
    return game


def assert_mean(values, expected, its_error=0.0):
    """Within four standard errors, counting that of a reference which was itself simulated."""
    values = np.asarray(values, float)
    assert abs(values.mean() - expected) <= 4 * math.hypot(values.std(ddof=1) / math.sqrt(len(values)), its_error)


def assert_rate(hits, expected):
    assert abs(np.mean(hits) - expected) <= 4 * math.sqrt(expected * (1 - expected) / len(hits))


def untimed(table):
    """A table of results, or its CSV file, without the columns that differ from run to run."""
    table = pd.read_csv(table) if isinstance(table, Path) else table
    return table.drop(columns=["seconds", "mean_seconds"], errors="ignore")


class Sweep:
    def __init__(self, times=100):
        self.times = times

    def reset(self, problem, rng):
        pass

    def act(self, stats):
        if stats.counts.min() < self.times:
            return Pull(int(stats.counts.argmin()), times=self.times)
        return Answer(int(stats.means.argmax()))
