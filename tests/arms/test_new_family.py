"""A reward family in one file: the fronts and the harness work on it, and no proof is stretched to cover it."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from bandit_envs import Pull
from bandit_envs.agents import Guarantee, as_policy, with_stopping
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.arms.family import Distribution, Noise, Rewards, register_family
from bandit_envs.evaluation import evaluate, lower_bound
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.wrappers import Shield
from support import Sweep, assert_mean, new_game, play

WAITS = {"distribution": "exponential", "means": [1.0, 4.0]}


class Exponential:
    def draw(self, mean, arm, pulls, memory, rng):
        return rng.exponential(mean)

    def draw_batch(self, mean, arm, pulls, times, memory, rng):
        rewards = rng.exponential(mean, times)
        return rewards.sum(), rewards.var() * times


class ExponentialRewards(Distribution):
    name = "exponential"
    support = (0.0, math.inf)

    def rewards(self, sigma, bounds):
        return Rewards(Exponential(), Noise(self, sigma or 1.0, None))


class SharedShocks(NamedTuple):
    """Pull i of every arm meets the episode's shock i. As a NamedTuple, it also runs compiled."""

    def draw(self, mean, arm, pulls, memory, rng):
        return mean + memory[pulls]

    def draw_batch(self, mean, arm, pulls, times, memory, rng):
        total = 0.0
        for pull in range(pulls, pulls + times):
            total += mean + memory[pull]
        return total, 0.0


class ShockedRewards(Distribution):
    name = "shocked"

    def rewards(self, sigma, bounds):
        return Rewards(SharedShocks(), Noise(self, 1.0, None), new_memory=self.shocks)

    def shocks(self, rng, episodes, n_arms):
        return rng.normal(size=(episodes, 100))


class Promising(Sweep):
    guarantee = "proved: by Hoeffding's inequality"


@pytest.fixture(autouse=True)
def registered(registries):
    register_family(ExponentialRewards)
    register_family(ShockedRewards)


def test_the_env_passes_the_checker_and_draws_from_it():
    env = gym.make("BestArm-v0", **WAITS)
    check_env(env.unwrapped)
    assert env.unwrapped.problem.family == "exponential"
    rewards = []
    for seed in range(500):
        env.reset(seed=seed)
        rewards.append(env.step(1)[0]["means"][1])
    assert min(rewards) > 0
    assert_mean(rewards, 4.0)


def test_the_vector_env():
    envs = gym.make_vec("BestArm-v0", 2000, **WAITS)
    envs.reset(seed=0)
    rewards = envs.step(np.ones(2000, int))[0]["means"][:, 1]
    assert_mean(rewards, 4.0)
    assert_mean(rewards > 4.0, math.exp(-1))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 2, "timeout": 600}], ids=["here", "in workers"])
@pytest.mark.usefixtures("blank_figures")
def test_evaluate_and_the_report(options, tmp_path):
    results = evaluate("BestArm-v0", ["uniform,pulls=1", Sweep], episodes=400, out=tmp_path, **WAITS, **options)
    once = results.episodes.query("agent == 'uniform,pulls=1'")
    assert_mean(once["outcome"] == "wrong", 1 / (1 + 4))  # the chance that the shorter wait's draw is the longer
    assert "lower_bound" not in results.summary
    assert "exponential" in (tmp_path / "report.html").read_text()


def test_a_mean_outside_its_support_is_refused():
    with pytest.raises(ValueError, match="a mean of -1 is impossible"):
        gym.make("BestArm-v0", distribution="exponential", means=[-1, 1])


DUELLISTS = {"duel-race", "rucb", "round-robin"}  # Their env takes no distribution.


@pytest.mark.parametrize("name", sorted(AGENTS.keys() - {"sb3", "learned", "sprt", "uniform", "random"} - DUELLISTS))
def test_no_built_in_agent_claims_a_proof_on_it(name):
    agent = built_in(name)()
    env_id, arguments = {
        "sign": ("MeanSign-v0", {"means": 1.0}),
        "best_arm": ("BestArm-v0", {"means": [1, 2]}),
        "top_k": ("TopK-v0", {"means": [1, 2], "k": 1}),
        "ranking": ("Ranking-v0", {"means": [1, 2]}),
        "cheapest": ("Cheapest-v0", {"means": [1, 2], "prices": [1, 2], "slack": 0.1}),
        "threshold": ("Threshold-v0", {"means": [1, 2], "threshold": 1.5}),
    }[agent.questions[0]]
    problem = new_game(env_id, distribution="exponential", epsilon=0.5, budget=10**9, **arguments).problem
    try:
        agent.reset(problem, np.random.default_rng(0))
    except UnmetAssumption:
        return
    assert not agent.guarantee.bounds_error


@pytest.mark.parametrize(
    "attempt",
    [
        Shield,
        lambda env: as_policy("auto", env),
        lambda env: as_policy("uniform,budget=derived", env),
        lambda env: as_policy(with_stopping(Sweep()), env),
        lambda env: evaluate("BestArm-v0", Promising, **WAITS),
    ],
)
def test_whatever_rests_on_sub_gaussian_noise_refuses_it(attempt):
    with pytest.raises(UnmetAssumption, match="needs sub-Gaussian noise, and these rewards are exponential"):
        attempt(gym.make("BestArm-v0", epsilon=0.5, **WAITS))


def test_it_has_no_lower_bound():
    with pytest.raises(UnmetAssumption, match="lower bound"):
        lower_bound("BestArm-v0", **WAITS)


def test_a_proof_that_assumes_less_is_let_through():
    agent = Sweep()
    agent.guarantee = Guarantee("proved: for exponential rewards", "proved", assumptions=())
    summary = evaluate("BestArm-v0", agent, episodes=1, **WAITS).summary
    assert summary["guarantee"].tolist() == ["proved: for exponential rewards"]


def test_a_source_keeps_its_memory_for_one_episode():
    differences = set()
    for seed in range(2):
        game = new_game("BestArm-v0", seed, distribution="shocked", means=[0, 0, 3])
        game.play(Pull([0, 0, 1, 2, 2], [1, 2, 3, 2, 1]))
        first, second, third = game.stats.means
        assert [second, third] == pytest.approx([first, first + 3])
        differences.add(first)
    assert len(differences) == 2


@pytest.mark.slow
def test_each_copy_of_the_vector_env_has_a_memory_of_its_own():
    envs = gym.make_vec("BestArm-v0", 3, distribution="shocked", means=[0, 3])
    seen = []
    for seed in range(2):
        envs.reset(seed=seed)
        envs.step([0, 0, 0])
        means = envs.step([1, 1, 1])[0]["means"]
        assert means[:, 1] - means[:, 0] == pytest.approx(3)
        seen += means[:, 0].tolist()
    assert len(set(seen)) == 6


@pytest.mark.slow
def test_both_loops_hand_a_source_its_memory():
    arguments = {"distribution": "shocked", "means": [0, 1], "budget": 100}
    compiled, plain = (play("lil-ucb", "BestArm-v0", compiled=each, **arguments) for each in (True, False))
    np.testing.assert_equal(compiled.tally, plain.tally)
    assert compiled.stats.means[0] == pytest.approx(compiled.arms.memory[: compiled.stats.counts[0]].mean())
