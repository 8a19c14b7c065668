"""Records of arms against one another get no verdict, unless they are laid out as votes."""

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import advise
from bandit_envs.warning_types import TableWarning
from table_support import LONG

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
WINS = {"successes_column": "wins", "trials_column": "games"}


def both_sides():
    """The third best wins most often, since it mostly meets the worst."""
    rng = np.random.default_rng(0)
    meetings = {("first", "second"): (0.55, 600), ("third", "fourth"): (0.9, 600), ("second", "third"): (0.7, 50)}
    games = pd.concat(
        pd.DataFrame({"model": one, "other": other, "score": 1 * (rng.random(count) < chance)})
        for (one, other), (chance, count) in meetings.items()
    )
    mirrored = pd.DataFrame({"model": games["other"], "other": games["model"], "score": 1 - games["score"]})
    return pd.concat([games, mirrored]).sample(frac=1, random_state=0).reset_index(drop=True)


GAMES = both_sides()
TOTALS = GAMES.groupby("model")["score"].agg(wins="sum", games="size").eval("wins = wins - wins // 8")
LAYOUTS = {
    "a column of other arms": (GAMES, LONG),
    "a column of outside opponents": (GAMES.assign(vs=GAMES["other"].str.upper()).drop(columns="other"), LONG),
    "a reward called won": (GAMES[["model", "score"]].rename(columns={"score": "won"}), {}),
    "the words win and loss": (GAMES[["model"]].assign(result=GAMES["score"].map({1: "Win", 0: "Loss"})), {}),
    "totals with draws": (TOTALS, WINS),
    "points in games": (TOTALS.rename(columns={"wins": "points"}), WINS | {"successes_column": "points"}),
    "wins and the rest": (TOTALS.eval("rest = games - wins").drop(columns="games"), {"count_columns": "wins=1,rest=0"}),
    "totals for each pair": (
        GAMES.groupby(["model", "other"])["score"].agg(good="sum", n="size"),
        {"arm_column": "model", "successes_column": "good", "trials_column": "n"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_uneven_schedule_gets_no_verdict(layout):
    table, options = LAYOUTS[layout]
    with pytest.warns(TableWarning, match="head-to-head"):
        advice = advise(table, **options)
    assert (advice.decided, advice.guarantee[:4], advice.ruled_out) == (False, "none", [])
    assert "one fixed opponent" in advice.verdict


def test_win_rates_that_are_declared_fair_crown_the_wrong_arm():
    assert advise(TOTALS, item_column="", **WINS).answer == "third"


@pytest.mark.parametrize("shape", ["wide", "arms_in_columns"])
def test_a_cross_table_gets_no_verdict(shape):
    table = GAMES.pivot_table("score", "model", "other").fillna(0.5)
    with pytest.warns(TableWarning) as warned:
        advice = advise(table, bounds=(0, 1), epsilon=1, **{shape: True})
    assert (advice.decided, "head-to-head" in str(warned[-1].message)) == (False, True)


def test_each_file_may_have_another_opponent():
    tables = [pd.DataFrame({"opponent": each, "score": [1, 0]}) for each in ("weak", "strong")]
    with pytest.warns(TableWarning, match="'opponent' names an opponent"):
        assert not advise(tables, reward_column="score", epsilon=1).decided


def test_votes_in_an_unknown_layout_are_refused_with_what_would_give_a_verdict():
    votes = pd.DataFrame({"one": ["x", "y"], "another": ["y", "z"], "winner": ["one", "tie"]})
    with pytest.raises(ValueError, match=r"names the winner of each match.*model_a, model_b and winner"):
        advise(votes)


def test_pairing_is_no_cure_for_different_opponents_on_one_item():
    table = pd.DataFrame({"model": list("abc"), "opponent": list("bcb"), "item": "q", "score": [1, 0, 0]})
    with pytest.warns(UserWarning, match="different opponents on one item"):
        assert not advise(table, item_column="item", paired=True, **LONG).decided
    for fair in (table.assign(opponent="old"), table[:2].assign(opponent=["b", "a"])):
        assert advise(fair, item_column="item", paired=True, **LONG).answer == "a"


@pytest.mark.parametrize("column", [{"opponent": "baseline"}, {"judge": GAMES["other"]}, {"base": GAMES["model"]}])
def test_a_fixed_opponent_or_a_judge_is_no_obstacle(column):
    reward = "won" if "opponent" in column else "score"
    table = GAMES[["model"]].assign(**column, **{reward: GAMES["score"]})
    assert advise(table, arm_column="model", reward_column=reward).decided
