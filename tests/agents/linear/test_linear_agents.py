"""Linear arms: their features, their agents, the ellipsoid and the lower bound."""

import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs import Answer, Pull
from bandit_envs.agents import as_policy, make_agent, with_stopping
from bandit_envs.arms.linear import fitted_means, optimal_design, span_of
from bandit_envs.evaluation import evaluate, load_results, lower_bound, optimal_weights
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.ellipsoid import EllipsoidRule
from bandit_envs.wrappers import Shield
from support import assert_mean, log_mixture, new_game, play

pytestmark = pytest.mark.slow

AGENTS = ["linear-race", "lingape", "rage", "xy-static"]
SOARE = {"means": "soare,d=2", "sigma": 1}
THREE = {"features": [[1, 0], [0, 1], [0.6, 0.6]], "theta": [1, 0]}


def test_the_features_are_shuffled_with_the_arms():
    orders = set()

    class Spy:
        def reset(self, problem, rng):
            self.features = problem.features

        def act(self, stats):
            if not stats.total:
                return Pull([0, 1, 2])
            np.testing.assert_allclose(stats.means, self.features @ [1, 0], atol=1e-6)
            orders.add(self.features.tobytes())
            return Answer(int(stats.means.argmax()))

    results = evaluate("BestArm-v0", Spy(), sigma=1e-9, episodes=40, jobs=1, **THREE)
    assert (len(orders), set(results.episodes["answer"])) == (6, {0})


def test_an_env_keeps_the_order_of_its_features_which_nobody_can_change():
    env = gym.make("BestArm-v0", means="soare,d=3")
    problem = env.unwrapped.problem
    for seed in range(3):
        env.reset(seed=seed)
        np.testing.assert_equal(env.step(4)[4]["true_means"], problem.features @ [2, 0, 0])
    assert not problem.features.flags.writeable
    assert (
        {problem}
        == {pickle.loads(pickle.dumps(problem))}
        != {new_game("BestArm-v0", means="soare,d=3,omega=1").problem}
    )
    env.reset(options={"means": problem.features @ [0, 1, 2]})
    with pytest.raises(ValueError, match="features times some theta"):
        env.reset(options={"means": [0, 0, 0, 1]})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": [1, 2], "theta": [1]}, "a row of equally many numbers for each arm"),
        ({"features": [[1, 2], [3]], "theta": [1, 2]}, "a row of equally many numbers for each arm"),
        ({"features": [[1, 2], [3, math.nan]], "theta": [1, 2]}, "features of arm 1 must be a finite number, not nan"),
        (THREE | {"theta": [1, 2, 3]}, "3 rows, one for each arm, of 2 numbers, so theta must be 2"),
        (THREE | {"theta": [1, math.inf]}, "theta must be a finite number"),
        (THREE | {"theta": None}, "both features and theta"),
        (THREE | {"means": [1, 2, 3]}, "and no means"),
        (THREE | {"n_arms": 4}, "3 arms were given"),
        (THREE | {"paired": True, "n_items": 9}, "cannot be paired"),
        ({"features": np.ones((2, 101)), "theta": np.ones(101)}, "at most 100"),
        ({"means": "soare,d=1"}, "d must be at least 2"),
        ({"means": "sphere", "n_arms": 10**6}, "at most 10,000"),
        ({"means": "sore"}, "did you mean 'soare'"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("BestArm-v0", **arguments)


def test_what_does_not_exist_is_refused_with_what_does():
    with pytest.raises(ValueError, match="TopK-v0 has no linear arms; BestArm-v0 does"):
        gym.make("TopK-v0", k=2, **THREE)
    for spec in AGENTS:
        with pytest.raises(ValueError, match="needs linear arms"):
            evaluate("BestArm-v0", spec)
        with pytest.raises(ValueError, match="needs sigma"):
            evaluate("BestArm-v0", spec, deviations=1, **THREE)


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(0, 3))
def test_the_span_has_the_rank_of_the_features_whatever_their_order_and_units(seed, rank, redundant):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((7, rank)) @ rng.standard_normal((rank, rank + redundant))
    means = features @ rng.standard_normal(rank + redundant)
    order = rng.permutation([*range(7), 0, 3])
    features *= 10.0 ** rng.integers(-12, 12, rank + redundant)
    span = span_of(features[order])
    assert span.points.shape == (7, rank)
    np.testing.assert_equal(span.points, span_of(features).points)
    counts = np.isin(np.arange(9), span.arms[span.basis]).astype(int)
    np.testing.assert_allclose(fitted_means(features[order], counts, means[order] * counts), means[order], atol=1e-8)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("spec", [*AGENTS, "uniform,pulls=30"])
