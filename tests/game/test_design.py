import pickle
from dataclasses import replace

import numpy as np
import pytest

from bandit_envs.game.design import IndependentArms, SharedItems
from bandit_envs.game.guarantee import Assumption
from bandit_envs.game.refusals import UnmetAssumption
from support import new_game


def test_a_problems_design_follows_its_fields():
    problem = new_game("BestArm-v0", means=[0.2, 0.8]).problem
    assert problem.design == IndependentArms(2)
    paired = pickle.loads(pickle.dumps(replace(problem, n_items=5, target="population")))
    assert paired.design == SharedItems(2, 5, "population")


@pytest.mark.parametrize(
    ("design", "is_exact", "runs_out", "finished"),
    [
        (IndependentArms(2), False, False, [False, False]),
        (SharedItems(2, 5), True, False, [True, False]),
        (SharedItems(2, 5, "population"), False, True, [True, False]),
    ],
)
def test_what_the_last_item_means(design, is_exact, runs_out, finished):
    assert (design.can_be_exact, design.can_run_out) == (is_exact, runs_out)
    assert design.is_finished(np.array([5, 4])).tolist() == finished


def test_the_default_budget_is_the_whole_table_or_grows_with_the_arms():
    assert [SharedItems(3, 7).checked_budget(given) for given in (None, 5, 100)] == [21, 5, 21]
    assert [IndependentArms(n_arms).checked_budget(None) for n_arms in (3, 1000)] == [10**6, 10**7]
    assert IndependentArms(3).checked_budget(None, is_fixed=True) == 60


def test_a_proof_covers_only_the_design_that_it_names():
    SharedItems(2, 5).check_covered({Assumption.SHARED_ITEMS}, "it")
    IndependentArms(2).check_covered({Assumption.BOUNDED}, "it")
    with pytest.raises(UnmetAssumption, match="it needs independent arms"):
        SharedItems(2, 5).check_covered({Assumption.BOUNDED}, "it")
    with pytest.raises(UnmetAssumption, match="it needs arms that share items"):
        IndependentArms(2).check_covered({Assumption.SHARED_ITEMS}, "it")
