"""The environments where arms share items."""

import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs import Pull
from bandit_envs.agents import as_policy, make_agent
from bandit_envs.game.cells import Cells
from bandit_envs.game.stats import evidence_of
from bandit_envs.stopping.certificate import Certificate
from bandit_envs.wrappers import GeometricBatches, Shield, StopAction
from support import assert_mean, assert_rate, new_game, play

# A score says which cell it is: 10 times the arm, plus the item.
LABELLED = {
    "data": pd.DataFrame(
        [(f"arm {arm}", f"item {item}", 10 * arm + item) for arm in range(3) for item in range(6)],
        columns=["arm", "item", "reward"],
    ),
    "item_column": "item",
    "paired": True,
}
DRAWN = {"paired": True, "n_items": 40, "means": [0.9, 0.5, 0.2]}
CASES = [
    ("BestArm-v0", LABELLED),
    ("BestArm-v0", DRAWN | {"target": "population"}),
    ("BestArm-v0", {"paired": True, "n_items": 50, "means": "near-copies"}),
    ("TopK-v0", LABELLED | {"k": 2, "target": "population", "n_items": 9}),
    ("TopK-v0", {"paired": True, "n_items": 20}),
]


def all_cells(game):
    game.play(Pull(np.arange(game.problem.n_arms), game.problem.n_items))
    return np.array([game.stats.scores(arm) for arm in range(game.problem.n_arms)])


def last_info(env, seed, choose):
    observation, info = env.reset(seed=seed)
    while not info:
        observation, _, _, _, info = env.step(choose(observation))
    return info


def test_all_arms_meet_each_item_once_in_one_uniform_order():
    tables = np.array([all_cells(new_game("BestArm-v0", seed, **LABELLED)) for seed in range(120)])
    items = tables - 10 * np.arange(3)[:, None]
    assert (items == items[:, :1]).all()
    assert (np.sort(items) == np.arange(6)).all()
    for item in range(6):
        assert_rate(items[:, 0, 0] == item, 1 / 6)


def test_a_population_draws_the_items_with_replacement():
    table = all_cells(new_game("BestArm-v0", **LABELLED, target="population", n_items=3000))
    assert (table[2] - table[0] == 20).all()
    assert_rate(table[0, 1:] == table[0, :-1], 1 / 6)


def test_a_drawn_table_has_exactly_its_means_and_arms_that_agree():
    game = new_game("BestArm-v0", paired=True, n_items=1000, means=[0.6004, 0.5])
    table = all_cells(game)
    assert table.mean(axis=1).tolist() == game.arms.means.tolist() == [0.6, 0.5]
    assert np.corrcoef(table)[0, 1] > 0.4


def test_a_drawn_population_has_its_means_on_average():
    table = all_cells(new_game("BestArm-v0", **DRAWN | {"n_items": 5000}, target="population"))
    for scores, mean in zip(table, DRAWN["means"], strict=True):
        assert_rate(scores, mean)


@pytest.mark.parametrize(
    ("spec", "gap"), [("opposed,gap=0.02", 0.02), ("rare-wins,gap=0.001", 0.001), ("near-copies", 0.01)]
)
def test_in_a_named_table_the_top_arms_lead_by_the_gap(spec, gap):
    game = new_game("TopK-v0", paired=True, n_items=100, means=spec, n_arms=5, k=2)
    means = all_cells(game).mean(axis=1)
    np.testing.assert_allclose(means, game.arms.means)
    np.testing.assert_allclose(means.max() - np.sort(means), [gap, gap, gap, 0, 0], atol=1e-12)


def test_a_pull_is_cut_to_the_items_left_and_one_that_draws_nothing_is_illegal():
    game = new_game("BestArm-v0", **LABELLED)
    game.play(Pull([0, 1, 0], [4, 1, 4]))
    scores = game.stats.scores(0)
    assert game.stats.counts.tolist() == [6, 1, 0]
    assert game.stats.last_sums.tolist() == [scores[:4].sum(), 10 + scores[0], scores[4:].sum()]
    assert game.stats.variances[0] == pytest.approx(scores.var())
    with pytest.raises(ValueError, match="read-only"):
        scores[0] = 1
    with pytest.raises(ValueError, match="arm 0 has been scored on all 6 items"):
        game.play(Pull(0))


def test_independent_arms_have_no_single_scores():
    with pytest.raises(ValueError, match="only where the arms share items"):
        new_game("BestArm-v0").stats.scores(0)


@given(st.lists(st.tuples(st.integers(0, 3), st.lists(st.floats(0, 1), max_size=20))))
def test_cells_keep_what_they_are_given(batches):
    cells = Cells(4)
    for arm, scores in batches:
        cells.extend(arm, np.array(scores))
    for arm in range(4):
        assert cells.scores(arm).tolist() == [score for own, scores in batches if own == arm for score in scores]


def test_a_finished_arm_is_masked_and_pulling_it_wastes_a_move():
    env = gym.make("BestArm-v0", **LABELLED).unwrapped
    assert env.problem.budget == 18
    env.reset(seed=0)
    for _ in range(6):
        assert env.action_masks().all()
        env.step(1)
    assert env.action_masks().tolist() == [True, False, True, True, True, True]
    assert StopAction(env).action_masks().tolist() == [True, False, True, True]
    observation, reward, terminated, _, _ = env.step(1)
    assert (observation["counts"].tolist(), observation["means"][1], reward, terminated) == ([0, 6, 0], 12.5, -0.001, 0)
    info = last_info(env, 0, lambda _: 1)
    assert (info["outcome"], info["samples"]) == ("undecided", 6)


