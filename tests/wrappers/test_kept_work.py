"""The wrappers keep work from one step to the next, and none of it may show."""

import copy

import gymnasium as gym
import numpy as np

from bandit_envs.stopping.best_arm import BestArmRule
from bandit_envs.wrappers import ScaledFeatures, Shield, StopAction
from bandit_envs.wrappers.features import FlatEncoder


def test_a_shield_that_skips_unchanged_pairs_agrees_with_one_that_tests_them_all():
    env = Shield(gym.make("BestArm-v0", means=[0.0, 1.0, 1.1, 1.2], epsilon=0.8))
    rule, rng, proofs = BestArmRule(env.problem), np.random.default_rng(0), 0
    for seed in range(3):
        env.reset(seed=seed)
        rule.restart(np.array([0]))
        for action in rng.integers(4, size=250):
            env.step(action)
            view = env.unwrapped.view()
            rule._tested_at[:] = -1
            np.testing.assert_equal(tuple(view.review), tuple(rule.review(np.array([0]), view.seen, view.tie_breaks)))
        proofs += not view.review.needed.any()
    assert proofs


def test_features_do_not_depend_on_earlier_orders_and_a_copy_follows_its_own_episode():
    env = ScaledFeatures(StopAction(gym.make("BestArm-v0", n_arms=15, distribution="bernoulli")))
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for action in np.random.default_rng(0).integers(15, size=60):
        features = env.step(action)[0]
        afresh = FlatEncoder(env.problem, env.env.action_space).features(env.unwrapped.view())
        np.testing.assert_array_equal(features, afresh[0])
        np.testing.assert_array_equal(features, twin.step(action)[0])
        assert (np.diff(features[3:18]) >= 0).all()
