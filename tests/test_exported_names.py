import pytest

import bandit_envs
import bandit_envs.evaluation


@pytest.mark.parametrize("name", ["Study", "advise", "evaluate", "find_above", "find_best", "find_best_async"])
def test_an_entry_point_is_also_at_the_top(name):
    assert name in bandit_envs.__all__
    assert getattr(bandit_envs, name) is getattr(bandit_envs.evaluation, name)
