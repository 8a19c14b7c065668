"""Each e-process against its formula, written out afresh, and against the property that its proof needs."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from bandit_envs.questions.registry import proved_rule
from bandit_envs.stopping import mixture
from bandit_envs.stopping.best_arm import BestArmRule
from bandit_envs.stopping.glr_test import stopping_threshold
from bandit_envs.stopping.mixture import (
    BERNOULLI,
    BOUNDED,
    GAUSSIAN,
    ArmSummary,
    Units,
    log_e_value,
    mirrored,
    sum_is_high,
    summary_of,
)
from bandit_envs.stopping.pair import beats, glr
from support import WEIGHTS, log_mixture, new_game


def record_from(family, rewards):
    seen = SimpleNamespace(counts=[len(rewards)], means=[np.mean(rewards)], variances=[np.var(rewards)])
    return summary_of(Units(family, 0.0, 1.0), seen, 0)


def test_the_mixture_stakes_no_more_than_it_has():
    assert mixture.WEIGHTS.tolist() == pytest.approx(WEIGHTS)
    assert mixture.WEIGHTS.sum() < 1


@given(st.floats(0, 12), st.floats(0.5, 1e9), st.floats(0.05, 30))
def test_the_shortcut_never_changes_the_mixtures_verdict(z, spread, level):
    total = z * math.sqrt(spread)
    assert sum_is_high(total, spread, level) == (log_mixture(total, spread) >= level)


@pytest.mark.parametrize("mean", [0.02, 0.5, 0.9])
def test_bernoulli_evidence_is_exactly_a_fair_bet(mean):
    wealth = [math.exp(log_e_value(BERNOULLI, ArmSummary(30.0, k / 30, 30.0), mean)[0]) for k in range(31)]
    assert stats.binom.pmf(range(31), 30, mean) @ wealth == pytest.approx(WEIGHTS.sum())


@given(st.lists(st.floats(0, 1) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=60), st.floats(0, 1))
def test_bounded_evidence_is_below_the_supermartingale_that_it_stands_for(rewards, x):
    """That one predicts the first reward by 1/2, and each later one by the mean of those before it."""
    rewards, stakes = np.array(rewards), 0.9 * 0.5 ** np.arange(20)
    errors = ((rewards - np.append(0.5, rewards.cumsum() / np.arange(1, len(rewards) + 1))[:-1]) ** 2).sum()
    record = record_from(BOUNDED, rewards)
    assert record.spread >= errors - 1e-9
    gains = stakes * (rewards - x).sum() + (np.log1p(-stakes) + stakes) * record.spread
    assert log_e_value(BOUNDED, record, x)[0] == pytest.approx(special.logsumexp(gains, b=WEIGHTS), abs=1e-9)


def test_the_bounded_variance_proxy_by_hand():
    assert record_from(BOUNDED, [0.0, 1.0]).spread == pytest.approx(0.25 + 0.5 + 0.5)
    assert record_from(BOUNDED, [0.0, 1.0] * 50).spread == pytest.approx(0.25 + 25 + math.log(100))


@pytest.mark.parametrize("family", [GAUSSIAN, BERNOULLI, BOUNDED])
@pytest.mark.parametrize("margin", [0.0, 0.05])
def test_a_pair_is_proved_exactly_up_to_its_least_evidence(family, margin):
    proved = 0
    for (ours, theirs), (lead, lag) in itertools.product(
        [(40, 40), (3000, 60), (50, 900), (10**6, 10**6)], [(0.9, 0.1), (0.6, 0.4), (1.0, 0.8), (0.1, 0.0)]
    ):
        high, low = (
            ArmSummary(float(n), mean, 0.25 + n * mean * (1 - mean) if family == BOUNDED else float(n))
            for n, mean in ((ours, lead), (theirs, lag))
        )

        def evidence(x, high=high, low=low):
            return log_e_value(family, high, x - margin)[0] + log_e_value(family, mirrored(low), 1 - x)[0]

        ends = (-5, 5) if family == GAUSSIAN else (margin, 1)
        least = optimize.minimize_scalar(evidence, bounds=ends, options={"xatol": 1e-12}).fun
        assert glr(family, high, low, margin) >= least
        if least > 1:
            assert beats(family, high, low, margin, 0.999 * least)
            assert not beats(family, high, low, margin, 1.001 * least)
            proved += 1
    assert proved > 5


def test_each_level_counts_its_pairs():
    assert proved_rule(new_game("BestArm-v0", n_arms=11).problem).test.level == pytest.approx(math.log(10 / 0.05))
    assert proved_rule(new_game("TopK-v0", n_arms=7, k=2).problem).test.level == pytest.approx(math.log(10 / 0.05))
    assert proved_rule(new_game("Ranking-v0", n_arms=5).problem).test.level == pytest.approx(math.log(10 / 0.05))


def test_the_other_thresholds():
    problem, x = new_game("BestArm-v0").problem, math.log(9 / 0.05) / 2

    def calibration(v):
        return (x + 2 * v - 2 * v * math.log(4 * v) + math.log(special.zeta(2 * v)) - math.log(1 - v) / 2) / v

    expected = {
        "heuristic": math.log((1 + math.log(1000)) / 0.05),
        "kaufmann-koolen": 2 * optimize.minimize_scalar(calibration, bounds=(0.5, 1)).fun
        + 4 * math.log(4 + math.log(500)),
        "falling": (3 - 0.5 * math.log(20)) ** 2 / 2,
    }
    assert {
        name: stopping_threshold(BestArmRule(problem, threshold=name, height=3, fall=0.5).test, 1000)
        for name in expected
    } == pytest.approx(expected, abs=1e-4)
