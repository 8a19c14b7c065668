import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from support import ENV_IDS

SCORES = pd.DataFrame({"arm": list("aabbcc"), "reward": [0.1, 0.5, 0.2, 0.9, 0.3, 0.3]})
ON_ITEMS = {"data": SCORES.assign(item=list("xyxyxy")), "item_column": "item", "paired": True}
CASES = [
    *((env_id, {}) for env_id in ENV_IDS),
    ("BestArm-v0", {"data": SCORES}),
    ("BestArm-v0", ON_ITEMS),
    ("BestArm-v0", {"paired": True, "n_items": 50, "means": "near-copies"}),
    ("TopK-v0", ON_ITEMS | {"k": 2, "target": "population", "n_items": 9}),
    ("TopK-v0", {"paired": True, "n_items": 20}),
]


def started(env_id, **arguments):
    env = gym.make(env_id, **arguments)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(("env_id", "arguments"), CASES)
def test_passes_both_checkers_without_a_warning(env_id, arguments):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings(action="error"):
        check_env(gym.make(env_id, **arguments).unwrapped)
        check_for_sb3(gym.make(env_id, **arguments).unwrapped)


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_mid_episode(env_id, duplicate):
    env = started(env_id)
    env.step(0)
    twin, n_arms = duplicate(env), env.unwrapped.problem.n_arms
    for step in range(100):
        assert data_equivalence(env.step(step % n_arms), twin.step(step % n_arms), exact=True)


@pytest.mark.slow
def test_works_in_spawned_processes():
    options = {"vectorization_mode": "async", "vector_kwargs": {"context": "spawn"}}
    envs = gym.make_vec("bandit_envs:BestArm-v0", 2, **options)
    envs.reset(seed=0)
    theirs = envs.step([3, 3])[0]["means"][0]
    envs.close()
    assert theirs.tolist() == started("BestArm-v0").step(3)[0]["means"].tolist()


def test_a_seed_also_fixes_later_plain_resets():
    first, second = started("BestArm-v0"), started("BestArm-v0")
    first.reset(), second.reset()
    assert data_equivalence(first.step(0), second.step(0), exact=True)


@pytest.mark.parametrize(
    ("env_id", "arguments", "actions", "outcome", "regret", "loss"),
    [
        ("MeanSign-v0", {"means": [0.7]}, [2], "correct", 0, 0),
        ("MeanSign-v0", {"means": [0.7]}, [1], "wrong", 0.2, 1),
        ("MeanSign-v0", {"means": [0.7], "epsilon": 0.2}, [1], "correct", 0.2, 0),
        ("MeanSign-v0", {"means": [0.7], "threshold": 0.8}, [1], "correct", 0, 0),
        ("MeanSign-v0", {"means": [0.1], "distribution": "gaussian"}, [2], "correct", 0, 0),
        ("BestArm-v0", {"means": [0.5, 0.9, 0.7]}, [4], "correct", 0, 0),
        ("BestArm-v0", {"means": [0.5, 0.9, 0.7]}, [5], "wrong", 0.2, 1),
        ("BestArm-v0", {"means": [0.5, 0.9, 0.7], "epsilon": 0.2}, [5], "correct", 0.2, 0),
        ("BestArm-v0", {"means": [0.3, 0.1 + 0.2]}, [2], "correct", 0, 0),
        ("BestArm-v0", {"means": [0.3, 0.3 + 1e-9]}, [2], "wrong", 1e-9, 1),
        ("TopK-v0", {"means": [0.9, 0.7, 0.5, 0.1], "k": 2}, [5, 4], "correct", 0, 0),
        ("TopK-v0", {"means": [0.9, 0.7, 0.5, 0.1], "k": 2}, [4, 7], "wrong", 0.3, 0.3),
        ("Ranking-v0", {"means": [0.5, 0.9, 0.7]}, [4, 5, 3], "correct", 0, 0),
        ("Ranking-v0", {"means": [0.5, 0.9, 0.7], "epsilon": 0.3}, [3, 5, 4], "wrong", 0.4, 1),
    ],
)
def test_verdicts(env_id, arguments, actions, outcome, regret, loss):
    env = started(env_id, **arguments)
    for action in actions[:-1]:
        assert env.step(action)[1:] == (0.0, False, False, {})
    _, reward, terminated, truncated, info = env.step(actions[-1])
    assert (terminated, truncated, info["outcome"]) == (True, False, outcome)
    assert (info["regret"], reward) == pytest.approx((regret, -loss), abs=1e-12)


def test_the_last_allowed_pull_is_made_and_may_be_followed_by_an_answer():
    env = started("BestArm-v0", means=[1, 0], budget=100_000, cost=0.01)
    for _ in range(100_000):
        step = env.step(0)
    assert step[1:] == (-0.01, False, False, {})
    assert env.get_wrapper_attr("action_masks")().tolist() == [False, False, True, True]
    assert copy.deepcopy(env).step(2)[4]["outcome"] == "correct"
    _, reward, terminated, truncated, info = env.step(0)
    assert (reward, terminated, truncated, info["outcome"], info["samples"]) == (-1, True, False, "undecided", 100_000)


def test_a_repeated_choice_costs_budget_and_is_no_sample():
    env = started("TopK-v0", means=[1, 1, 0], k=2, budget=2, cost=0.1)
    env.step(2), env.step(3)
    observation, reward, *_ = env.step(3)
    assert (reward, observation["counts"].sum(), observation["chosen"].tolist()) == (-0.1, 1, [1, 0, 0])
    assert env.get_wrapper_attr("action_masks")().tolist() == [False] * 4 + [True] * 2
    _, reward, _, _, info = env.step(3)
    assert (info["outcome"], reward) == ("undecided", -0.5)  # the one pulled arm is among the leaders


