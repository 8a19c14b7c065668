"""The swap bound on the aggregate regret, and the agents and rules that stop by it."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.evaluation import evaluate
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.floors import floor_of
from bandit_envs.stopping.mixture import BERNOULLI, BOUNDED, GAUSSIAN, ArmSummary, log_e_value
from bandit_envs.stopping.swaps import SwapBound
from bandit_envs.wrappers import GeometricBatches, Shield
from support import assert_mean, new_game, play

CONFIDENT = {"fixed_budget": False, "epsilon": 0.05}
PROVED = ["swap-race", "optmai,proved=true"]


def bound_for(n_arms, k, **arguments):
    return SwapBound(new_game("TopK-v0", n_arms=n_arms, k=k, **arguments).problem, np.arange(n_arms))


def seen_with(counts, means):
    means = np.array(means, float)
    return StatArrays(np.array(counts), means, means * (1 - means))


@pytest.mark.parametrize(
    ("noise", "regret", "swaps"), [({}, 0.12012, 1), ({"distribution": "gaussian", "sigma": 1}, 0.42435, 2)]
)
def test_the_reference_values(noise, regret, swaps):
    found = bound_for(5, 2, **noise).at_prices(
        seen_with([400, 100, 100, 25, 25], [0.9, 0.8, 0.7, 0.4, 0.2]), [64.0, 32.0]
    )
    assert found.regret == pytest.approx(regret, abs=1e-5)
    assert (sorted(found.picks), len(found.sides[0].suspects)) == ([0, 1], swaps)


@given(
    st.sampled_from([GAUSSIAN, BERNOULLI, BOUNDED]),
    st.integers(1, 300),
    st.sampled_from([0.0, 0.1, 0.5, 0.9, 1.0]),
    st.floats(1, 20),
    st.floats(0.1, 1000),
)
def test_a_floor_is_the_least_of_a_mean_and_its_priced_evidence(model, pulls, mean, level, price):
    summary = ArmSummary(float(pulls), mean, 0.25 + pulls * mean * (1 - mean) if model == BOUNDED else float(pulls))
    grid = np.linspace(mean - 15, mean + 30, 9001) if model == GAUSSIAN else np.linspace(0, 1, 2001)
    evidence = np.array([log_e_value(model, summary, x)[0] for x in grid])
    least = (grid + evidence / price)[evidence <= level].min()
    floor, _, slope = floor_of(model, summary, level, price)
    assert floor <= least + 1e-12
    assert floor >= least - (grid[1] - grid[0]) - 1e-3 * level / price
    assert slope <= price


@pytest.mark.slow
def test_over_all_outcomes_the_bound_falls_below_the_regret_with_a_chance_within_delta():
    """It may take any answer and any of several prices, after seeing the rewards."""
    means = np.array([0.55, 0.55, 0.45])
    bound = bound_for(3, 2, delta=0.9)
    chance = 0.0
    for successes in itertools.product(range(0, 13), repeat=3):
        seen = seen_with([12] * 3, np.array(successes) / 12)
        answers = itertools.product(([0, 2], [1, 2]), (8.0, 24.0))
        if any(bound.at_prices(seen, [price, price], np.array(picks)).regret < 0.05 for picks, price in answers):
            chance += scipy_stats.binom.pmf(successes, 12, means).prod()
    assert 0 < chance <= 0.9


@pytest.mark.slow
def test_threads_do_not_disturb_each_others_floors():
    def pulls(seed):
        return play("swap-race", "TopK-v0", seed, n_arms=200, **CONFIDENT).tally.counts.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pulls, range(4))) == [pulls(seed) for seed in range(4)]


@pytest.mark.parametrize("agent", PROVED)
@pytest.mark.parametrize("means", [[0.5] * 6, [1.0] * 6, [0.0] * 6, [0.9, 0.5, 0.5, 0.5, 0.1, 0.1]])
def test_ties_at_the_border_end_with_an_epsilon_and_are_undecided_without(agent, means):
    assert play(agent, "TopK-v0", means=means, k=2, **CONFIDENT).verdict.outcome == "correct"
    if len(set(means)) > 1:
        assert play(agent, "TopK-v0", means=means, k=2, fixed_budget=False, delta=1e-3).verdict.outcome == "undecided"


@pytest.mark.parametrize("agent", [*PROVED, with_stopping(lambda stats: 0)])
def test_all_arms_are_answered_without_a_pull(agent):
    game = play(agent, "TopK-v0", n_arms=4, k=4, **CONFIDENT)
    assert (game.verdict.outcome, game.stats.total) == ("correct", 0)


@pytest.mark.parametrize("agent", PROVED)
def test_an_offset_and_a_scale_change_nothing(agent):
    means = np.array([1, 0.75, 0.5, 0.25, 0])
    arguments = {"noise_free": True, "k": 2, "distribution": "gaussian", "fixed_budget": False}
    plain = play(agent, "TopK-v0", means=means, sigma=1, epsilon=0.0625, **arguments)
    moved = play(agent, "TopK-v0", means=2.0**40 + 8 * means, sigma=8, epsilon=0.5, **arguments)
    assert moved.stats.total == pytest.approx(plain.stats.total, rel=0.05)


def test_rewards_with_a_low_variance_need_fewer_pulls():
    def pulls(spread):
        rewards = [(f"arm {arm}", 0.3 + arm / 20 + side * spread) for arm in range(8) for side in (-1, 1)]
        table = pd.DataFrame(rewards, columns=["arm", "reward"])
        return play(
            "swap-race", "TopK-v0", data=table, bounds=(0, 1), k=3, fixed_budget=False, epsilon=0.005
        ).stats.total

    assert pulls(0.01) < pulls(0.3) / 2


def test_proved_optmai_stops_only_after_a_whole_run_and_says_what_is_proved():
    agent = make_agent("optmai,proved=true")
    runs = [math.log2(play(agent, "TopK-v0", seed, **CONFIDENT).stats.total / 400 + 1) for seed in range(5)]
    assert all(round(each) >= 3 and abs(each - round(each)) < 0.3 for each in runs)
    assert agent.guarantee.kind == "proved"
    assert "count of pulls is not proved" in agent.guarantee
    with pytest.raises(ValueError, match="not both"):
        make_agent("optmai,proved=true,budget=derived")


@pytest.mark.slow
def test_the_race_takes_what_an_independent_implementation_does():
    results = evaluate("TopK-v0", "swap-race", episodes=100, jobs=1, n_arms=20, k=5, **CONFIDENT)
    assert_mean(results.episodes["samples"], 1530, 50)


@pytest.mark.slow
def test_the_shield_and_with_stopping_stop_by_the_swap_bound():
    """The pair mixture takes about three times the race's pulls here."""
    arguments = {"means": "linear", "n_arms": 20, "k": 8, **CONFIDENT}
    race, pairs = (
        play(agent, "TopK-v0", noise_free=True, **arguments).stats.total for agent in ("swap-race", "pair-race")
    )
    stopped = play(with_stopping(make_agent("random")), "TopK-v0", noise_free=True, **arguments)
    env = Shield(GeometricBatches(gym.make("TopK-v0", **arguments)))
    _, info = env.reset(seed=0)
    while not info:
        info = env.step(20)[4]
    assert (stopped.verdict.outcome, info["outcome"]) == ("correct", "correct")
    assert stopped.stats.total < 1.3 * race
    assert max(info["samples"], race) < pairs / 2
