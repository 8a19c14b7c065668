import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bandit_envs.agents import make_agent
from bandit_envs.agents.best_arm.round_race import DROPPED, new_race, score_round
from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.stopping.mixture import LENIENT, STRICT
from support import WEIGHTS, new_game, play


def race_of(n_arms, bounds=(0, 1), epsilon=0.0):
    return new_race(replace(new_game("BestArm-v0", n_arms=n_arms, epsilon=epsilon).problem, bounds=bounds), champion=0)


def scored(race, champion, calls, rewards):
    payoffs = np.zeros(len(calls))
    score_round(race, champion, np.array(calls), np.array(rewards, float), payoffs)
    return payoffs


def test_the_wealths_have_their_known_values():
    race = race_of(2, (0, 10), epsilon=1)._replace(weights=WEIGHTS)
    for rewards in [(10, 0), (5, 5), (0, 5), (10, 0)]:
        scored(race, 0, [0, 1], rewards)
    assert race.wealth[1, [STRICT, LENIENT]].sum(axis=1) / 0.9 == pytest.approx([1.219644, 1.347322], abs=1e-6)


def test_a_rival_that_always_loses_is_dropped_in_its_ninth_round():
    game = play("round-race", "BestArm-v0", data=pd.DataFrame({"arm": ["a", "b"], "reward": [1, 0]}))
    assert game.stats.counts.tolist() in ([9, 9], [10, 10])  # The first champion may be the wrong one.
    race = race_of(2)
    for _ in range(9):
        assert race.arms["status"][1] != DROPPED
        scored(race, 0, [1, 0], [0, 1])
    assert race.arms["status"][1] == DROPPED


def test_later_arms_divide_a_tenth_of_delta():
    race = race_of(5)
    for members in ([0, 1], [0, 2, 3], [0, 2], [0, 4]):
        scored(race, 0, members, [1] + [0] * (len(members) - 1))
    assert race.arms["share"] == pytest.approx([0.9, 0.9, 0.05, 0.05, 0.1 / 6])
    rounds = next(n for n in itertools.count(2) if scored(race, 0, [0, 3], [1, 0])[1] and race.arms["status"][3])
    assert rounds == 13


def test_a_lost_reward_is_the_lowest_for_the_champion_and_the_highest_for_a_rival():
    race = race_of(3, (0, 4))
    payoffs = scored(race, 0, [0, 1, 0, 2], [math.nan, math.nan, 4, 1])
    np.testing.assert_allclose(payoffs, [math.nan, -0.5, math.nan, 0.25])
    assert race.arms["rounds"].tolist() == [1, 0, 1]


def test_the_champion_gets_the_root_of_its_rivals_number_of_pulls():
    game = new_game("BestArm-v0", means=[0.5] * 11, distribution="bernoulli")
    agent = make_agent("round-race")
    agent.reset(game.problem, np.random.default_rng(0))
    sizes = []
    for _ in range(2):
        game.play(move := agent.act(game.stats))
        sizes.append(sorted(np.bincount(move.arm)))
    assert sizes == [[1] * 11, [1] * 10 + [3]]


@pytest.mark.parametrize(("agent", "is_fooled"), [("round-race", False), ("betting-race", True)])
@pytest.mark.slow
def test_servers_that_take_turns_fool_only_a_race_that_pulls_in_one_order(agent, is_fooled):
    servers = itertools.cycle([0.65, 0.35])
    arms = SimpleNamespace(sample=lambda arm, rng: rng.random() < next(servers) + 0.01 * arm, means=[0.5, 0.51])
    results = evaluate("BestArm-v0", agent, arms=arms, bounds=(0, 1), budget=600, episodes=60, jobs=1)
    wrong = results.episodes["outcome"] == "wrong"
    assert (chance_of_as_many(wrong.sum(), 60, 0.05) < 1e-3) == is_fooled