@pytest.mark.parametrize(
    "features",
    [[[1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 1, 0], [0, 0, 0, 0]], [[1, 2, 3, 4]] * 3, [[0, 0, 0, 0]] * 2, [[1, 0, 0, 0]]],
)
def test_duplicate_and_rank_deficient_features_just_work(spec, features):
    results = evaluate("BestArm-v0", spec, features=features, theta=[1, 0, 1, 1], episodes=4, jobs=1)
    assert set(results.episodes["outcome"]) == {"correct"}


@pytest.mark.parametrize(
    ("spec", "episodes", "pulls", "its_error"),
    [("linear-race", 600, 1105, 17), ("lingape", 150, 5217, 70), ("rage", 150, 6119, 183), ("xy-static", 30, 2255, 64)],
)
def test_the_pulls_agree_with_an_independent_implementation(spec, episodes, pulls, its_error):
    assert_mean(evaluate("BestArm-v0", spec, episodes=episodes, jobs=1, **SOARE).episodes["samples"], pulls, its_error)


def test_the_race_scores_each_batch_by_a_fit_to_it_alone_against_a_champion_fixed_before():
    game = new_game("BestArm-v0", features=[[1, 0], [1, 0.3]], theta=[5, -1], sigma=1)
    features = game.problem.features
    agent = make_agent("linear-race")
    agent.reset(game.problem, np.random.default_rng(0))
    game.play(agent.act(game.stats))
    total, spread, evidence = 0.0, 0.0, []
    while isinstance(move := agent.act(game.stats), Pull):
        game.play(move)
        inverse = np.linalg.inv(features[move.arm].T * move.times @ features[move.arm])
        difference = features[0] - features[1]
        weight = 1 / (difference @ inverse @ difference)
        total += weight * difference @ inverse @ (game.stats.last_sums @ features[move.arm])
        spread += weight
        evidence.append(log_mixture(total, spread))
    assert max(evidence[:-1]) < math.log(20) <= evidence[-1]


@pytest.mark.parametrize("epsilon", [0, 0.2])
@pytest.mark.parametrize("spec", ["linear-race", "rage"])
def test_delta_is_kept_among_many_arms_that_are_only_just_wrong(spec, epsilon):
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(10), np.eye(10)[0], rng.standard_normal((10, 2))])
    theta = [1e4, epsilon + 0.01, 0, 0]
    arguments = {"delta": 0.3, "epsilon": epsilon, "budget": 10**9, "episodes": 300, "jobs": 1}
    outcomes = evaluate("BestArm-v0", spec, features=features, theta=theta, **arguments).episodes["outcome"]
    # Once the best arm is lost, the others tie and the episode stays undecided. So that counts too.
    assert (outcomes != "correct").mean() <= 0.3 + 4 * math.sqrt(0.3 * 0.7 / 300)


@given(st.integers(0, 10**6))
def test_the_ellipsoid_is_the_one_of_the_proof(seed):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((5, 3))
    counts = rng.integers(1, 400, 5)
    means = features @ rng.standard_normal(3) + rng.standard_normal(5) / np.sqrt(counts)
    rule = EllipsoidRule(new_game("BestArm-v0", features=features, theta=np.ones(3), sigma=1, epsilon=0.1).problem)
    review = rule.review(np.zeros(1, int), StatArrays(counts[None], means[None], means[None]), np.zeros((1, 5)))
    basis = features[rule.span.arms[rule.span.basis]]
    gram, prior = features.T * counts @ features, 100 * basis.T @ basis
    inverse = np.linalg.inv(gram)
    fitted = features @ inverse @ (counts * means @ features)
    differences = features[fitted.argmax()] - features
    level = 2 * math.log(20) + np.linalg.slogdet(np.eye(3) + np.linalg.solve(prior, gram))[1]
    widths = np.sqrt(level * np.diag(differences @ inverse @ (gram + prior) @ inverse @ differences.T))
    assert review.picks[0, 0] == fitted.argmax()
    assert review.needed.any() == (fitted.max() - fitted + 0.1 < widths).any()


