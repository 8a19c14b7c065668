import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bandit_envs import Pull, Stats
from bandit_envs.agents import boundaries, make_agent
from bandit_envs.agents.sign.betting_test import fitted_weights
from bandit_envs.evaluation import evaluate, exact_score
from support import HALVINGS, WEIGHTS, assert_mean, assert_rate, first, log_mixture, play

pytestmark = pytest.mark.slow

PRICED = {"cost": 0.002, "budget": 500}


@pytest.mark.parametrize(
    ("agent", "gap", "samples", "error"),
    [
        ("ah-test", 0.5, 21, 0),
        ("esah-test", 0.5, 20, 0),
        ("ah-test", 0.25, 83.29, 3.0e-13),
        ("esah-test", 0.25, 84.16, None),
        ("ah-test,scale=0.5", 0.25, 18.87, 0.0011),
        ("ah-test,scale=0.5", 0.1, 106.08, 0.0153),
        ("exp-gap-test", 0.5, 355, 0),
        ("karp-kleinberg", 0.5, 442, 0),
    ],
)
def test_exact_figures_of_the_papers_tests(agent, gap, samples, error):
    score = exact_score(agent, means=0.5 + gap, budget=3000)
    assert score.mean_samples == pytest.approx(samples, abs=0.006)
    assert error is None or score.error_rate == pytest.approx(error, rel=0.05, abs=1e-12)


@pytest.mark.parametrize(
    ("agent", "samples"),
    [("ah-test", 2149.23), ("esah-test", 2220.47), ("exp-gap-test", 29426.6), ("karp-kleinberg", 27653.4)],
)
def test_simulation_agrees_with_the_dynamic_programme(agent, samples):
    assert_mean(evaluate("MeanSign-v0", agent, episodes=3000, jobs=1, means=0.45).episodes["samples"], samples)


@pytest.mark.parametrize(
    "agent",
    ["ah-test,scale=0.5", "betting-test", "betting-test,prior=gap", "mixture-test", "sprt,gap=0.1", "bayes-optimal"],
)
def test_simulation_agrees_with_the_forward_recursion(agent):
    problem = {"cost": 0.002, "budget": 150}
    exact = exact_score(agent, **problem)
    episodes = evaluate("MeanSign-v0", agent, episodes=3000, jobs=1, **problem).episodes
    assert_mean(episodes["risk"], exact.risk)
    assert_mean(episodes["samples"], exact.mean_samples)
    assert_rate(episodes["outcome"] == "undecided", exact.undecided_rate)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("threshold", "epsilon"), [(0.5, 0), (0.1, 0.002)])
def test_a_long_walk_batches_its_pulls_and_still_stops_at_the_first_crossing(threshold, epsilon, seed):
    rng = np.random.default_rng(seed)
    counts = np.arange(1, 10**6)
    late_chance = 1.0 if seed % 2 else threshold + 0.01  # 1 is the quickest way there
    chances = np.where(counts < 20_000, threshold, late_chance)
    means = (rng.random(len(counts)) < chances).cumsum() / counts
    crossing = 1 + np.argmax(np.abs(means - threshold) + epsilon >= boundaries.ah(counts) / counts)
    agent = make_agent("ah-test")
    n = 0
    moves = 0
    agent.reset(gym.make("MeanSign-v0", means=0.7, threshold=threshold, epsilon=epsilon).unwrapped.problem, rng)
    while isinstance(move := agent.act(Stats(np.array([n]), means[[n - 1]], np.zeros(1), n, np.zeros(1))), Pull):
        n += int(np.sum(move.times))
        moves += 1
    assert n == crossing > moves + 2000


def mixture(z, n):
    return log_mixture(z * n, n) >= math.log(20)


def half_normal(z, n):
    walk = z * n / math.sqrt(n + 100)
    return math.sqrt(400 / (n + 100)) * math.exp(walk**2 / 2) * stats.norm.cdf(walk) >= 20


@pytest.mark.parametrize(
    ("agent", "arguments", "samples"),
    [
        ("mixture-test", {"means": -0.2, "sigma": 2}, first(lambda n: mixture(0.1, n))),
        ("mixture-test", {"means": 0.1, "epsilon": 0.1, "sigma": 2}, first(lambda n: mixture(0.1, n))),
        ("mixture-test,rho=100", {"means": 0.05}, first(lambda n: half_normal(0.1, n))),
        ("sprt,gap=0.1", {"means": 0.03}, math.ceil(math.log(20) * 0.25 / 0.2 / 0.03)),
        ("exp-gap-test", {"means": 0.01}, 355 + 3223 + 26429 + 209003),
        ("karp-kleinberg", {"means": 0.01}, 442 + 3286 + 24427 + 181561),
    ],
)
def test_noise_free_counts(agent, arguments, samples):
    game = play(agent, "MeanSign-v0", noise_free=True, distribution="gaussian", **arguments)
    assert (game.stats.total, game.verdict.outcome) == (samples, "correct")


