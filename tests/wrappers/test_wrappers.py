import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from bandit_envs.wrappers import (
    ArmFeatures,
    ExpectedGain,
    GeometricBatches,
    NumericInfo,
    ScaledFeatures,
    Shield,
    StopAction,
)
from support import HALVINGS, WEIGHTS

EASY = {
    "MeanSign-v0": {"means": [0.8]},
    "BestArm-v0": {"means": [0.0, 1.0, 0.4]},
    "TopK-v0": {"means": [0.9, 0.1, 0.8, 0.2], "k": 2, "budget": 10_000},
    "Ranking-v0": {"means": [0.0, 1.0, 0.5]},
}


class Opening(gym.Wrapper):
    """Each episode starts with these pulls."""

    def __init__(self, env, arms):
        super().__init__(env)
        self.arms = arms

    def reset(self, **given):
        _, info = self.env.reset(**given)
        return [self.env.step(arm)[0] for arm in self.arms][-1], info


def run(env, choose, seed=0):
    env.reset(seed=seed)
    total, terminated = 0.0, False
    while not terminated:
        _, reward, terminated, _, info = env.step(choose(env))
        total += reward
    return total, info


@pytest.mark.parametrize("env_id", EASY)
@pytest.mark.parametrize("stop", [StopAction, Shield, NumericInfo, lambda env: env])
@pytest.mark.parametrize("features", [ScaledFeatures, lambda env: ArmFeatures(ExpectedGain(env))])
def test_wrapped_envs_pass_the_checker_and_pickle(env_id, stop, features):
    env = features(stop(GeometricBatches(gym.make(env_id, **EASY[env_id]))))
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        warnings.filterwarnings("ignore", ".*unconventional shape")  # a row for each arm
        check_env(env, skip_render_check=True)
    env.reset(seed=0), env.step(0)
    assert pickle.loads(pickle.dumps(env)).step(0)[0].tolist() == env.step(0)[0].tolist()


@pytest.mark.parametrize("env_id", EASY)
def test_a_numeric_info_has_one_shape_and_hides_the_truth_until_the_end(env_id):
    plain = gym.make(env_id, **EASY[env_id] | {"budget": 3})
    env = NumericInfo(gym.make(env_id, **EASY[env_id] | {"budget": 3}))
    env.action_space.seed(0)
    infos, codes = [env.reset(seed=0)[1]], set()
    plain.reset(seed=0)
    for _ in range(1000):
        action = env.action_space.sample()
        *_, terminated, _, info = env.step(action)
        in_words = plain.step(action)[4]
        infos.append(info)
        codes.add((in_words.get("outcome"), info["outcome"], info["is_success"]))
        for key in ("regret", "samples", "true_means"):
            assert np.all(info[key] == in_words.get(key, 0))
        if terminated:
            infos.append(env.reset()[1])
            plain.reset()
    assert codes == {(None, -1, False), ("undecided", 0, False), ("wrong", 1, False), ("correct", 2, True)}
    layouts = {tuple((key, np.shape(each), np.asarray(each).dtype) for key, each in info.items()) for info in infos}
    assert len(layouts) == 1


def test_batches_grow_and_are_paid_for_up_to_the_budget():
    env = GeometricBatches(gym.make("MeanSign-v0", budget=20, cost=1), growth=0.5)
    env.reset(seed=0)
    steps = [env.step(0) for _ in range(9)]
    assert [step[0]["counts"][0] for step in steps] == [1, 2, 3, 4, 6, 9, 13, 19, 20]
    assert sum(step[1] for step in steps) == -20


def test_the_stop_action_and_the_budget_answer_with_the_leaders():
    env, actions = StopAction(gym.make("TopK-v0", means=[0, 1, 1], k=2, budget=3, cost=0.1)), iter([0, 1, 2, 1, 2, 3])
    for samples in (3, 2):
        total, info = run(env, lambda env: next(actions))
        assert (info["outcome"], info["samples"], total) == ("correct", samples, pytest.approx(-0.1 * samples))


@pytest.mark.parametrize("env_id", EASY)
def test_the_shield_turns_an_early_stop_into_a_proof(env_id):
    env = Shield(GeometricBatches(gym.make(env_id, **EASY[env_id])))
    for seed in range(10):
        _, info = run(env, lambda env: env.problem.n_arms, seed)
        assert (info["outcome"], info["samples"] > 8) == ("correct", True)


def test_a_policy_that_keeps_to_the_shields_masks_ends():
    env = Shield(GeometricBatches(gym.make("BestArm-v0", **EASY["BestArm-v0"])))
    assert run(env, lambda env: env.action_masks().argmax())[1]["outcome"] == "correct"


def test_the_shield_leaves_a_tie_undecided():
    env = Shield(GeometricBatches(gym.make("BestArm-v0", means=[1, 1], budget=500, delta=1e-6)))
    assert run(env, lambda env: 2)[1]["outcome"] == "undecided"


@pytest.mark.parametrize("env_id", ["BestArm-v0", "Ranking-v0"])
def test_features_do_not_depend_on_the_arms_order(env_id):
    seen = []
    for order in ([0, 1, 2, 3], [2, 0, 3, 1]):
        plain = gym.make(env_id, means=np.array([0.0, 0.3, 0.5, 0.9])[order])
        env = ScaledFeatures(StopAction(Opening(plain, [order.index(arm) for arm in (0, 1, 2, 3, 3, 2, 3)])))
        env.reset(seed=0)
        seen.append([env.step(place)[0].tolist() for place in (0, 1, 1, 2)])
    assert seen[0] == seen[1]


@pytest.mark.parametrize(("mean", "null"), [(1.0, 0.7), (0.0, 0.1)])
def test_the_shield_lets_a_sign_go_when_the_mixture_reaches_one_over_delta(mean, null):
    """`null` is the chance of the observed reward at the threshold, moved by epsilon."""
    pulls = np.arange(1, 100)[:, None]
    wealth = (WEIGHTS / (null + (1 - null) * np.exp(-4 * HALVINGS)) ** pulls).sum(axis=1)
    env = Shield(gym.make("MeanSign-v0", means=mean, threshold=0.8, epsilon=0.1, delta=1e-6))
    assert run(env, lambda env: 1)[1]["samples"] == pulls[wealth >= 1e6].min()


def test_a_stop_by_the_posterior_does_not_trust_one_lucky_pull():
    def answer(posterior):
        plain = gym.make("BestArm-v0", means=[1.0, 0.9], distribution="bernoulli", fixed_budget=True, budget=99)
        env = StopAction(Opening(plain, [0] + [1] * 50), posterior=posterior)
        return run(env, lambda env: 2)[1]["regret"]

    assert (answer(False), answer(True)) == (0, pytest.approx(0.1))


def test_a_spec_rebuilds_the_wrappers_with_their_settings():
    for stop in (Shield, lambda env: StopAction(env, posterior=True)):
        env = ScaledFeatures(stop(ExpectedGain(gym.make("TopK-v0"))), horizon=7)
        assert gym.make(env.spec).spec.additional_wrappers == env.spec.additional_wrappers
