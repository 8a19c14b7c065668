"""Which arms are above a threshold: its answers, its rule and its agents."""

import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer
from bandit_envs.agents import as_policy, with_stopping
from bandit_envs.evaluation import SetupWarning, evaluate
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.threshold import ThresholdRule
from bandit_envs.wrappers import ScaledFeatures, Shield, StopAction
from support import assert_mean, first, log_mixture, new_game, play

MEANS = [0.9, 0.2, 0.6]


def last_step(env, actions):
    env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
    return steps[-1]


@pytest.mark.parametrize(
    ("arms", "epsilon", "regret", "outcome"),
    [
        ([2, 0], 0, 0.0, "correct"),
        ([0], 0, 0.1, "wrong"),
        ([0], 0.1, 0.1, "correct"),
        ([], 0.1, 0.4, "wrong"),
        ([0, 1, 2], 0.1, 0.3, "wrong"),
    ],
)
def test_an_answer_is_any_set_and_its_regret_the_worst_misplacement(arms, epsilon, regret, outcome):
    env = gym.make("Threshold-v0", means=MEANS, epsilon=epsilon)
    observation, reward, _, _, info = last_step(env, [*(3 + arm for arm in arms), 6])
    assert np.flatnonzero(observation["chosen"]).tolist() == sorted(arms)
    assert (info["regret"], info["outcome"], reward) == (pytest.approx(regret), outcome, -(outcome == "wrong"))
    game = new_game("Threshold-v0", means=MEANS, epsilon=epsilon)
    game.play(Answer(arms))
    assert (game.verdict.regret, game.verdict.outcome) == (info["regret"], outcome)


def test_a_chosen_arm_is_masked_and_submitting_never_is():
    env = gym.make("Threshold-v0", means=MEANS, budget=1).unwrapped
    env.reset(seed=0)
    env.step(4)
    assert env.action_masks().tolist() == [True, True, True, True, False, True, True]
    assert env.step(4)[1] == -0.001  # choosing it again spends the budget
    assert env.action_masks().tolist() == [False, False, False, True, False, True, True]


@pytest.mark.parametrize(("choice", "message"), [([1, 1], "different arms"), ([3], "no arm 3"), ([True], "integer")])
def test_an_illegal_answer_is_refused(choice, message):
    with pytest.raises(ValueError, match=message):
        new_game("Threshold-v0", means=MEANS).play(Answer(choice))


def test_the_wrappers_answer_with_the_arms_that_seem_above():
    env = gym.make("Threshold-v0", means=[1.0, 0.0, 1.0])
    assert last_step(StopAction(env), [0, 1, 2, 3])[4]["outcome"] == "correct"
    by_place = ScaledFeatures(gym.make("Threshold-v0", means=[1.0, 1.0]))
    assert last_step(by_place, [2, 3, 4])[4]["outcome"] == "correct"


@pytest.mark.parametrize("wrap", [Shield, lambda env: env])
@pytest.mark.slow
def test_the_shield_and_as_policy_play_it(wrap):
    env = wrap(gym.make("Threshold-v0", means=MEANS, epsilon=0.1))
    policy = None if wrap is Shield else as_policy("auto", env)
    observation, info = env.reset(seed=0)
    while not info:
        observation, _, _, _, info = env.step(3 if policy is None else policy.predict(observation)[0])
    assert info["outcome"] == "correct"
    assert info["samples"] > 50


def pulls_to_pass(distance, level):
    return first(lambda n: log_mixture(n * distance, n) >= level)


def test_each_side_pays_for_the_arms_on_the_other():
    """Few enough pulls that every batch is one."""
    arguments = {"means": [0.5] * 2 + [-0.5] * 7, "distribution": "gaussian", "epsilon": 0.125}
    counts = play("threshold-race", "Threshold-v0", noise_free=True, **arguments).tally.counts
    above, below = (pulls_to_pass(1.25, math.log(2 * (others + 1) / 0.05)) for others in (7, 2))
    assert counts.tolist() == [above] * 2 + [below] * 7
    assert above > below


