"""`as_policy` under wrappers: it plays the agent's own game, or refuses."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from bandit_envs.agents import as_policy
from bandit_envs.wrappers import GeometricBatches, ScaledFeatures, Shield, StopAction

pytestmark = pytest.mark.slow


def make(**arguments):
    return gym.make("BestArm-v0", means=[0.0, 1.0, 0.3], **arguments)


def episode(policy, env):
    observation, info = env.reset(seed=0)
    while not info:
        observation, *_, info = env.step(policy.predict(observation)[0])
    return info["outcome"], info["samples"]


def swapped_answers(env):
    return wrappers.TransformAction(env, lambda action: {3: 4, 4: 3}.get(action, action), None)


def showing(**changes):
    def change(seen):
        return seen | {key: function(seen[key]) for key, function in changes.items()}

    return lambda env: wrappers.TransformObservation(env, change, None)


class Twice(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Negated(gym.Wrapper):
    def step(self, action):
        seen, *rest = self.env.step(action)
        return seen | {"means": -seen["means"]}, *rest


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (GeometricBatches, "GeometricBatches"),
        (lambda env: GeometricBatches(env).unwrapped, "GeometricBatches"),
        (lambda env: gym.vector.SyncVectorEnv([make, lambda: GeometricBatches(env)]), "GeometricBatches"),
        (lambda env: gym.vector.SyncVectorEnv([make, lambda: make(sigma=5)]), "copies of one problem"),
        (StopAction, "own actions"),
        (Shield, "own actions"),
        (swapped_answers, "own actions"),
        (ScaledFeatures, "own observations"),
        (wrappers.FlattenObservation, "own observations"),
    ],
)
def test_a_wrapper_that_changes_the_game_is_refused_at_once(wrap, message):
    with pytest.raises(ValueError, match=message):
        as_policy("auto", wrap(make()))


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (Twice, "do not follow from the policy's last action"),
        (showing(counts=np.log1p), "do not follow from the policy's last action"),
        (Negated, "alters their values"),
        (showing(variances=np.zeros_like), "alters their values"),
    ],
)
def test_one_that_shows_only_in_play_is_refused_before_an_answer(wrap, message):
    env = wrap(make())
    with pytest.raises(ValueError, match=message):
        episode(as_policy("auto", env), env)


@pytest.mark.slow
def test_normalised_means_in_a_vec_env_are_refused():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    envs = VecNormalize(DummyVecEnv([make] * 2), norm_obs_keys=["means"])
    policy = as_policy("auto", envs)
    seen = envs.step(policy.predict(envs.reset())[0])[0]
    with pytest.raises(ValueError, match="alters their values"):
        policy.predict(seen)


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.RecordEpisodeStatistics,
        lambda env: wrappers.TransformReward(env, abs),
        lambda env: wrappers.TransformAction(env, int, None),
        lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 10**6), flatten=False),
        lambda env: GeometricBatches(env, growth=0),
        showing(means=np.float32),
    ],
)
def test_a_harmless_wrapper_changes_nothing(wrap):
    env = wrap(make())
    assert episode(as_policy("auto", env), env) == episode(as_policy("auto", make()), make())


def test_a_policy_pickles_and_plays_another_env_of_its_problem():
    env = wrappers.TransformReward(make(), lambda reward: reward)
    policy = as_policy("auto", env)
    episode(policy, env)
    assert episode(policy, make())[0] == episode(pickle.loads(pickle.dumps(policy)), make())[0] == "correct"


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_it_plays_through_autoresets_and_spent_budgets(mode):
    envs = wrappers.vector.RecordEpisodeStatistics(gym.make_vec("BestArm-v0", 3, mode, means=[0, 1], budget=25))
    policy = as_policy("auto", envs)
    seen, _ = envs.reset(seed=0)
    outcomes = set()
    for _ in range(200):
        seen, _, ended, _, info = envs.step(policy.predict(seen)[0])
        outcomes.update(info["outcome"][ended] if ended.any() else [])
    assert outcomes == {"correct", "undecided"}


def test_the_shield_refuses_to_answer_through_swapped_actions():
    with pytest.raises(ValueError, match="put your ActionWrapper outside it"):
        Shield(swapped_answers(make()))


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_a_long_batch_is_not_taken_for_a_stuck_policy():
    env = gym.make("BestArm-v0", n_arms=2)
    env.unwrapped.patience = 2500
    policy = as_policy("uniform,pulls=3000", env)
    observation, _ = env.reset(seed=0)
    for _ in range(2600):
        observation, *_ = env.step(policy.predict(observation)[0])
    assert observation["counts"].sum() == 2600
