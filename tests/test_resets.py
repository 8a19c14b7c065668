import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs.wrappers import ScaledFeatures, Shield
from support import ENV_IDS

MODES = ["sync", "vector_entry_point"]


def copies(mode="vector_entry_point", count=2):
    return gym.make_vec("BestArm-v0", count, vectorization_mode=mode, means=[1, 0])


def last_info(env):
    for action in range(env.unwrapped.problem.n_arms, env.action_space.n):
        *_, terminated, _, info = env.step(action)
        if terminated:
            break
    return info


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_means_set_one_episode(env_id):
    env = gym.make(env_id)
    means = np.linspace(0.01, 0.02, env.unwrapped.problem.n_arms).tolist()
    env.reset(seed=0, options={"means": means})
    assert last_info(env)["true_means"].tolist() == means
    env.reset()
    assert last_info(env)["true_means"].max() > 0.1


@pytest.mark.parametrize("means", [[5, 9], "linear,high=9,low=5", lambda rng, n_arms: [5, 9]])
def test_means_take_any_form_and_pass_through_wrappers(means):
    env = ScaledFeatures(Shield(gym.make("BestArm-v0", means=[1, 0])))
    env.reset(seed=0, options={"means": means})
    info = {}
    while not info:
        info = env.step(2)[4]
    assert (sorted(info["true_means"]), info["is_success"]) == ([5, 9], True)


class Coins:
    means, bounds = (0.5, 0.5), (0, 1)

    def sample(self, arm, rng):
        return rng.integers(2)


@pytest.mark.parametrize(
    ("arguments", "means", "message"),
    [
        ({"n_arms": 3}, [1, 0], "2 means were given for 3 arms"),
        ({"n_arms": 2, "distribution": "bernoulli"}, [2, 0], "2 is impossible"),
        ({"data": pd.DataFrame({"arm": list("aabb"), "reward": [0, 1, 1, 1]})}, [1, 0], "rewards of its own"),
        ({"arms": Coins()}, [1, 0], "rewards of its own"),
    ],
)
def test_means_that_do_not_fit_are_refused(arguments, means, message):
    with pytest.raises(ValueError, match=message):
        gym.make("BestArm-v0", **arguments).reset(options={"means": means})


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_option_gets_a_warning(make):
    with pytest.warns(UserWarning, match="ignores the option 'mean'; it takes means"):
        make("BestArm-v0").reset(options={"mean": 1})


@pytest.mark.parametrize("mode", MODES)
def test_a_mask_resets_only_its_copies(mode):
    envs = copies(mode, 4)
    envs.reset(seed=0)
    envs.step(np.array([0, 0, 0, 0]))
    envs.step(np.array([0, 0, 2, 2]))  # the last two end, and wait for their autoreset
    observations, _ = envs.reset(options={"reset_mask": np.array([True, False, True, False]), "means": [3, 4]})
    assert observations["counts"].sum(axis=1).tolist() == [0, 2, 0, 1]
    assert envs.step(np.array([0, 0, 0, 0]))[0]["counts"].sum(axis=1).tolist() == [1, 3, 1, 0]
    info = envs.step(np.array([2, 2, 2, 2]))[4]
    assert info["true_means"].tolist() == [[3, 4], [1, 0], [3, 4], [1, 0]]
    assert info["is_success"].tolist() == [False, True, False, True]
    assert {f"_{key}" for key in info if key[0] != "_"} == {key for key in info if key[0] == "_"}


def test_each_copy_may_have_its_own_means_until_its_autoreset():
    envs = copies()
    envs.reset(seed=0, options={"means": [[2, 3], [5, 4]]})
    infos = [envs.step([2, 2])[4] for _ in range(3)]
    assert infos[0]["true_means"].tolist() == [[2, 3], [5, 4]]
    assert infos[2]["true_means"].tolist() == [[1, 0], [1, 0]]


def test_a_list_of_seeds_fixes_the_episodes():
    def rewards(seed, count=2):
        envs = copies(count=count)
        envs.reset(seed=7)
        envs.reset(seed=seed)
        return envs.step([0] * count)[0]["means"].tolist()

    assert rewards([1, 2]) == rewards(np.array([1, 2])) != rewards([1, 3])
    assert rewards([None, None]) == rewards(None)
    assert rewards([5], count=1) == rewards(5, count=1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seed": [1]}, "each of the 2 copies, not 1"),
        ({"seed": [1, -1]}, "each seed must be at least 0"),
        ({"options": {"reset_mask": [0, 1]}}, "True or False for each of the 2 copies"),
        ({"options": {"means": [[1, 0]] * 3}}, "3 rows for 2 copies"),
    ],
)
def test_a_bad_reset_of_copies_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        copies().reset(**given)


def test_the_first_reset_starts_every_copy():
    with pytest.raises(gym.error.ResetNeeded, match="every copy"):
        copies().reset(options={"reset_mask": [True, False]})


def test_stable_baselines_options_reach_their_copy_once():
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    envs = BanditVecEnv("BestArm-v0", 2, means=[1, 0])
    envs.set_options([{}, {"means": [2, 3]}])
    for expected in ([True, False], [True, True]):
        envs.reset()
        assert [info["is_success"] for info in envs.step(np.array([2, 2]))[3]] == expected