def test_an_arm_that_had_passed_is_needed_again_once_the_other_side_grows():
    problem = new_game("Threshold-v0", n_arms=30, distribution="gaussian").problem
    means = np.array([[0.5] + [-5.0] * 29])

    def needed(others_pulls):
        counts = np.array([[pulls_to_pass(1.0, math.log(2 / 0.05))] + [others_pulls] * 29])
        review = ThresholdRule(problem).review(np.zeros(1, int), StatArrays(counts, means, 0 * means), 0 * means)
        return review.needed[0].tolist()

    assert needed(0) == [False] + [True] * 29
    assert needed(50) == [True] + [False] * 29


@pytest.mark.slow
def test_with_all_arms_just_beyond_epsilon_it_keeps_delta():
    """Holm's rule, with delta over the arms still open, fails this."""
    arguments = {"means": [0.6001] * 100, "epsilon": 0.1, "delta": 0.1}
    outcomes = evaluate("Threshold-v0", "threshold-race", episodes=150, jobs=1, **arguments).episodes["outcome"]
    assert 0 < (outcomes == "wrong").mean() <= 0.1
    assert not (outcomes == "undecided").any()


def test_the_race_takes_what_an_independent_implementation_does():
    means = (np.arange(100) + 0.5) / 100
    results = evaluate("Threshold-v0", "threshold-race", episodes=25, jobs=1, means=means, epsilon=0.02)
    assert_mean(results.episodes["samples"], 44_300, 570)


@pytest.mark.slow
def test_apt_pulls_the_arm_in_most_doubt():
    means = np.array([0.11, -0.23, 0.71])
    game = play("apt", "Threshold-v0", noise_free=True, means=means, distribution="gaussian", epsilon=0.05, budget=200)
    counts = np.ones(3)
    while counts.sum() < 200:
        counts[(np.sqrt(counts) * (np.abs(means) + 0.05)).argmin()] += 1
    assert (game.tally.counts.tolist(), game.verdict.picks.tolist()) == (counts.tolist(), [1, 0, 1])


@pytest.mark.parametrize(
    "agent", ["auto", "apt", "uniform", "uniform,budget=derived", with_stopping(lambda _: Answer([]))]
)
@pytest.mark.parametrize(("means", "answer"), [([0.1, 0.2], "[]"), ([0.9, 0.8], "[0, 1]"), ([0.1, 0.9], "[1]")])
def test_an_empty_or_a_full_set_is_found_and_named(agent, means, answer):
    results = evaluate("Threshold-v0", agent, episodes=3, jobs=1, means=means, epsilon=0.1, budget=2000)
    assert results.episodes["answer"].tolist() == [answer] * 3


def test_a_mean_at_the_threshold_is_undecided_with_a_word_on_epsilon():
    with pytest.warns(SetupWarning, match="epsilon"):
        results = evaluate("Threshold-v0", "auto", episodes=2, jobs=1, means=[0.5, 0.9], delta=1e-4)
    assert results.summary["undecided_rate"][0] == 1


@pytest.mark.parametrize("threshold", [0, 1])
def test_a_threshold_at_the_edge_of_the_rewards_ends(threshold):
    for seed in range(5):
        assert (
            play("auto", "Threshold-v0", seed, means=[0.0, 0.5, 1.0], threshold=threshold).verdict.outcome == "correct"
        )


RATINGS = pd.DataFrame({"arm": list("aabb"), "reward": [1, 2, 4, 5]})


def test_a_table_is_answered_by_its_names():
    results = evaluate("Threshold-v0", "auto", episodes=2, jobs=1, data=RATINGS, threshold=3)
    assert results.episodes["answer"].tolist() == ['["b"]'] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 80}, "threshold must be from 0 to 1.*every mean lies below"),
        ({"data": RATINGS}, "threshold must be from 1 to 5"),
        ({"data": RATINGS, "threshold": 3, "minimize": True}, "minimize has no meaning"),
        ({"k": 2}, "takes no k"),
        ({"paired": True, "n_items": 10}, "cannot be paired"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("Threshold-v0", **arguments)