def test_a_population_that_runs_out_of_items_is_undecided():
    env = gym.make("BestArm-v0", **LABELLED, target="population")
    env.reset(seed=0)
    assert [env.step(0)[4].get("outcome") for _ in range(7)] == [None] * 6 + ["undecided"]


@pytest.mark.slow
@pytest.mark.parametrize(("env_id", "arguments"), CASES)
def test_one_copy_of_the_vector_env_is_the_single_env(env_id, arguments):
    env = gym.make(env_id, **arguments).unwrapped
    envs = gym.make_vec(env_id, 1, **arguments, autoreset_mode="SameStep")
    env.reset(seed=3)
    envs.reset(seed=3)
    chances = np.ones(env.action_space.n)
    chances[0] = 30 * len(chances)  # so that arm 0 is finished
    has_masked = False
    for action in np.random.default_rng(0).choice(len(chances), 300, p=chances / chances.sum()):
        observation, reward, terminated, _, _ = env.step(action)
        if terminated:
            observation, _ = env.reset()
        observations, rewards, ended, _, _ = envs.step([action])
        np.testing.assert_equal({key: each[0] for key, each in observations.items()}, observation)
        np.testing.assert_equal(
            (rewards[0], ended[0], envs.action_masks()[0]), (reward, terminated, env.action_masks())
        )
        has_masked |= not env.action_masks()[0]
    assert has_masked


def test_each_copy_has_an_order_of_its_own():
    envs = gym.make_vec("BestArm-v0", 600, **LABELLED)
    envs.reset(seed=0)
    envs.step(np.zeros(600, int))
    means = envs.step(np.full(600, 2))[0]["means"]
    assert (means[:, 2] - means[:, 0] == 20).all()
    assert_rate(means[:, 0] == 0, 1 / 6)


@pytest.mark.slow
def test_an_env_goes_on_after_pickling():
    env = Shield(gym.make("BestArm-v0", **DRAWN))
    env.reset(seed=0)
    for _ in range(10):
        env.step(3)
    twin = pickle.loads(pickle.dumps(env))
    info = {}
    while not info:
        step = env.step(3)
        np.testing.assert_equal(twin.step(3), step)
        info = step[4]


@pytest.mark.parametrize("action", [0, 3])
@pytest.mark.parametrize("batches", [lambda env: env, GeometricBatches])
def test_the_shield_ends_a_tie_whatever_the_policy(action, batches):
    env = Shield(batches(gym.make("BestArm-v0", **DRAWN | {"means": [0.5, 0.5, 0.1]})))
    for seed in range(5):
        info = last_info(env, seed, lambda _: action)
        assert info["outcome"] == "correct"
        assert info["samples"] < 120


def test_the_shield_stops_at_the_first_cell_that_completes_the_certificate():
    env = Shield(gym.make("BestArm-v0", **DRAWN))
    for seed in range(5):
        _, info = env.reset(seed=seed)
        while not info:
            seen = evidence_of(env.unwrapped.episode.game.stats)
            is_proved = not Certificate(env.problem).unsettled(seen, np.array([0])).any()
            assert env.action_masks()[3] == is_proved
            info = env.step(3)[4]
            assert bool(info) == is_proved


def test_the_shield_leaves_a_population_undecided():
    env = Shield(gym.make("BestArm-v0", **DRAWN | {"means": [0.5, 0.5, 0.1]}, target="population", delta=1e-6))
    assert last_info(env, 0, lambda _: 3)["outcome"] == "undecided"


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["paired-race", "lockstep-race", "t-race"])
def test_as_policy_gives_an_agent_its_single_scores(spec):
    table = np.random.default_rng(0).random((30, 3)) * [1, 0.6, 0.2]
    arguments = {"data": pd.DataFrame(table, columns=list("abc")), "arms_in_columns": True, "paired": True}
    env = gym.make("BestArm-v0", **arguments)
    policy = as_policy(spec, env)
    state = None

    def choose(observation):
        nonlocal state
        action, state = policy.predict(observation, state if observation["counts"].any() else None)
        return action

    stepped = [last_info(env, seed, choose)["samples"] for seed in range(40)]
    direct = [play(make_agent(spec), "BestArm-v0", seed, **arguments).stats.total for seed in range(40)]
    assert_mean(np.subtract(stepped, direct), 0)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("BestArm-v0", {"paired": True}, "no items to pair on"),
        ("BestArm-v0", LABELLED | {"item_column": None}, "items to pair on"),
        ("BestArm-v0", {"paired": True, "arms": object()}, "a simulator draws afresh"),
        ("BestArm-v0", DRAWN | {"distribution": "gaussian"}, "needs bounded scores"),
        ("BestArm-v0", LABELLED | {"sigma": 1}, "needs bounded scores"),
        ("BestArm-v0", LABELLED | {"bounds": (0, 1)}, "bounds"),
        ("BestArm-v0", LABELLED | {"n_items": 5}, "the table has 6"),
        ("BestArm-v0", DRAWN | {"n_items": 0}, "n_items"),
        ("BestArm-v0", DRAWN | {"n_items": 10**9}, "n_items, for 3 arms"),
        ("BestArm-v0", DRAWN | {"target": "sample"}, "table.*population"),
        ("BestArm-v0", DRAWN | {"means": [1.5, 0]}, "impossible"),
        ("BestArm-v0", {"target": "population"}, "needs paired"),
        ("BestArm-v0", {"n_items": 10}, "needs paired"),
        ("BestArm-v0", {"means": "opposed"}, "needs paired and n_items"),
        ("Ranking-v0", DRAWN, "cannot be paired; that is for BestArm-v0"),
    ],
)
def test_bad_input_names_its_cause(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)