def test_the_shield_and_with_stopping_use_the_features():
    env = Shield(gym.make("BestArm-v0", **SOARE))
    observation, info = env.reset(seed=0)
    while not info:
        observation, *_, info = env.step(3)
    assert (info["outcome"], observation["counts"].argmax()) == ("correct", 1)  # the worst arm tells the most
    summary = evaluate("BestArm-v0", with_stopping(lambda stats: Answer(0)), episodes=30, jobs=1, **SOARE)
    assert "linear in the features" in summary.summary["guarantee"][0]
    assert_mean(summary.episodes["samples"], 1068, 22)


def test_a_policy_plays_a_vector_env():
    env = gym.make_vec("BestArm-v0", 2, **THREE)
    policy = as_policy("auto", env)
    observations, info = env.reset(seed=0)
    while not info:
        observations, *_, info = env.step(policy.predict(observations)[0])
    assert info["is_success"].any()


def test_the_leader_is_fitted_so_an_arm_need_not_be_pulled():
    game = new_game("BestArm-v0", features=[[1, 0], [0, 1], [1, 1]], theta=[5, 5], fixed_budget=True, budget=2)
    for arm in (0, 1, 0):
        game.play(Pull(arm))
    assert game.verdict.picks.tolist() == [2]


def test_the_lower_bound_of_unit_vectors_is_that_of_unrelated_arms():
    means = [1.0, 0.7, 0.5, 0.0]
    for epsilon in (0, 0.1):
        linear = lower_bound("BestArm-v0", features=np.eye(4), theta=means, epsilon=epsilon)
        assert linear == pytest.approx(lower_bound("BestArm-v0", means=means, epsilon=epsilon), rel=2e-3)


def test_the_lower_bound_of_a_near_miss_has_its_closed_form():
    """By Elfving's theorem, for the one difference that matters."""
    gap = 2 * (1 - math.cos(0.1))
    size = 1 - math.cos(0.1) + math.sin(0.1)
    assert lower_bound("BestArm-v0", **SOARE) == pytest.approx(2 * (size / gap) ** 2 * 0.9 * math.log(19), rel=2e-3)
    assert optimal_weights("BestArm-v0", **SOARE)[1] == pytest.approx(math.sin(0.1) / size, abs=0.01)


@given(st.integers(0, 10**6))
def test_the_design_for_all_means_has_the_variance_of_kiefer_and_wolfowitz(seed):
    points = np.random.default_rng(seed).standard_normal((12, 3))
    design = optimal_design(points, points, 1e-2)
    assert design.least_variance <= 3 + 1e-9 <= design.variance + 2e-9 <= 3.031


@pytest.mark.usefixtures("blank_figures")
def test_a_run_is_stored_repeated_and_not_mixed_with_other_features(cli):
    line = "run BestArm-v0 --features [[1,0],[0,1],[1,1]] --theta 1,-1 --agent rage --episodes 2 --jobs 1 --out out"
    assert "linear Gaussian instances" in cli(line).out
    assert cli(load_results("out").command.removeprefix("bandit-envs") + " --jobs 1 --out out").status == 0
    assert "the features changed" in cli(line.replace("[1,1]", "[2,2]")).err


def test_the_audits_instances_are_linear_and_include_near_ties():
    games = [new_game("BestArm-v0", **each) for each in hard_instances(QUESTIONS["best_arm"], {"features": "any"})]
    assert all(game.problem.features is not None for game in games)
    assert min(np.ptp(np.sort(game.arms.means)[-2:]) for game in games) < 1e-7


def test_a_constant_added_to_every_mean_changes_no_pull():
    features = [[1, 1, 0], [1, 0, 1], [1, 0.6, 0.6]]
    games = [play("linear-race", "BestArm-v0", features=features, theta=[offset, 1, 0]) for offset in (0, 1e6)]
    assert games[0].stats.counts.tolist() == games[1].stats.counts.tolist()
