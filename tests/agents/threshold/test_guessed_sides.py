import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bandit_envs import evaluate
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.guessed_sides import GuessedSides
from bandit_envs.stopping.mixture import units_of
from support import log_mixture, new_game


def past_at(means, pulls=200):
    return pd.DataFrame({"arm": np.repeat(range(len(means)), pulls), "reward": np.repeat(means, pulls)})


def new_test(guesses, **arguments):
    problem = new_game("Threshold-v0", n_arms=len(guesses), epsilon=0.1, **arguments).problem
    return GuessedSides(problem, units_of(problem), np.array(guesses))


def evidence_after(pulls, total, bets, **arguments):
    test = new_test([1], **arguments)
    seen = StatArrays(np.array([pulls]), np.array([total / pulls]), np.zeros(1))
    test.add(seen, np.array([0]), seen.counts, np.array([float(total)]), np.array(bets)[:, None])
    return np.exp(test._evidence[:, 0])


def test_the_evidence_for_a_wrong_side_averages_at_most_one():
    evidence = np.array([evidence_after(30, total, [0.6, 0.8], threshold=0.7) for total in range(31)])
    for side, mean in enumerate([0.8, 0.6]):
        assert 0.95 < evidence[:, side] @ stats.binom.pmf(range(31), 30, mean) <= 1
    above = evidence_after(9, 5.0, [0.9, 0.4], distribution="gaussian", sigma=1)[1]
    ratio = math.exp(9 / 2 * ((5 / 9 + 0.1) ** 2 - (5 / 9 - 0.4) ** 2))
    assert above == pytest.approx(0.9 * ratio + 0.1 * math.exp(log_mixture(5.9, 9)))


@pytest.mark.parametrize(("short", "still_open"), [(None, []), (0, [0]), (3, [3])])
def test_each_kind_of_pass_pays_for_the_passes_of_the_other_kind(short, still_open):
    """Three arms pass as guessed and two against their guess, which takes 3 / 0.8 delta and 4 / 0.2 delta."""
    test = new_test([1, 1, 0, 1, 0])
    evidence = np.array([75, 75, 75, 400, 400]) * np.where(np.arange(5) == short, 0.999, 1.001)
    test._evidence[[1, 1, 0, 0, 1], np.arange(5)] = np.log(evidence)
    sides, is_open = test.review()
    assert np.flatnonzero(is_open).tolist() == still_open
    assert still_open or sides.tolist() == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(("n_arms", "least"), [(1, 0.15), (4, 0.1)])
def test_a_false_past_keeps_delta(n_arms, least):
    """Every arm is guessed above, and lies below by just over epsilon. The test is weakest here."""
    arguments = {"means": [0.398] * n_arms, "epsilon": 0.1, "delta": 0.5, "past": past_at([0.6] * n_arms)}
    summary = evaluate("Threshold-v0", "auto", episodes=250, jobs=1, **arguments).summary.iloc[0]
    assert least < summary["error_rate"] < 0.4 + 2 * math.sqrt(0.24 / 250)


@pytest.mark.parametrize("rewards", [{}, {"distribution": "gaussian", "threshold": 0.5}])
def test_a_true_past_saves_pulls_also_if_it_lacks_an_arm(rewards):
    means = [0.7, 0.3] * 10

    def summary(**past):
        arguments = {"means": means, "epsilon": 0.05, **rewards, **past}
        return evaluate("Threshold-v0", "auto", episodes=5, jobs=1, **arguments).summary.iloc[0]

    told = summary(past=past_at(means[:-1]))
    assert told["mean_samples"] < 0.7 * summary()["mean_samples"]
    assert told["error_rate"] == told["undecided_rate"] == 0


def test_a_side_that_cannot_be_wrong_takes_no_pull():
    arguments = {"means": [0.2, 0.9], "threshold": 0.05, "epsilon": 0.05, "past": past_at([0, 1])}
    assert evaluate("Threshold-v0", "auto", episodes=1, jobs=1, **arguments).episodes["samples"][0] == 0
