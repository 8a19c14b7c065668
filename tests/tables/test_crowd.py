from contextlib import nullcontext

import pytest

from bandit_envs.warning_types import TableWarning
from table_support import SAVINGS, STRICT, arms_of

pytestmark = STRICT


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("headers", [True, False])
def test_crowd_labels_are_scored_against_the_gold(saving, headers, saved):
    labels = "task,worker,label\n" * headers + "1,7,1\n2,7,2\n1,8,2\n2,8,2"
    gold = "task,label\n" * headers + "1,1\n2,2\n1,1"
    data, gold = (saved(SAVINGS[saving](text), name) for text, name in ((labels, "labels.csv"), (gold, "gold.csv")))
    spaced_name = (saving, headers) == ("spaces", False)  # the spaces meant for a header surround the first worker
    with pytest.warns(match="'7' is also written with spaces") if spaced_name else nullcontext():
        assert arms_of(data, gold=gold) == {"7": (2, 1), "8": (2, 0.5)}


def test_a_label_that_is_never_gold_gets_a_warning(saved):
    with pytest.warns(TableWarning, match="count as wrong: 'yse'"):
        arms_of(saved("task,worker,label\n1,a,YES\n1,b,yse"), gold=saved("task,label\n1,yes", "gold.csv"))


GOLD = "task,label / p1,cat / p2,dog"


@pytest.mark.parametrize(
    "text",
    [
        "photo,kind,who / p1,cat,w1 / p2,dog,w1 / p1,dog,w2 / p2,dog,w2",
        "who,photo,kind / w1,p1,cat / w1,p2,dog / w2,p1,dog / w2,p2,dog",
        "hit,who,photo,kind / h1,w1,p1,cat / h2,w1,p2,dog / h1,w2,p1,dog / h2,w2,p2,dog",
    ],
)
def test_unknown_crowd_columns_are_refused_until_they_are_named(text, saved):
    gold = saved(GOLD, "gold.csv")
    with pytest.raises(ValueError, match="--item-column"):
        arms_of(saved(text), gold=gold)
    named = {"item_column": "photo", "arm_column": "who", "reward_column": "kind"}
    assert arms_of(saved(text), gold=gold, **named) == {"w1": (2, 1), "w2": (2, 0.5)}


def test_crowd_columns_that_are_taken_in_order_get_a_warning(saved):
    with pytest.warns(TableWarning, match="in this order.*--item-column"):
        assert arms_of(saved("photo,who,kind / p1,w1,cat / p2,w1,cat"), gold=saved(GOLD, "gold.csv")) == {
            "w1": (2, 0.5)
        }