def test_observations_are_finite_fresh_and_hide_the_truth():
    env = gym.make("BestArm-v0", means=[1, 0], distribution="bernoulli")
    first, info = env.reset(seed=0)
    second = env.step(0)[0]
    kept = copy.deepcopy((first, second))
    env.step(0), env.step(1), env.reset()
    assert data_equivalence((first, second), kept, exact=True)
    assert (info, set(second)) == ({}, {"counts", "means", "variances"})
    assert all(np.isfinite(values).all() for seen in kept for values in seen.values())


@pytest.mark.parametrize("action", [-1, 20, 1.5, None, "0"])
def test_an_action_outside_the_space_is_refused(action):
    with pytest.raises(ValueError, match="integers 0 to 19"):
        started("BestArm-v0").unwrapped.step(action)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("BestArm-v0", {"delta": 2}, "delta must lie strictly between 0 and 1"),
        ("BestArm-v0", {"delta": 0}, "delta must lie strictly between 0 and 1"),
        ("BestArm-v0", {"means": [1, float("nan")]}, "finite number, not nan"),
        ("BestArm-v0", {"means": [1, float("inf")]}, "finite number, not inf"),
        ("BestArm-v0", {"means": [1.2, 0], "distribution": "bernoulli"}, "1.2 is impossible"),
        ("BestArm-v0", {"means": "normal", "distribution": "bernoulli"}, "is impossible"),
        ("Threshold-v0", {"threshold": 0.8}, "comes from the instance gap"),
        ("BestArm-v0", {"means": "power,alpha={[1]}"}, "alpha must be"),
        ("BestArm-v0", {"means": "powr"}, "did you mean 'power'"),
        ("BestArm-v0", {"means": "power,alfa=1"}, "choose from: alpha"),
        ("BestArm-v0", {"means": [1, 0], "n_arms": 3}, "2 arms were given"),
        ("BestArm-v0", {"means": lambda rng, n: [0.5]}, "1 means for n_arms = 10"),
        ("BestArm-v0", {"n_arms": 10**9}, "at most 10,000,000"),
        ("BestArm-v0", {"sigma": -1}, "sigma must be above 0"),
        ("BestArm-v0", {"epsilon": -1}, "epsilon must be at least 0"),
        ("BestArm-v0", {"budget": 1.5}, "whole number"),
        ("BestArm-v0", {"detla": 0.1}, "did you mean 'delta'"),
        ("BestArm-v0", {"distribution": "poisson"}, "choose from: gaussian, bernoulli"),
        ("BestArm-v0", {"means": [1, 0], "data": SCORES}, "not data and means"),
        ("BestArm-v0", {"data": SCORES, "bounds": (0, 0.6)}, "'b' has a reward of 0.9"),
        ("TopK-v0", {"n_arms": 5, "k": 6}, "choose k from 1 to 5"),
        ("MeanSign-v0", {"means": [0.1, 0.2]}, "one arm, not 2"),
    ],
)
def test_a_bad_argument_is_named(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)


def test_rendering_shows_estimates_and_counts():
    env = started("BestArm-v0", data=SCORES, render_mode="ansi")
    env.step(2), env.step(2)
    assert env.render().splitlines()[-1].split()[:3] == ["c", "0.3", "2"]
    env = started("TopK-v0", render_mode="rgb_array")
    empty = env.render()
    env.step(0)
    assert empty.shape == (480, 640, 3)
    assert (env.render() != empty).any()


def test_only_the_last_frame_shows_the_answer_and_the_truth():
    env = started("BestArm-v0", means=[0.125, 7.75], render_mode="ansi")
    env.step(0)
    assert "7.75" not in env.render()
    env.step(2)
    *_, last_arm, closing = env.render().splitlines()
    assert (last_arm.split(), closing) == (["1", "-", "7.75", "0"], "The answer is wrong: arm 0")
    env = started("MeanSign-v0", budget=1, render_mode="ansi")
    env.step(0), env.step(0)
    assert env.render().endswith("Undecided: there was no answer.\n")


def test_a_films_axes_stay_put_and_give_nothing_away():
    def film(second_mean):
        env = started("BestArm-v0", means=[0, second_mean], render_mode="rgb_array")
        return np.array([(env.step(0), env.render())[1] for _ in range(3)])

    frames = film(1)
    assert (frames == film(50)).all()
    assert (frames[:, 425:] == frames[0, 425:]).all()  # The ticks and their labels are down there.


@pytest.mark.parametrize(
    ("env_id", "means", "actions", "warns"),
    [
        ("BestArm-v0", [0, 1, 2], [0, 1], True),
        ("BestArm-v0", [0, 0, 0], [0, 1, 2], False),
        ("MeanSign-v0", 0.9, [0], True),
        ("MeanSign-v0", 0.501, [0], False),
    ],
)
def test_a_policy_that_plainly_never_answers_gets_one_warning(env_id, means, actions, warns, recwarn):
    env = gym.make(env_id, means=means).unwrapped
    for _ in range(2):
        env.reset(seed=0)
        for step in range(20_001):
            env.step(actions[step % len(actions)])
    assert ["BestArmStopping-v0" in str(each.message) for each in recwarn] == [True] * warns
