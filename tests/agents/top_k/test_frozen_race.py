import math

import numpy as np
import pandas as pd
import pytest
from scipy import special

from bandit_envs import Stats, evaluate
from bandit_envs.agents import make_agent
from bandit_envs.agents.beliefs import Beliefs
from bandit_envs.agents.top_k import frozen_race
from bandit_envs.agents.top_k.freezing import Border, Outlook, Plan
from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.stopping.frozen import BorderTest, CeilingTest, bounded_debt, level_of, unbounded_debt
from bandit_envs.stopping.mixture import units_of
from support import new_game, play

CONFIDENT = {"fixed_budget": False}


@pytest.mark.parametrize(
    ("pulls", "total", "boldness", "debt"),
    [(0, 0, 0.5, 0.8), (10, 10, 0.5, 1.31293), (10, 9, 0.5, 0.23529), (40, 34, 0.25, 0.00994), (10, 5, 0.5, 0)],
)
def test_golden_debts(pulls, total, boldness, debt):
    assert bounded_debt(8, 0.9, boldness, pulls, total)[0] == pytest.approx(debt, abs=6e-6)


def test_a_debt_is_the_worst_case_over_all_means_and_never_less():
    assert unbounded_debt(8, 0, 0.5, 10, -2)[0] == pytest.approx(3.26667, abs=6e-6)
    rng = np.random.default_rng(0)
    for price, border, boldness, share in rng.uniform([0.1, 0.01, 0.05, 0], [30, 0.99, 1, 1], (100, 4)):
        pulls = rng.integers(1, 60)
        total = share * pulls
        for debt_of, top in ((bounded_debt, 1), (unbounded_debt, border + 400 / pulls)):
            means = np.linspace(border, top, 8000)[:-1]
            bets = means - boldness * (means - border)
            if debt_of is bounded_debt:
                evidence = special.xlogy(total, bets / means) + special.xlogy(pulls - total, (1 - bets) / (1 - means))
            else:
                evidence = pulls / 2 * ((share - means) ** 2 - (share - bets) ** 2)
            worst = (price * (means - border) - evidence).max()
            assert worst - 1e-9 <= debt_of(price, border, boldness, pulls, total)[0] <= 1.001 * worst + 0.005


def test_the_attempts_share_delta():
    assert sum(math.exp(-level_of(attempt, 0.2)) for attempt in range(1, 3001)) == pytest.approx(0.2 - 0.06 / 3000)


def test_the_ceilings_bet_is_fair_at_the_ceiling():
    def factor(reward):
        test = CeilingTest(epsilon=0.1, level=1.0)
        test.add(1, reward, 0.03)
        return math.exp(test.log_wealth)

    assert 0.9 * factor(1) + 0.1 * factor(0) == pytest.approx(1)


@pytest.mark.parametrize(("n_chosen", "gap"), [(1, 0.0), (2, 0.3), (4, 0.1)])
def test_the_border_test_passes_when_its_formula_says(n_chosen, gap):
    """Without noise and with full boldness, an arm `lead` on its own side has the debt (price - m lead)^2 / 2m."""
    is_chosen, lead, epsilon, level = np.arange(5) < n_chosen, 0.05, 0.1, 3.0
    test = BorderTest(is_chosen, 2.0, gap, np.ones(5), epsilon=epsilon, level=level, is_bounded=False)
    pulls = 0
    while not test.passes():
        test.add(np.arange(5), np.ones(5, np.int64), 2 + np.where(is_chosen, 1, -1) * (gap / 2 + lead))
        pulls += 1
    allowance, arms = n_chosen * epsilon + gap, 2 * min(n_chosen, 5 - n_chosen)
    least = level / (allowance * lead + allowance**2 / (2 * arms))  # This is at the best price.
    assert least <= pulls <= 1.02 * least + 1


# A false past makes the race freeze the first k arms, whose regret is just above epsilon.
HOSTILE = {
    "border": ([0.449, 0.551], 1, 0.1, [0.56, 0.44], {}),
    "border, many arms": ([0.449] * 3 + [0.551] * 3, 3, 0.1, [0.56] * 3 + [0.44] * 3, {}),
    "border with a gap": ([-0.102, 0.102], 1, 0.2, [0.4, -0.4], {"distribution": "gaussian"}),
    "ceiling": ([0.898, 0.898, 1, 1], 2, 0.1, [1, 1, 0.97, 0.97], {}),
}


def past_at(means, pulls=1000):
    return pd.DataFrame({"arm": np.repeat(range(len(means)), pulls), "reward": np.repeat(means, pulls)})


@pytest.mark.parametrize("case", HOSTILE)
def test_a_wrong_frozen_answer_passes_its_attempt_no_more_often_than_it_may(case):
    """The first attempt has 0.7 of delta. It must often pass, or a broken test could hide here."""
    means, k, epsilon, believed, noise = HOSTILE[case]
    arguments = {"means": means, "k": k, "epsilon": epsilon, "delta": 0.5, "past": past_at(believed), **noise}
    scenario = new_game("TopK-v0", **arguments, **CONFIDENT).scenario
    agent, wrong, episodes = make_agent("frozen-race"), 0, 250
    for rng in np.random.default_rng(0).spawn(episodes):
        game = SimulatedGame(scenario, rng, shuffle=True)
        agent.reset(game.problem, rng)
        game.play(agent.act(game.stats))
        assert (agent._trial.plan.border is None) == (case == "ceiling")
        assert case == "ceiling" or (agent._trial.plan.border.gap > 0) == ("gap" in case)
        while agent._trial and not game.is_over:
            game.play(agent.act(game.stats))
        wrong += game.is_over and game.verdict.outcome == "wrong"
    assert 0.1 < wrong / episodes < 0.35 + 2 * math.sqrt(0.35 * 0.65 / episodes)


