import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from bandit_envs import Answer
from bandit_envs.agents import boundaries, make_agent, with_stopping
from bandit_envs.evaluation import evaluate, lower_bound, replay
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from support import DATA, HALVINGS, WEIGHTS, assert_mean, first, log_mixture, needs_data, new_game, play

pytestmark = pytest.mark.slow

PROVED = [
    "ah-race",
    "esah-race",
    "ah-lucb",
    "champion-race",
    "top-two",
    "top-two,sampler=ttucb",
    "track-and-stop",
    "kl-lucb",
]


def episodes_of(agent, episodes, **arguments):
    return evaluate("BestArm-v0", agent, episodes=episodes, jobs=1, **arguments).episodes


@pytest.mark.parametrize(
    ("agent", "two_arms", "three_arms"),
    [
        ("ah-race,bonus=shrinking", [24, 22], [98, 91, 22]),
        ("ah-race", [24, 22], [101, 92, 22]),
        ("esah-race,bonus=shrinking", [23, 21], [94, 90, 21]),
        ("esah-race", [23, 21], [99, 90, 21]),
        ("ah-lucb", 44, 201),
        ("lil-lucb", 78, 339),
        ("lil-ucb-ls", 171, 817),
        ("lil-ucb", 161, 991),
        ("lil-ucb,setting=heuristic", 15, 60),
        ("exp-gap", 287_012, 977_682),
    ],
)
def test_noise_free_counts_of_the_papers_agents(agent, two_arms, three_arms):
    for means, expected in (([1, 0], two_arms), ([1, 0.5, 0], three_arms)):
        for scale in (1, 8):
            stats = play(agent, "BestArm-v0", noise_free=True, means=np.multiply(means, scale), sigma=scale / 2).stats
            assert (stats.counts.tolist() if isinstance(expected, list) else stats.total) == expected


def test_median_eliminations_rounds():
    rounds = [math.ceil(4 * math.log(3 * 2 ** (r + 1) / 0.05) / (0.05 * 0.75**r) ** 2) for r in range(3)]
    game = play("median-elimination", "BestArm-v0", noise_free=True, n_arms=5, epsilon=0.2)
    assert (game.stats.total, game.verdict.regret) == (np.dot([5, 3, 2], rounds), 0)


@pytest.mark.parametrize(
    ("agent", "n_arms", "episodes", "per_h1", "its_error"),
    [
        ("ah-race", 10, 1000, 34.28, 0.23),
        ("ah-race", 100, 200, 33.21, 0.38),
        ("ah-race", 1000, 30, 32.44, 0.45),
        ("esah-race", 10, 1000, 33.59, 0.24),
        ("ah-lucb", 10, 1000, 29.43, 0.2),
        ("lil-lucb", 10, 1000, 47.75, 0.24),
        ("lil-ucb,setting=theory", 10, 500, 365.0, 0.9),
        ("distribution-elimination", 10, 40, 7.5e7, 1.3e7),
        ("distribution-elimination", 100, 10, 1.44e8, 1e6),
        ("top-two,growth=0", 10, 1000, 10.3, 0.1),
        ("top-two,growth=0,threshold=kaufmann-koolen", 10, 1000, 21.0, 0.1),
        ("top-two,growth=0,threshold=heuristic", 10, 1000, 5.94, 0.06),
        ("top-two,growth=0,threshold=heuristic,sampler=eb-tci", 10, 1000, 6.38, 0.06),
        ("top-two,growth=0,threshold=heuristic,sampler=ttucb", 10, 1000, 5.81, 0.06),
        ("track-and-stop,threshold=heuristic", 10, 500, 7.21, 0.09),
    ],
)
def test_reference_figures(agent, n_arms, episodes, per_h1, its_error):
    played = episodes_of(agent, episodes, n_arms=n_arms, budget=10**15)
    assert_mean(played["samples"] / played["h1"], per_h1, its_error)


def test_kl_lucbs_reference_figure():
    played = episodes_of("kl-lucb,threshold=heuristic", 150, means="linear,high=0.99,low=0.9", distribution="bernoulli")
    assert_mean(played["samples"], 13_500, 200)


@pytest.mark.parametrize(("n_arms", "episodes", "target"), [(10, 1000, 8.5), (100, 500, 7.3), (1000, 100, 6.8)])
def test_the_champion_race_needs_a_quarter_of_the_papers_pulls(n_arms, episodes, target):
    summary = evaluate("BestArm-v0", "champion-race", episodes=episodes, jobs=1, n_arms=n_arms).summary
    assert summary["samples_per_h1_high"][0] < target