@pytest.mark.parametrize(
    ("arguments", "payoff"),
    [
        ({"means": 1.0, "threshold": 0.8}, 1 / 0.8 - 1),
        ({"means": 0.0, "threshold": 0.1, "epsilon": 0.05}, 1 / 0.85 - 1),
        ({"data": pd.DataFrame({"reward": [7.5]}), "bounds": (2, 12), "threshold": 7}, 0.1),
    ],
)
def test_a_gamblers_wealth_on_constant_rewards(arguments, payoff):
    expected = first(lambda n: WEIGHTS @ (1 + 0.9 * HALVINGS * payoff) ** n >= 20)
    assert play("betting-test", "MeanSign-v0", **arguments).stats.total == expected


def test_the_weights_for_the_gap_prior():
    means = 0.55 + 0.2 * (np.arange(40) + 0.5) / 40
    votes = (fitted_weights((*means, *(1 - means)), 0.5, 0.0, (0, 1)) - 0.1 * WEIGHTS) / 0.9
    assert votes == pytest.approx([0.0020, 0.1462, 0.4016, 0.4388, 0.0114] + [0] * 15, abs=5e-5)


@pytest.mark.parametrize("prior", ["uniform", (0.0, 1.0), (0.3,), (0.3, 0.3 + 1e-10, 0.9)])
@pytest.mark.parametrize("epsilon", [0.0, 0.1, 0.3])
def test_fitted_weights_meet_the_conditions_of_the_proof(prior, epsilon):
    weights = fitted_weights(prior, 0.3, epsilon, (0, 1))
    assert (weights >= 0.1 * WEIGHTS).all()
    assert 0.99 < weights.sum() <= 1


@pytest.mark.parametrize(
    ("prior", "arguments", "payoff"),
    [
        (0.8 + 0.2 * 0.45, {"means": 1.0, "threshold": 0.8}, 1 / 0.8 - 1),
        (0.15 * (1 - 0.45), {"means": 0.0, "threshold": 0.1, "epsilon": 0.05}, 1 / 0.85 - 1),
        (7 + 5 * 0.45, {"data": pd.DataFrame({"reward": [7.5]}), "bounds": (2, 12), "threshold": 7}, 0.1),
    ],
)
def test_a_prior_whose_best_stake_is_the_second_puts_nine_tenths_on_it(prior, arguments, payoff):
    weights = 0.9 * (np.arange(20) == 1) + 0.1 * WEIGHTS
    expected = first(lambda n: weights @ (1 + 0.9 * HALVINGS * payoff) ** n >= 20)
    assert play(f"betting-test,prior={prior}", "MeanSign-v0", **arguments).stats.total == expected


def test_a_fitted_gambler_answers_as_soon_as_the_wealth_allows():
    # Five successes have a likelihood ratio of 32, which is within a nat of the goal, and a wealth of over 0.9 * 1.9^5.
    assert play("betting-test,prior=[0,1]", "MeanSign-v0", means=1.0).stats.total == 5


@pytest.mark.parametrize(
    ("prior", "message"),
    [("gaps", "gaps"), ("[]", "at least one mean"), ("[0.4,1.5]", "1.5 is impossible"), ("{}", "prior must be")],
)
def test_a_bad_prior_is_refused(prior, message):
    with pytest.raises(ValueError, match=message):
        evaluate("MeanSign-v0", f"betting-test,prior={prior}", episodes=1)


def test_the_sprt_is_the_gamblers_ruin():
    steps = math.ceil(math.log(20) / math.log(0.6 / 0.4))
    assert exact_score("sprt,gap=0.1", means=0.6).error_rate == pytest.approx(1 / (1 + 1.5**steps))


@pytest.mark.parametrize("agent", ["mixture-test", "betting-test"])
def test_modern_tests_need_at_most_2500_pulls_at_a_mean_of_053(agent):
    summary = evaluate("MeanSign-v0", agent, episodes=3000, jobs=1, means=0.53).summary
    assert 1471 < summary["mean_samples_low"][0] < 2500


def test_the_bayes_optimum_and_its_tuned_rivals():
    best = exact_score("bayes-optimal", **PRICED)
    assert (best.risk, best.error_rate, best.mean_samples) == pytest.approx((0.0855, 0.0285, 28.5), rel=0.003)
    rivals = {"constant-test": 1.005, "fixed-sample": 1.62, "ah-test,scale=0.41": 1.47, "ah-test": 6.31}
    scores = {agent: exact_score(agent, **PRICED) for agent in rivals}
    assert {agent: score.forced_risk / best.risk for agent, score in scores.items()} == pytest.approx(rivals, rel=0.004)
    assert scores["ah-test"].undecided_rate == pytest.approx(0.25, abs=0.01)
    assert scores["ah-test"].risk > scores["ah-test"].forced_risk + 0.2


def test_an_agent_that_uses_chance_has_no_exact_score():
    with pytest.raises(ValueError, match="random numbers"):
        exact_score("random")


@pytest.mark.parametrize(("epsilon", "label"), [(0, "heuristic"), (0.02, "heuristic"), (0.1, "proved")])
def test_the_sprt_is_proved_only_where_epsilon_covers_its_gap(epsilon, label):
    hardest = {"means": 0.501 + epsilon, "epsilon": epsilon}
    assert evaluate("MeanSign-v0", "sprt,gap=0.1", episodes=1, **hardest).summary["guarantee"][0].startswith(label)
    assert (exact_score("sprt,gap=0.1", **hardest).error_rate <= 0.05) == (label == "proved")
