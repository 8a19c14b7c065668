import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import betabinom

from bandit_envs.agents import boundaries
from bandit_envs.agents.top_k.crossing import beta_gain
from bandit_envs.evaluation import evaluate, replay
from support import DATA, assert_mean, needs_data, play

pytestmark = pytest.mark.slow

FIXED_BUDGET = ["optmai", "optmai,variant=slides", "optmai,beta=0.95", "sar", "sequential-halving", "uniform"]


def rounds_of(agent, **arguments):
    return [(len(move.arm), move.times) for move in replay("TopK-v0", agent, episode=0, **arguments)[:-1]]


def test_optmais_golden_schedule():
    sizes = [1000, 750, 562, 421, 315, 236, 177, 132, 99, 74, 55, 41, 30]
    pulls = [4, 4, 5, 5, 5, 5, 7, 6, 7, 8, 8, 9, 9]
    assert rounds_of("optmai", n_arms=1000)[:13] == list(zip(sizes, pulls, strict=True))


def test_sars_golden_schedule():
    rounds = rounds_of("sar", n_arms=1000, k=1, means="linear", distribution="gaussian", sigma=1e-9)
    reached = {size: sum(times for open_arms, times in rounds if open_arms >= size) for size in (1000, 501, 101, 2)}
    assert reached == {1000: 3, 501: 6, 101: 27, 2: 1360}


def test_sequential_halvings_schedule():
    rounds = rounds_of("sequential-halving", n_arms=20, k=3, budget=300)
    assert [(size, times.sum()) for size, times in rounds] == [(20, 100), (10, 100), (5, 100)]


def test_printed_sequential_halvings_schedule():
    assert rounds_of("sequential-halving,reuse=false", n_arms=10, k=1, budget=130) == [
        (10, 3),
        (5, 6),
        (3, 10),
        (2, 16),
    ]
    with pytest.raises(ValueError, match="needs at least 40 pulls"):
        evaluate("TopK-v0", "sequential-halving,reuse=false", n_arms=10, k=1, budget=39)


@pytest.mark.parametrize(("reuse", "winner"), [(True, 0), (False, 1)])
def test_printed_sequential_halving_forgets_earlier_rounds(reuse, winner):
    rewards = [iter(each) for each in ([1.0, 0.5, 0.5], [0.2, 0.6, 0.6], [0.0], [0.0])]
    arms = SimpleNamespace(means=[0.5] * 4, bounds=(0, 1), sample=lambda arm, rng: next(rewards[arm]))
    game = play(f"sequential-halving,reuse={reuse}", "TopK-v0", arms=arms, k=1, budget=8)
    assert game.verdict.picks.tolist() == [winner]


@pytest.mark.parametrize("agent", [*FIXED_BUDGET, "lucb", "knowledge-gradient"])
def test_never_over_budget_for_any_small_problem(agent):
    for n_arms in (*range(1, 13), 25):
        for k, budget in itertools.product(range(1, n_arms + 1), (n_arms, n_arms + 1, 2 * n_arms + 1, 20 * n_arms)):
            game = play(agent, "TopK-v0", budget, n_arms=n_arms, k=k, budget=budget)
            assert game.verdict.outcome != "undecided"
            assert len(set(game.verdict.picks)) == k
            assert k < n_arms or game.stats.total == 0


@pytest.mark.parametrize("agent", [*FIXED_BUDGET, "lucb", "knowledge-gradient"])
@pytest.mark.parametrize("k", [3, 16])
def test_without_noise_the_answer_is_perfect(agent, k):
    problem = {"means": "linear", "n_arms": 20, "k": k, "distribution": "gaussian", "sigma": 0.01}
    assert play(agent, "TopK-v0", noise_free=True, **problem).verdict.regret == 0


@pytest.mark.parametrize(
    ("agent", "means", "k", "regret", "its_error"),
    [
        ("uniform", "uniform", 10, 39.84, 0.66),
        ("uniform", "two-level", 500, 32.91, 0.07),
        ("optmai", "uniform", 10, 3.95, 0.11),
        ("optmai", "uniform", 500, 4.84, 0.05),
        ("optmai", "uniform", 900, 0.56, 0.01),
        ("optmai", "two-level", 100, 57.95, 0.22),
        ("optmai,beta=0.9", "uniform", 250, 7.00, 0.08),
        ("optmai,variant=slides", "uniform", 100, 9.99, 0.11),
        ("sar", "uniform", 100, 7.52, 0.10),
        ("lucb", "uniform", 100, 7.59, 0.13),
        ("sequential-halving", "uniform", 100, 6.96, 0.06),
        ("knowledge-gradient", "uniform", 10, 1.27, 0.07),
        ("knowledge-gradient", "two-level", 100, 58.1, 0.3),
    ],
)
def test_reference_regrets(agent, means, k, regret, its_error):
    episodes = evaluate("TopK-v0", agent, episodes=60, jobs=1, means=means, n_arms=1000, k=k).episodes
    assert_mean(1000 * episodes["regret"], regret, its_error)