def test_the_betting_race_gains_from_low_variance():
    played = episodes_of("auto", 400, means="linear,high=0.99,low=0.9", distribution="bernoulli")
    assert played["samples"].mean() < 10_000


@needs_data
def test_the_races_name_the_best_code_model():
    table = {"data": DATA / "llm/lcb_codegen.jsonl", "arm_column": "model", "reward_column": "pass1"}
    summary = evaluate("BestArm-v0", ["ah-race", "esah-race", "auto"], episodes=100, jobs=1, **table).summary
    assert set(summary["top_answer"]) == {"GPT-4O-2024-05-13"}
    assert summary["mean_samples_high"][2] < 5200


def test_the_champion_race_of_two_arms_is_the_mixture_on_their_difference():
    rounds = first(lambda n: log_mixture(n * 0.2 / 2 / 2, n / 2) >= math.log(20))
    game = play("champion-race,growth=0", "BestArm-v0", noise_free=True, means=[0, 0.2], sigma=2)
    assert game.stats.counts.tolist() == [rounds + 1] * 2


def test_the_betting_race_of_two_arms_is_a_bet_on_their_difference():
    rounds = first(lambda n: WEIGHTS @ (1 + 0.9 * HALVINGS * 0.1) ** n >= 20)
    game = play("betting-race", "BestArm-v0", data=pd.DataFrame({"arm": ["a", "b"], "reward": [3, 4]}), bounds=(0, 10))
    assert game.stats.counts.tolist() == [rounds + 1] * 2


def test_kl_lucb_stops_when_its_intervals_part():
    each = first(lambda n: 2 * 0.5 * math.sqrt(2 * math.log((1 + math.log(2 * n)) / 0.05) / n) < 0.1)
    game = play("kl-lucb,threshold=heuristic,growth=0", "BestArm-v0", noise_free=True, means=[0.1, 0])
    assert game.stats.counts == pytest.approx([each] * 2, rel=0.005)  # its rate is refreshed at every 10%


def test_distribution_eliminations_fraction_tests():
    moves = replay("BestArm-v0", "distribution-elimination", episode=0, means=[1, 0, 0], budget=10**12)
    tests = [(len(move.arm), move.times) for move in moves[:-1] if len(move.arm) > 3]
    for test, (risk, accuracy, width) in zip(tests, [(0.001, 0.1, 1 / 16), (0.001 / 20, 0.025, 1 / 32)], strict=False):
        assert test == (
            math.ceil(4.5 * math.log(2 / risk) / accuracy**2),
            math.ceil(2 * math.log(6 / accuracy) / width**2),
        )
    assert len(tests) == 3


def test_the_pair_mixture_stops_a_users_sampler_where_its_formula_says():
    def evidence(n):
        both = optimize.minimize_scalar(lambda x: log_mixture(n * (0.6 - x), n) + log_mixture(n * x, n), bounds=(-1, 2))
        return both.fun

    agent = with_stopping(lambda stats: stats.counts.argmin())
    game = play(agent, "BestArm-v0", noise_free=True, means=[0.3, 0, 0])
    assert game.stats.counts.min() + 1 >= first(lambda n: evidence(n) >= math.log(2 / 0.05)) >= game.stats.counts.min()
    assert game.verdict.outcome == "correct"


def test_a_sampler_that_answers_too_early_is_overruled():
    class Hasty:
        def act(self, stats):
            return Answer(1)

    assert play(with_stopping(Hasty()), "BestArm-v0", means=[1, 0, 0]).verdict.outcome == "correct"


@pytest.mark.parametrize("agent", ["ah-race", "ah-lucb"])
def test_cached_limits_equal_fresh_ones_after_every_move(agent):
    game = new_game("BestArm-v0", n_arms=6)
    player = make_agent(agent)
    player.reset(game.problem, np.random.default_rng(0))
    game.play(player.act(game.stats))
    sign, risk = (-1, 0.025) if agent == "ah-race" else (1, 0.05 / 6)
    while not isinstance(move := player.act(game.stats), Answer):
        tree = player.state.arms.by_key
        stats = game.stats
        cached = tree.keys[6 + tree.tie_order]
        fresh = stats.means + boundaries.ah(stats.counts, risk) / stats.counts
        assert sign * cached[cached > -np.inf] == pytest.approx(fresh[cached > -np.inf])
        game.play(move)


