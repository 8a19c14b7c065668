import math

import numpy as np
import pytest

from bandit_envs.stopping.mixture import STAKES, WEIGHTS
from bandit_envs.stopping.wins import IS_BEATEN, SETTLES, log_wealth, shows, win_test


@pytest.mark.parametrize(
    ("claim", "epsilon", "record", "wealth"),
    [
        (SETTLES, 0, (0, 0, 0), 0.991667),
        (SETTLES, 0, (30, 0, 10), 22.665115),
        (SETTLES, 0, (30, 20, 10), 22.665115),
        (SETTLES, 0.05, (30, 20, 25), 1.547372),
        (SETTLES, 0, (70, 0, 30), 398.141812),
        (IS_BEATEN, 0.05, (30, 0, 70), 14.468762),
    ],
)
def test_the_wealth_has_its_known_values(claim, epsilon, record, wealth):
    assert math.exp(log_wealth(claim, 2 * epsilon, *record, 0)) == pytest.approx(wealth, abs=1e-6)


@pytest.mark.parametrize("claim", [SETTLES, IS_BEATEN])
def test_a_lost_result_loses_the_whole_stake(claim):
    assert math.exp(log_wealth(claim, 0.2, 0, 0, 0, 3)) == pytest.approx(WEIGHTS @ (1 - STAKES) ** 3)


@pytest.mark.parametrize("claim", [SETTLES, IS_BEATEN])
def test_the_wealth_is_a_martingale_where_the_claim_is_only_just_false(claim):
    chances = np.array([0.25, 0.3, 0.45])  # The chance to win is 0.4 with a tie as a half, and epsilon is 0.1.
    after = [math.exp(log_wealth(claim, 0.2, *(np.array([7, 3, 9]) + one), 1)) for one in np.eye(3, dtype=int)]
    assert chances @ after == pytest.approx(math.exp(log_wealth(claim, 0.2, 7, 3, 9, 1)))


def test_the_shortcut_changes_no_result():
    rng = np.random.default_rng(0)
    results = []
    for _ in range(2000):
        test, claim = win_test(3, 0.2, rng.choice([0, 0.05, 0.4])), int(rng.integers(2))
        record = rng.integers([60, 30, 60, 3]).tolist()
        results.append(shows(test, claim, *record))
        assert results[-1] == (log_wealth(claim, test.credit, *record) >= test.levels[claim])
    assert 0.1 < np.mean(results) < 0.9
