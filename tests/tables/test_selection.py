import gymnasium as gym
import pytest

from bandit_envs.warning_types import TableWarning
from table_support import CLICKS, LENIENT, LONG, STRICT, arms_of, table_of

pytestmark = STRICT


@pytest.mark.parametrize("patterns", ["Summe*,test", ["Summe*", "test"]])
def test_leave_out_drops_the_rows_in_which_any_text_matches(patterns, saved):
    path = saved("model,phase,score / a,live,1 / a,test,0 / b,live,0 / Summe 2024,,many")
    table = table_of(path, leave_out=patterns, **LONG)
    assert (table.names, table.means.tolist()) == (["a", "b"], [1, 0])
    assert "2 that match --leave-out" in table.reading


def test_a_pattern_that_leaves_nothing_out_gets_a_warning(saved):
    with pytest.warns(TableWarning, match="matches no cell"):
        arms_of(saved("model,score / a,1 / b,0"), leave_out="c*")


MARKS = ["", " ", "NA", "n/a", "#N/A", "NULL", "NaN", "-", "#DIV/0!"]


@pytest.mark.parametrize("mark", MARKS)
def test_a_missing_reward_is_left_out_with_a_warning(mark, saved):
    path = saved(f"model,score / a,1 / a,{mark} / b,0.5")
    with pytest.warns(TableWarning, match="row 3 has no reward.*--missing-as"):
        assert arms_of(path) == {"a": (1, 1), "b": (1, 0.5)}
    assert arms_of(path, missing_as=0) == {"a": (2, 0.5), "b": (1, 0.5)}
    assert "Missing cells read as 0: 1" in table_of(path, missing_as=0).reading


@pytest.mark.parametrize("mark", MARKS)
def test_a_missing_count_needs_a_meaning(mark, saved):
    path = saved(f"page,clicks,views / a,{mark},150 / a,5,50 / b,12,200")
    with pytest.raises(ValueError, match=r"row 2, column 'clicks'.*--missing-as 0"):
        arms_of(path, **CLICKS)
    assert arms_of(path, missing_as=0, **CLICKS) == {"a": (200, 0.025), "b": (200, 0.06)}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("page,clicks,views / a,1,2 / new,0,0 / b,0,2", CLICKS),
        ("page,clicks,views / a,1,2 / new,, / b,0,2", CLICKS),
        ("model,score / a,1 / new,NA / a,0 / b,0 / b,0", LONG),
        ("model,x,y / a,1,0 / new,, / b,0,0", {"wide": True}),
        ("a,new,b / 1,,0 / 0,,0", {"arms_in_columns": True}),
    ],
)
@LENIENT
def test_an_arm_without_a_reward_is_listed(text, options, saved):
    assert arms_of(saved(text), **options) == {"a": (2, 0.5), "new": (0, None), "b": (2, 0)}
    table = table_of(saved(text), **options)
    assert table.empty_arms == ["new"]
    assert "Arms without a reward: 'new'" in table.reading
    assert table.without_empty_arms().means.tolist() == [0.5, 0]


@LENIENT
def test_a_replay_says_that_it_leaves_out_an_arm_without_a_reward(saved):
    with pytest.warns(TableWarning, match="a replay cannot pull.*'new'"):
        env = gym.make("BestArm-v0", data=saved("page,clicks,views / a,1,2 / new,0,0 / b,0,2"), **CLICKS)
    assert list(env.unwrapped.arm_names) == ["a", "b"]
