import numpy as np
import pandas as pd
import pytest

from bandit_envs import advise


def advice_on(changed, *, score=1, **options):
    new = np.where(np.arange(300) < changed, score, 0)
    table = pd.DataFrame({"item": [f"q{number}" for number in range(300)], "old": 0, "new": new})
    return advise(table, arms_in_columns=True, **{"paired": True} | options)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("changed", "holds"), [(0, False), (3, False), (60, True)])
def test_a_full_table_says_what_the_test_for_the_population_would(changed, holds, minimize):
    advice = advice_on(changed, minimize=minimize)
    assert advice.is_exact
    assert advice.holds_on_new_items is holds is advice_on(changed, minimize=minimize, target="population").decided
    assert ("would also hold on new items" if holds else "may not hold on new items") in str(advice)


def test_new_items_need_bounds_where_the_table_itself_needs_none():
    advice = advice_on(60, score=2.5)
    assert (advice.answer, advice.holds_on_new_items) == ("new", None)
    assert "give --bounds" in advice.note
    assert advice_on(60, score=2.5, bounds=(0, 2.5)).holds_on_new_items


def test_a_verdict_that_is_about_new_items_already_says_no_more():
    assert advice_on(60, target="population").holds_on_new_items is None
