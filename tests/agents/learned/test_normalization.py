import numpy as np
import pytest

from bandit_envs.agents.learned.model_file import Model
from bandit_envs.agents.learned.normalization import saw_normalized
from bandit_envs.agents.learned.wrapping import FEATURES, Wrapping
from support import new_game


def looks_normalized(rows):
    rows = np.float32(rows)
    return saw_normalized(
        Model(None, rows, rows), new_game("MeanSign-v0").problem, Wrapping(FEATURES, "stop", 0, False, 1)
    )


@pytest.mark.parametrize("budget", [1, 2, 30, 500, 12_345, 10**6, 7_654_321, 10**9])
def test_raw_features_are_recognised_whatever_the_budget_of_the_training(budget):
    pulls = np.clip([0, 1, 2, 17, budget // 3, budget - 2, budget - 1, budget], 0, budget)
    logarithms = 4 * np.log1p(pulls) / np.log1p(budget) - 2
    assert not looks_normalized(np.column_stack([logarithms, np.zeros(len(pulls)), 2 * pulls / budget - 1]))


def test_one_standardised_row_gives_a_model_away():
    rows = np.random.default_rng(0).normal(size=(500, 1, 3))
    rows[..., 2] = 0.95 * rows[..., 0] + 0.3 * rows[..., 2]  # Both features grow with the pulls.
    assert np.mean([looks_normalized(row) for row in rows]) > 0.99
    assert looks_normalized([[0, 0, 0]])
