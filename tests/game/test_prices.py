import json
import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.game.problem import problem_from, problem_record

TABLE = pd.DataFrame({"arm": ["small", "large"] * 2, "reward": [0, 1, 1, 0.5]})


def scenario_of(**arguments):
    return gym.make("BestArm-v0", **arguments).unwrapped.scenario


@pytest.mark.parametrize(
    "prices", [{"large": 12, "small": 1, "unused": 3}, "large = 12, small=1", pd.Series({"large": 12, "small": 1})]
)
def test_prices_go_by_the_arms_names(prices):
    scenario = scenario_of(data=TABLE, prices=prices)
    assert dict(zip(scenario.names, scenario.problem.prices, strict=True)) == {"small": 1, "large": 12}


def test_prices_follow_the_arms_through_a_shuffle():
    scenario = scenario_of(means=[0.1, 0.2, 0.3], prices=[1, 2, 3])
    for seed in range(6):
        game = SimulatedGame(scenario, np.random.default_rng(seed), shuffle=True)
        assert game.problem.prices == pytest.approx(10 * game.arms.means)
        game.pull(0, 7)
        game.finish(game.arms.means.argmax(keepdims=True))
        assert game.verdict.spent == pytest.approx(70 * game.arms.means[0])
        assert game.verdict.risk == pytest.approx(0.001 * game.verdict.spent)


def test_a_problem_is_stored_with_its_prices():
    problem = scenario_of(prices=[1, 2.5, 3]).problem
    assert problem_from(json.loads(json.dumps(problem_record(problem)))).prices.tolist() == [1, 2.5, 3]
    assert "prices" not in problem_record(scenario_of().problem)


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ([1], "one price for each of the 2 arms, and has 1"),
        ([1, 0], "the price of arm 1 must be above 0, not 0"),
        ([1, None], "the price of arm 1 must be a finite number"),
        ([math.inf, 1], "the price of arm 0 must be a finite number"),
        ({"small": -1, "large": 1}, "the price of 'small' must be above 0, not -1"),
        ({"small": 1, "Large": 12}, r"no price for the arm 'large' \(did you mean 'Large'\?\)"),
        ("small=1,large=$12", "the price of 'large' must be a finite number"),
        ("small=1,small=2", "each arm once"),
        ("cheap", "a price for each arm, as in 1,12"),
    ],
)
def test_bad_prices_are_refused(prices, message):
    with pytest.raises(ValueError, match=message):
        scenario_of(data=TABLE, prices=prices)
