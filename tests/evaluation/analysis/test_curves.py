"""Regret and error against pulls."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bandit_envs import Answer, Pull
from bandit_envs.episodes.checkpoints import WatchedGame, complete
from bandit_envs.evaluation import evaluate, load_results
from bandit_envs.evaluation.harness import make_plan, run_plan
from support import Sweep, new_game, untimed

pytestmark = pytest.mark.slow

TWO_ARMS = {"means": [0.2, 0.0], "sigma": 1, "fixed_budget": True, "budget": 400, "jobs": 1}


class Coin:
    means, bounds = (0.7, 0.4), (0, 1)

    def sample(self, arm, rng):
        return rng.random() < self.means[arm]


class Moody:
    """Its recommendation draws from its generator."""

    def reset(self, problem, rng):
        self.rng = rng

    def act(self, stats):
        return Pull(int(self.rng.integers(2))) if stats.total < 50 else Answer(int(stats.means.argmax()))

    def recommend(self, stats):
        self.rng.random()
        return int(stats.means.argmin())


class Together(Sweep):
    def reset_many(self, problem, rngs):
        pass

    def play_many(self, games):
        while playing := [game for game in games if not game.is_over]:
            for game in playing:
                game.play(self.act(game.stats))


@pytest.mark.parametrize(
    ("env_id", "agents", "arguments"),
    [
        (
            "BestArm-v0",
            ["eb-tc", "successive-rejects", "uniform", Moody, Together(9)],
            {"means": [0.2, 0], "budget": 99},
        ),
        ("BestArm-v0", ["uniform,pulls=20"], {"arms": Coin()}),
        ("BestArm-v0", ["paired-race"], {"paired": True, "n_items": 30}),
        ("BestArm-v0", ["rage"], {"means": "soare,omega=1"}),
        ("MeanSign-v0", ["karp-kleinberg"], {}),
        ("TopK-v0", ["optmai"], {"n_arms": 9, "k": 3}),
        ("Ranking-v0", ["uniform,pulls=9"], {}),
        ("Threshold-v0", ["threshold-race"], {"budget": 99}),
    ],
)
def test_looking_changes_no_episode_and_a_curve_ends_at_the_results(env_id, agents, arguments):
    plain = evaluate(env_id, agents, episodes=6, jobs=1, **arguments)
    budget = new_game(env_id, **arguments).problem.budget
    watched = evaluate(env_id, agents, episodes=6, jobs=1, checkpoints=[0, 1, 7, 8, 33, budget], **arguments)
    pd.testing.assert_frame_equal(untimed(watched.episodes), untimed(plain.episodes))
    last = watched.curves.query("pulls == @budget")
    for name in ("agent", "mean_regret", "misidentification_rate", "mean_regret_high"):
        assert last[name].tolist() == pytest.approx(plain.summary[name].tolist())
    assert (len(watched.curves), len(plain.curves)) == (6 * len(agents), 0)


@pytest.mark.parametrize("agent", ["uniform", "eb-tc,slack=1,shares=halves"], ids=["one move", "single pulls"])
def test_even_sampling_has_the_error_of_its_closed_form(agent):
    curves = evaluate("BestArm-v0", agent, episodes=2000, checkpoints=[0, 10, 100, 250], **TWO_ARMS).curves
    expected = stats.norm.sf(0.2 * np.sqrt(curves["pulls"] / 4))
    assert (abs(curves["misidentification_rate"] - expected) < 4 * math.sqrt(0.25 / 2000)).all()
    np.testing.assert_allclose(curves["mean_regret"], 0.2 * curves["misidentification_rate"])


def test_a_move_is_shared_out_in_its_proportions():
    game = WatchedGame(new_game("BestArm-v0", n_arms=3).scenario, np.random.default_rng(0), np.array([2, 4, 14, 35]))
    for move in (Pull(1, 2), Pull(1, 2), Pull([0, 2, 0], [20, 10, 20])):
        game.play(move)
    complete(game.snapshots, game.arms, game.rng)
    assert game.snapshots.tally.counts.tolist() == [[0, 2, 0], [0, 4, 0], [8, 4, 2], [25, 4, 6]]


def test_the_recommendation_counts_until_the_answer_does():
    curves = evaluate(
        "BestArm-v0", Moody, means=[9, 0], epsilon=10, episodes=5, jobs=1, checkpoints=[49, 50, 99]
    ).curves
    assert curves["mean_regret"].tolist() == [9, 0, 0]
    assert (curves["misidentification_rate"].tolist(), curves["beyond_epsilon_rate"].max()) == ([1, 0, 0], 0)


def test_curves_are_stored_and_resume_and_are_not_mixed(tmp_path):
    def run(folder, episodes, checkpoints=(10, 50)):
        plan = make_plan("BestArm-v0", "uniform,pulls=9", episodes, 0, {}, checkpoints=checkpoints)
        return run_plan(plan, out=folder, jobs=1, report=False).curves

    run(tmp_path, 3)
    pd.testing.assert_frame_equal(run(tmp_path, 9), run(None, 9))
    pd.testing.assert_frame_equal(load_results(tmp_path).curves, run(None, 9))
    assert load_results(tmp_path).command.endswith("--checkpoints 10,50")
    with pytest.raises(ValueError, match="checkpoints changed"):
        run(tmp_path, 9, [10])


def test_each_problem_of_a_suite_has_the_checkpoints_within_its_budget(tmp_path):
    suite = 'env = "TopK-v0"\nagents = ["uniform"]\nepisodes = 2\n[[problems]]\nsweep = { budget = [100, 300] }'
    (tmp_path / "suite.toml").write_text(suite)
    assert evaluate(tmp_path / "suite.toml", checkpoints=[300, 100], jobs=1).curves["pulls"].tolist() == [100, 100, 300]


@pytest.mark.parametrize(
    ("checkpoints", "message"),
    [
        ([10, 401], "the checkpoint 401 is beyond the budget of 400 pulls"),
        ([-1], "at least 0"),
        ([1.5], "whole number"),
        ("many", "whole number, not 'many'"),
        (range(10**12), "at most 1,000"),
    ],
)
def test_a_mistake_is_named(checkpoints, message):
    with pytest.raises(ValueError, match=message):
        evaluate("BestArm-v0", "uniform", checkpoints=checkpoints, **TWO_ARMS)


def test_the_leaders_of_linear_arms_are_fitted_with_each_episodes_own_features():
    arms = {"features": [[1, 0], [0, 1], [1, 1], [2, 0.5]], "theta": [1, 3], "sigma": 1e-3}
    curves = evaluate("BestArm-v0", Sweep(1), episodes=30, jobs=1, checkpoints=[0, 2], **arms).curves
    assert (curves["mean_regret"] > 0).tolist() == [True, False]