@pytest.mark.parametrize(("n_arms", "k", "episodes", "exact"), [(20, 5, 1500, 6.37), (100, 25, 250, 5.39)])
def test_the_knowledge_gradient_is_as_good_as_the_exact_rule(n_arms, k, episodes, exact):
    """`exact` is the regret of a beta-binomial rule that finds its borders again after each pull."""
    played = evaluate("TopK-v0", "knowledge-gradient,prior=flat", episodes=episodes, jobs=1, n_arms=n_arms, k=k)
    regrets = 1000 * played.episodes["regret"]
    assert regrets.mean() < exact + 2 * regrets.sem()


@pytest.mark.parametrize(
    ("successes", "failures", "border", "pulls"), [(1, 1, 0.6, 1), (2.5, 7, 0.3, 20), (1, 9, 0.5, 3)]
)
def test_the_gain_of_a_few_pulls_is_beta_binomial(successes, failures, border, pulls):
    hits = np.arange(pulls + 1)
    leads = np.maximum((successes + hits) / (successes + failures + pulls) - border, 0)
    expected = betabinom.pmf(hits, pulls, successes, failures) @ leads
    assert beta_gain(float(successes), float(failures), border, pulls) == pytest.approx(expected)


@needs_data
def test_regret_on_the_rte_workers():
    files = {"data": DATA / "crowd/rte_crowd.txt", "gold": DATA / "crowd/rte_truth.txt"}
    episodes = evaluate("TopK-v0", ["optmai", "uniform"], episodes=500, jobs=1, k=10, budget=3280, **files).episodes
    assert_mean(episodes.query("agent == 'optmai'")["regret"], 0.0040, 0.0001)
    assert_mean(episodes.query("agent == 'uniform'")["regret"], 0.0417, 0.0003)


@pytest.mark.parametrize(("k", "each"), [(1, 3962), (10, 2277), (100, 1300)])
def test_uniforms_proved_budget(k, each):
    problem = {"n_arms": 1000, "k": k, "epsilon": 0.05}
    assert play("uniform,budget=derived", "TopK-v0", budget=10**7, **problem).stats.total == 1000 * each
    with pytest.raises(ValueError, match=f"needs at least {1000 * each:,} pulls"):
        evaluate("TopK-v0", "uniform,budget=derived", **problem)


@pytest.mark.parametrize(("k", "sought", "accuracy"), [(10, 10, 0.05), (80, 20, 0.2)])
def test_optmais_derived_budget(k, sought, accuracy):
    bound = math.ceil(100 / accuracy**2 * (1 + math.log(20) / sought))
    with pytest.raises(ValueError, match=f"needs at least {bound:,} pulls"):
        evaluate("TopK-v0", "optmai,budget=derived", k=k, epsilon=0.05)
    assert 0.9 * bound < play("optmai,budget=derived", "TopK-v0", k=k, epsilon=0.05, budget=10**6).stats.total <= bound


def test_lucb_pulls_the_two_most_doubtful_arms():
    means = np.array([0.9, 0.73, 0.55, 0.31, 0.1])
    counts = np.ones(5)
    while counts.sum() + 2 <= 3000:
        radii = np.sqrt(np.log(1.25 * 5 * counts.sum() ** 4 / 0.1) / (2 * counts))
        counts[[(means - radii)[:2].argmin(), 2 + (means + radii)[2:].argmax()]] += 1
    game = play("lucb", "TopK-v0", noise_free=True, means=means, k=2, budget=3000, distribution="gaussian")
    assert game.stats.counts == pytest.approx(counts, abs=2)


def test_the_sorter_stops_when_the_ah_intervals_part():
    n = np.arange(1, 200)
    needed = n[boundaries.ah(n, 0.05 / 6) / n <= 0.25][0]
    assert play("ah-sort", "Ranking-v0", noise_free=True, means=[0, 1, 0.5]).stats.counts.tolist() == [needed] * 3


def test_adaptive_sorters_spend_their_pulls_on_the_close_pair():
    agents = ["pair-race", "ah-sort", "ah-sort,adaptive=false"]
    summary = evaluate("Ranking-v0", agents, episodes=100, jobs=1, means=[0, 0.9, 1, 2, 3]).summary
    assert (summary["mean_samples"].diff()[1:] > summary["mean_samples"][:-1].to_numpy()).all()
    assert summary["error_rate"].max() <= 0.05


@pytest.mark.parametrize("agent", ["ah-sort", "pair-race"])
def test_sorters_honour_epsilon(agent):
    tied = {"noise_free": True, "means": [1, 0, 1], "budget": 20_000}
    assert play(agent, "Ranking-v0", epsilon=0.2, **tied).verdict.outcome == "correct"
    assert play(agent, "Ranking-v0", **tied).verdict.outcome == "undecided"


@pytest.mark.parametrize(
    ("env_id", "samples"),
    [("MeanSign-v0", math.ceil(math.log(20) / 0.02)), ("Ranking-v0", 5 * math.ceil(math.log(10 * 20) / 0.01))],
)
def test_uniforms_proved_budget_for_the_other_questions(env_id, samples):
    assert play("uniform,budget=derived", env_id, epsilon=0.1).stats.total == samples
