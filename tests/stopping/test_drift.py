"""The test that refutes a constant mean."""

import numpy as np
import pytest

from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.observations import problem_of
from bandit_envs.stopping.drift import refutes_one_mean

BINARY = problem_of(Goal(), 2, stated_noise(None, (0.0, 1.0), is_binary=True))
NOISES = {"bounds": (None, (-10.0, 10.0)), "sigma": (1.0, None), "unknown": ("unknown", None)}


def refutes(successes, trials):
    rates = np.array(successes) / np.maximum(trials, 1)
    return refutes_one_mean(BINARY, trials, rates, rates * (1 - rates))


def test_the_least_difference_that_refutes():
    assert refutes([69, 120], [1000, 4000])
    assert refutes([120, 69], [4000, 1000])
    assert not refutes([68, 120], [1000, 4000])


def test_later_blocks_never_undo_a_refutation():
    assert refutes([69, 120, 0, *[4] * 100], [1000, 4000, 0, *[100] * 100])


def test_one_odd_block_is_found_among_very_many():
    successes = np.random.default_rng(0).binomial(1000, 0.05, 100_000)
    trials = np.full(len(successes), 1000)
    assert not refutes(successes, trials)
    successes[77_777] = 200
    assert refutes(successes, trials)


@pytest.mark.parametrize("noise", NOISES)
def test_a_shift_is_refuted_and_a_constant_mean_is_not(noise):
    problem = problem_of(Goal(), 3, stated_noise(*NOISES[noise]))

    def is_refuted(rewards):
        blocks = np.split(rewards, 2 ** np.arange(11))
        return refutes_one_mean(problem, *([summary(each) for each in blocks] for summary in (len, np.mean, np.var)))

    draws = np.random.default_rng(0).normal(size=(20, 2048))
    assert not any(map(is_refuted, draws))
    assert all(map(is_refuted, draws + 2 * (np.arange(2048) >= 1024)))
