import pickle

import gymnasium as gym
import numpy as np
import pytest

from bandit_envs.episodes.simulated import OUTCOMES
from bandit_envs.wrappers import (
    ArmFeatures,
    ExpectedGain,
    GeometricBatches,
    NumericInfo,
    ScaledFeatures,
    Shield,
    StopAction,
)
from support import assert_rate

SHORT = {"budget": 60, "epsilon": 0.4, "delta": 0.3}
PROBLEMS = {
    "sign": ("MeanSign-v0", SHORT),
    "best arm": ("BestArm-v0", SHORT | {"means": "normal", "n_arms": 3}),
    "top k": ("TopK-v0", SHORT | {"n_arms": 4, "k": 2}),
    "ranking": ("Ranking-v0", SHORT | {"n_arms": 3, "sigma": 0.2}),
    "threshold": ("Threshold-v0", SHORT | {"n_arms": 2}),
    "shared items": ("BestArm-v0", SHORT | {"means": [0.9, 0.4, 0.1], "paired": True, "n_items": 25}),
    "unknown noise": ("BestArm-v0", SHORT | {"means": [2, 0], "deviations": [1, 0.5]}),
    "linear": ("BestArm-v0", SHORT | {"means": "soare,d=2", "sigma": 0.3}),
}
STACKS = {
    "stop": lambda env: ScaledFeatures(StopAction(ExpectedGain(GeometricBatches(env, 0.5)))),
    "shield": lambda env: ArmFeatures(ExpectedGain(Shield(GeometricBatches(env, 0.5)))),
    "picks": lambda env: NumericInfo(ScaledFeatures(ExpectedGain(env))),
}


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_one_copy_plays_the_single_envs_episodes(problem, stack, mode):
    env_id, arguments = PROBLEMS[problem]
    env = STACKS[stack](gym.make(env_id, **arguments))
    envs = STACKS[stack](gym.make_vec(env_id, 1, autoreset_mode=mode, **arguments))
    assert (envs.single_observation_space, envs.single_action_space) == (env.observation_space, env.action_space)
    env.action_space.seed(0)
    observation, _ = env.reset(seed=1)
    observations, _ = envs.reset(seed=1)
    episodes = 0
    while episodes < 4:
        np.testing.assert_array_equal(observations[0], observation)
        np.testing.assert_array_equal(envs.action_masks()[0], env.action_masks())
        action = env.action_space.sample()
        observation, reward, terminated, _, info = env.step(action)
        observations, rewards, ends, _, infos = envs.step([action])
        assert (rewards[0], ends[0]) == (pytest.approx(reward), terminated)
        if terminated:
            episodes += 1
            np.testing.assert_array_equal(infos.get("final_obs", observations)[0], observation)
            np.testing.assert_equal({key: infos.get("final_info", infos)[key][0] for key in info}, info)
            observation, _ = env.reset()
            if mode == "NextStep":
                observations = envs.step([0])[0]


def test_copies_do_not_disturb_each_other():
    """Without noise, a copy's observations follow from its own actions."""

    def wrapped(copies):
        envs = gym.make_vec("TopK-v0", copies, means=[1, 0, 1, 0, 0], k=2, budget=9, autoreset_mode="SameStep")
        envs = ArmFeatures(StopAction(GeometricBatches(envs, 1.0)))
        envs.reset(seed=0)
        return envs

    actions = np.random.default_rng(0).integers(6, size=(30, 5))
    envs = wrapped(5)
    together = np.array([envs.step(each)[0] for each in actions])
    for copy in range(5):
        env = wrapped(1)
        np.testing.assert_array_equal([env.step(each[[copy]])[0][0] for each in actions], together[:, copy])


def test_the_shield_holds_every_copy_to_delta_and_pickles():
    envs = Shield(GeometricBatches(gym.make_vec("BestArm-v0", 400, means=[0.0, 0.1], delta=0.1), 0.5))
    envs.reset(seed=0)
    envs = pickle.loads(pickle.dumps(NumericInfo(envs)))
    outcomes = np.full(400, -1)
    while (outcomes < 0).any():
        outcomes = np.where(outcomes < 0, envs.step(np.full(400, 2))[4]["outcome"], outcomes)  # always asking to stop
    assert set(outcomes) <= {OUTCOMES.index("wrong"), OUTCOMES.index("correct")}
    assert np.mean(outcomes == OUTCOMES.index("wrong")) <= 0.1


def test_without_the_shield_such_a_stop_is_a_guess():
    envs = StopAction(gym.make_vec("BestArm-v0", 400, means=[0.0, 0.1]))
    envs.reset(seed=0)
    assert_rate(envs.step(np.full(400, 2))[4]["is_success"], 0.5)


def test_a_partial_reset_and_gymnasiums_wrappers_work_among_ours():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("BestArm-v0", 2, means=[0, 9], cost=0.5))
    envs = ScaledFeatures(Shield(envs))
    first, _ = envs.reset(seed=0)
    for _ in range(2):
        envs.step([2, 2])
    assert envs.action_masks()[:, 2].tolist() == [True, True]
    again, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert (again[0].tolist(), envs.action_masks()[:, 2].tolist()) == (first[0].tolist(), [False, True])
    assert envs.step([2, 2])[2].tolist() == [False, True]


def test_what_cannot_be_wrapped_is_named():
    class Mine(StopAction):
        pass

    with pytest.raises(ValueError, match="in any other, wrap each copy"):
        StopAction(gym.make_vec("BestArm-v0", 2, vectorization_mode="sync"))
    with pytest.raises(ValueError, match="Mine wraps one of this package's environments"):
        Mine(gym.make_vec("BestArm-v0", 2))
    with pytest.raises(ValueError, match="Shield needs the env's own actions: put ScaledFeatures outside"):
        Shield(ScaledFeatures(gym.make_vec("BestArm-v0", 2)))
    envs = StopAction(gym.make_vec("BestArm-v0", 2, n_arms=3))
    envs.reset()
    with pytest.raises(ValueError, match="integers 0 to 3"):
        envs.step([0, 4])
