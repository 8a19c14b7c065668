"""Each env's seeded episodes stay as episodes.json records them. An env that has to change gets a new id."""

import json
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest

from bandit_envs import wrappers

RECORDED = json.loads(Path(__file__).with_name("episodes.json").read_text())
SCORES = pd.DataFrame({"arm": list("aaabbbccc"), "reward": [3, 4, 5, 1, 2, 4, 0, 1, 1]})
EPISODES = {
    "sign": ("MeanSign-v0", {}),
    "sign, gaussian": ("MeanSign-v0", {"distribution": "gaussian", "means": 0.3, "sigma": 2}),
    "best arm": ("BestArm-v0", {}),
    "best arm, random means": ("BestArm-v0", {"means": "normal", "n_arms": 4}),
    "best arm, table": ("BestArm-v0", {"data": SCORES, "minimize": True}),
    "best arm, cut off": ("BestArm-v0", {"means": [0.2, 0.5], "distribution": "bernoulli", "budget": 5}),
    "top k": ("TopK-v0", {"n_arms": 6, "k": 2}),
    "ranking": ("Ranking-v0", {"n_arms": 3}),
    "threshold": ("Threshold-v0", {"n_arms": 3}),
    "shared items": ("BestArm-v0", {"means": [0.8, 0.5, 0.3], "paired": True, "n_items": 20}),
    "unknown variances": ("BestArm-v0", {"means": [1, 0], "deviations": [0.5, 2]}),
    "linear arms": ("BestArm-v0", {"means": "soare"}),
}
WRAPPED = {
    "StopAction": wrappers.StopAction,
    "Shield": wrappers.Shield,
    "ScaledFeatures": lambda env: wrappers.ScaledFeatures(wrappers.StopAction(env)),
    "GeometricBatches": lambda env: wrappers.GeometricBatches(env, growth=1.0),
}


def episode_of(env):
    """Pull nine times, then take the other actions in turn until the episode ends."""
    n_arms = env.unwrapped.problem.n_arms
    observation, info = env.reset(seed=3)
    rewards = []
    answers = [*range(n_arms, env.action_space.n)] * 200
    for action in [*(step % n_arms for step in range(9)), *answers]:
        observation, reward, terminated, truncated, info = env.step(action)
        rewards.append(reward)
        if terminated or truncated:
            break
    return {"observation": observation, "rewards": rewards, "ends": [terminated, truncated], "info": info}


def vector_steps_of(envs):
    envs.reset(seed=3)
    envs.action_space.seed(4)
    steps = [envs.step(envs.action_space.sample()) for _ in range(12)]
    observations, rewards, ends, *_ = zip(*steps, strict=True)
    totals = {key: [each[key].sum() for each in observations] for key in observations[0]}
    return {"totals": totals, "rewards": rewards, "ends": ends}


def differences(recorded, today, where=""):
    """An observation or an info may gain keys."""
    if isinstance(recorded, dict) and isinstance(today, dict):
        for key, value in recorded.items():
            yield from differences(value, today.get(key, "missing"), f"{where}/{key}")
    elif isinstance(recorded, list) and isinstance(today, list) and len(recorded) == len(today):
        for place, (value, now) in enumerate(zip(recorded, today, strict=True)):
            yield from differences(value, now, f"{where}/{place}")
    elif today != (pytest.approx(recorded, rel=1e-6) if isinstance(recorded, float) else recorded):
        yield f"{where}: {recorded!r} became {today!r}"


def assert_recorded(label, played):
    today = json.loads(json.dumps(played, default=lambda array: array.tolist()))
    assert list(differences(RECORDED[label], today)) == []


@pytest.mark.parametrize("label", EPISODES)
def test_an_env_alone_and_as_a_vector(label):
    env_id, arguments = EPISODES[label]
    assert_recorded(label, episode_of(gym.make(env_id, **arguments)))
    assert_recorded(f"{label}, as a vector", vector_steps_of(gym.make_vec(env_id, 2, **arguments)))


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapped_env(name):
    assert_recorded(name, episode_of(WRAPPED[name](gym.make("BestArm-v0", means=[4.0, 0.0, -1.0]))))


def test_the_comparison_allows_additions_and_sees_changes():
    assert list(differences({"a": [1.0]}, {"a": [1.0], "b": 2})) == []
    assert len(list(differences({"a": [1.0], "b": 2, "c": [1]}, {"a": [1.1], "c": [1, 2]}))) == 3