def test_each_failed_attempt_leaves_the_next_a_smaller_share_of_delta(monkeypatch):
    levels = []

    def freeze_the_worst(outlook, level):
        levels.append(level)
        is_chosen = outlook._means == outlook._means.min()
        return Plan(is_chosen, Border(0.0, 0.0, np.ones(2)), 1.0) if len(levels) < 3 else real_plan(outlook, level)

    real_plan = Outlook.plan
    monkeypatch.setattr(Outlook, "plan", freeze_the_worst)
    arguments = {"means": [-1, 1], "k": 1, "epsilon": 0.1, "distribution": "gaussian", **CONFIDENT}
    assert play("frozen-race", "TopK-v0", noise_free=True, **arguments).verdict.outcome == "correct"
    assert np.exp(-np.array(levels[:3])) == pytest.approx([0.035, 0.0075, 0.0025])


@pytest.mark.parametrize("rewards", [{}, {"distribution": "gaussian"}])
def test_a_true_past_saves_pulls_and_a_false_one_costs_only_pulls(rewards):
    means = np.linspace(0.9, 0.1, 30)

    def summary(**past):
        arguments = {"means": means, "k": 6, "epsilon": 0.05, **rewards, **past, **CONFIDENT}
        return evaluate("TopK-v0", "frozen-race", episodes=8, jobs=1, **arguments).summary.iloc[0]

    true, none, false = summary(past=past_at(means, 100)), summary(), summary(past=past_at(means[::-1], 100))
    assert true["mean_samples"] < none["mean_samples"] < false["mean_samples"]
    assert false["error_rate"] == false["undecided_rate"] == 0


def test_a_long_flawless_record_is_believed_to_be_the_best():
    problem = new_game("TopK-v0", means=[1, 1], k=1, past=past_at([1, 0.97], 10_000)).problem
    assert Beliefs.before_any_pull(problem, units_of(problem)).means.argmax() == 0


def test_it_plays_the_same_on_any_scale():
    def counts(low, high):
        table = pd.DataFrame({"arm": np.repeat(range(8), 9), "reward": np.where(np.tri(8, 9).ravel(), high, low)})
        return play("frozen-race", "TopK-v0", data=table, k=3, epsilon=(high - low) / 16, **CONFIDENT).stats.counts

    assert counts(-1024, 1024).tolist() == counts(3, 5).tolist()


def test_rewards_of_low_variance_go_to_the_swap_race_without_those_that_showed_it(monkeypatch):
    seen = []
    monkeypatch.setattr(frozen_race.SwapRace, "act", lambda race, stats: seen.append(stats))
    table = pd.DataFrame({"arm": [0, 1], "reward": [0.4, 0.6]})
    agent = make_agent("frozen-race")
    agent.reset(new_game("TopK-v0", data=table, bounds=(0, 1), k=1, epsilon=0.1).problem, np.random.default_rng(0))
    rewards = np.array([[0.4, 0.1, 0.9, 0.3], [0.6, 0.7, 0.2, 0.2]])
    agent.act(Stats(np.zeros(2, int), np.zeros(2), np.zeros(2), 0, np.zeros(0)))
    for pulls in (1, 4):
        own = rewards[:, :pulls]
        agent.act(Stats(np.full(2, pulls), own.mean(axis=1), own.var(axis=1), own.size, own[:, -1]))
    assert [stats.total for stats in seen] == [0, 6]
    np.testing.assert_allclose([seen[1].means, seen[1].variances], [rewards[:, 1:].mean(1), rewards[:, 1:].var(1)])


@pytest.mark.parametrize(
    ("arguments", "choice"),
    [
        ({"k": 10, "epsilon": 0.01}, "frozen-race"),
        ({"k": 10, "epsilon": 0.009}, "swap-race"),
        ({"k": 4, "epsilon": 0.1}, "swap-race"),
        ({"k": 5, "epsilon": 0.1, "n_arms": 19}, "swap-race"),
        ({"k": 10, "epsilon": 0.01, "distribution": "gaussian"}, "frozen-race"),
        ({"k": 10, "epsilon": 0.01, "distribution": "gaussian", "sigma": 1}, "swap-race"),
        ({"k": 10, "epsilon": 0.1, "deviations": 1}, "pair-race"),
        ({"k": 1, "epsilon": 0.001, "means": [0.1, 0.2], "past": past_at([0, 1], 1)}, "frozen-race"),
        ({"k": 2, "means": [0.1, 0.2, 0.3], "past": past_at([0, 1], 1)}, "pair-race"),
    ],
)
def test_where_auto_picks_it(arguments, choice):
    agent = make_agent("auto")
    agent.reset(new_game("TopK-v0", **arguments, **CONFIDENT).problem, np.random.default_rng(0))
    assert agent.choice == choice


def test_it_needs_an_epsilon_and_no_pull_if_every_answer_is_right():
    with pytest.raises(ValueError, match="needs an epsilon above 0"):
        play("frozen-race", "TopK-v0", **CONFIDENT)
    for arguments in ({"epsilon": 1}, {"epsilon": 0.01, "n_arms": 10}):
        game = play("frozen-race", "TopK-v0", **arguments, **CONFIDENT)
        assert (game.verdict.outcome, game.stats.total) == ("correct", 0)