@pytest.mark.parametrize("agent", [*PROVED, "betting-race"])
@pytest.mark.parametrize(("means", "epsilon"), [([0.5 + 1e-6, 0.5, 0.5, 0.1], 0), ([0.6 + 1e-6, 0.5, 0.5, 0.5], 0.1)])
def test_proved_agents_keep_a_large_delta_on_near_ties(agent, means, epsilon):
    family = {"distribution": "bernoulli"} if agent == "betting-race" else {}
    outcomes = episodes_of(agent, 600, means=means, epsilon=epsilon, delta=0.3, budget=3000, **family)["outcome"]
    assert chance_of_as_many((outcomes == "wrong").sum(), 600, 0.3) > 1e-3


@pytest.mark.parametrize("agent", [*PROVED, "lil-lucb", "exp-gap", "distribution-elimination"])
def test_epsilon_ends_a_tie_that_is_otherwise_undecided(agent):
    tied = {"noise_free": True, "means": [1, 1, 0], "budget": 10**13 if "-gap" in agent or "elim" in agent else 50_000}
    assert play(agent, "BestArm-v0", epsilon=0.1, **tied).verdict.outcome == "correct"
    assert play(agent, "BestArm-v0", **tied).verdict.outcome == "undecided"


@pytest.mark.parametrize("agent", PROVED)
def test_sigma_delta_and_the_smallest_gap_all_count(agent):
    def samples(means, **arguments):
        return play(agent, "BestArm-v0", noise_free=True, means=means, **arguments).stats.total

    assert samples([1, 0], sigma=10) > 200 * samples([1, 0])
    assert samples([1, 0], delta=1e-10) > 2 * samples([1, 0], delta=0.5)
    assert samples([1, 0.95, -5]) > lower_bound("BestArm-v0", means=[1, 0.95, -5])


@pytest.mark.parametrize(
    ("arguments", "time"),
    [
        ({"n_arms": 10}, 1.1670 * 38.1106),
        ({"n_arms": 1000}, 0.8717 * 17259.99),
        ({"means": "linear,high=0.1,low=0.01", "distribution": "bernoulli"}, 7804.1),
        ({"means": "linear,high=0.99,low=0.9", "distribution": "bernoulli"}, 1377.0),
        ({"means": "linear,high=0.55,low=0.46", "distribution": "bernoulli"}, 22746.8),
        ({"means": [1, 0], "sigma": 3}, 8 * 9),
    ],
)
def test_the_lower_bound(arguments, time):
    assert lower_bound("BestArm-v0", **arguments) == pytest.approx(time * 0.9 * math.log(19), rel=1e-4)


def test_the_lower_bound_of_a_sign():
    assert lower_bound("MeanSign-v0", means=0.53) == pytest.approx(1471, abs=0.5)
    assert lower_bound("MeanSign-v0", means=-1, distribution="gaussian", sigma=2) == pytest.approx(8 * 2.65, rel=1e-4)


@pytest.mark.parametrize("bonus", ["small", "printed"])
def test_ttucb_follows_its_formula(bonus):
    means = np.array([1.0, 0.83, 0.52, 0.11])
    counts = np.ones(4)
    owed = np.zeros(4)
    # The agent's own tie-breaks, since all arms above the candidate cost 0.
    tie_order = np.random.default_rng([0, 1]).permutation(4).argsort()
    while (total := counts.sum()) < 300:
        level = 2.88 * np.log(total) + 2 * np.log(2 + 1.2 * np.log(total)) + 2
        rate = -special.lambertw(-np.exp(-level), -1).real if bonus == "printed" else 2 * np.log(total)
        candidate = (means + 0.5 * np.sqrt(rate / counts)).argmax()
        costs = np.maximum(means[candidate] - means, 0) / np.sqrt(1 / counts[candidate] + 1 / counts)
        costs[candidate] = np.inf
        if owed[candidate] >= 0:
            counts[candidate] += 1
            owed[candidate] -= 1
        else:
            counts[tie_order[costs[tie_order].argmin()]] += 1
            owed[candidate] += 1
    agent = f"top-two,sampler=ttucb,growth=0,threshold=heuristic,bonus={bonus}"
    game = play(agent, "BestArm-v0", noise_free=True, means=means, budget=300, delta=1e-9)
    assert game.stats.counts.tolist() == counts.tolist()
