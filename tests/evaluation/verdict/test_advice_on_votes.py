import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs import TableWarning, advise
from bandit_envs.evaluation import Advice
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.votes import read_votes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SEATED = ["model_a", "model_b", "winner"]


def votes_of(*records):
    """Each record has the arm shown first, the other, and the first one's wins, ties and losses."""
    labels = ["model_a", "tie", "model_b"]
    rows = [(first, second, label) for first, second, *counts in records for label in np.repeat(labels, counts)]
    return pd.DataFrame(rows, columns=SEATED)


def both_orders(*records):
    return votes_of(*records, *((second, first, *counts[::-1]) for first, second, *counts in records))


# The third best has the highest share of wins, since it mostly meets the worst.
VOTES = both_orders(
    ("top", "good", 130, 20, 50), ("top", "weak", 30, 5, 5), ("top", "bad", 20, 0, 0), ("weak", "bad", 290, 0, 10)
)
SCORES = VOTES["winner"].map({"model_a": 1, "tie": 0.5, "model_b": 0})
NAMES = VOTES["model_a"].where(SCORES == 1, VOTES["model_b"])
ONE_SIDE = pd.DataFrame({"model": VOTES["model_a"], "opponent": VOTES["model_b"], "result": SCORES})
OTHER_SIDE = pd.DataFrame({"model": VOTES["model_b"], "opponent": VOTES["model_a"], "result": 1 - SCORES})
LAYOUTS = {
    "arena": VOTES.replace("tie", "tie (bothbad)"),
    "letters": VOTES.replace({"model_a": "A", "model_b": "B"}).set_axis(["Model A", "Model B", "Winner"], axis=1),
    "numbers": VOTES.set_axis(["model_1", "model_2", "vote"], axis=1).assign(vote=SCORES.map({1: 1, 0: 2, 0.5: 0})),
    "names": VOTES.assign(winner=NAMES.where(SCORES != 0.5, "draw")),
    "scores": VOTES.set_axis(["first", "second", "result"], axis=1).assign(result=SCORES),
    "marks": pd.get_dummies(VOTES, columns=["winner"], dtype=int),
    "both sides": pd.concat([ONE_SIDE, OTHER_SIDE]).sort_values("model"),
    "words": pd.concat([ONE_SIDE, OTHER_SIDE]).replace({1: "Win", 0.5: "Draw", 0: "Loss"}),
    "two files": [VOTES[:500], VOTES[500:]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_arm_that_no_other_beats(layout):
    advice = advise(LAYOUTS[layout])
    assert isinstance(advice, Advice)
    assert (advice.answer, advice.samples, advice.guarantee.kind) == ("top", len(VOTES), "proved")
    assert advice.preferences.loc["top", "good"] == pytest.approx(0.7)
    assert advice.beats["weak"] == ["bad"]


def test_other_words_take_their_worth_from_values_and_where_chooses_the_votes():
    votes = VOTES.replace({"model_a": "yes", "model_b": "no"}).assign(language="en")
    other = both_orders(("bad", "top", 900, 0, 0)).assign(language="de")
    advice = advise(pd.concat([votes, other]), values="yes=1,no=0", where="language=en")
    assert advice.preferences.equals(advise(VOTES).preferences)


def test_a_table_with_opponents_is_halved_only_if_all_of_it_is_mirrored():
    assert advise(ONE_SIDE[1:]).samples == len(VOTES) - 1
    assert "drawn at random" in advise(ONE_SIDE[1:]).assumption


def test_a_total_below_the_results_is_no_vote():
    total = pd.DataFrame({"model": ["Total"], "result": SCORES.sum()})
    with pytest.warns(TableWarning, match="lacks one of its two arms"):
        assert advise(pd.concat([ONE_SIDE[1:], total])).samples == len(VOTES) - 1


def test_winners_and_losers_say_nothing_of_ties():
    losers = VOTES["model_b"].where(SCORES == 1, VOTES["model_a"])
    advice = advise(pd.DataFrame({"loser": losers, "winner": NAMES})[SCORES != 0.5])
    assert (advice.answer, advice.seat_bias) == ("top", None)
    assert "the duels that had a winner" in advice.guarantee


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    text = VOTES.replace("model_a", "MODEL_A").to_csv(index=False, sep=";")
    (tmp_path / "votes.csv").write_text("Votes of May\n\n" + text.replace("\n", "\n;;\n", 2))
    assert advise(tmp_path / "votes.csv") == advise(VOTES)


@pytest.mark.parametrize(("wins", "is_decided"), [(66, False), (67, True)])
def test_the_test_by_seat_has_its_known_edge(wins, is_decided):
    assert advise(votes_of(("a", "b", wins, 0, 100 - wins), ("b", "a", 40, 0, 60))).decided is is_decided


def test_a_bias_for_the_seat_that_the_worse_arm_mostly_had_does_not_crown_it():
    advice = advise(votes_of(("worse", "better", 5400, 0, 3600), ("better", "worse", 700, 0, 300)))
    assert (advice.answer, advice.seat_bias) == ("better", pytest.approx(0.15))
    assert advice.seat_bias_interval == pytest.approx((0.15 - 0.0163, 0.15 + 0.0163), abs=1e-4)


def test_keeps_a_large_delta_over_many_looks():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(12):
        is_worse_first = rng.random(800) < 0.9
        first_wins = rng.random(800) < 0.15 + np.where(is_worse_first, 0.449, 0.551)
        sides = np.where(is_worse_first[:, None], ["worse", "better"], ["better", "worse"])
        votes = pd.DataFrame(np.column_stack([sides, np.where(first_wins, "a", "b")]), columns=SEATED)
        wrong += any(advise(votes[:rows], delta=0.3, epsilon=0.05).answer == "worse" for rows in (50, 200, 800))
    assert wrong <= 0.3 * 12


def test_it_names_the_leaders_open_pairs_in_the_order_that_they_lack():
    advice = advise(pd.concat([both_orders(("a", "b", 40, 0, 0), ("b", "c", 9, 0, 0)), votes_of(("a", "c", 30, 0, 0))]))
    assert (advice.outcome, advice.leader, advice.sample_next) == ("running", "a", [("c", "a")])
    assert "  c v a" in str(advice).splitlines()
    assert "a met c in only one order of showing" in advice.verdict
    assert advice._sentences.headline == "It is too early to say: a leads, but c could still be better."


def test_the_forecast_is_about_what_it_takes():
    more = advise(both_orders(("a", "b", 12, 0, 8))).more_samples
    outcomes = [advise(both_orders(("a", "b", 3 * n, 0, 2 * n))).decided for n in (more // 20, more // 5)]
    assert outcomes == [False, True]


def test_a_cycle_has_a_page_that_shows_who_beats_whom(tmp_path):
    names = ["<b>rock", "$scissors$", "paper"]
    advice = advise(both_orders(*((names[at - 1], names[at], 90, 0, 10) for at in range(3))), out=tmp_path)
    assert (advice.outcome, advice.answer, advice.sample_next) == ("cycle", None, [])
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("There is no winner", "Who beats whom", "bias for a seat", "&lt;b&gt;rock"))
    assert "<b>rock" not in page
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["beats"]["paper"] == ["<b>rock"]


def test_a_pair_keeps_one_vote_for_each_prompt_whatever_the_order_of_the_rows():
    votes = votes_of(("a", "b", 300, 0, 0), ("b", "a", 300, 0, 0), ("a", "c", 300, 0, 0))
    votes["question_id"] = np.tile(np.arange(300), 3)
    advice = advise(votes)
    assert (advice.samples, advice.counts["b"]) == (600, 300)
    assert advise(votes.sample(frac=1, random_state=0)) == advice
    kept = [read_votes(TableArguments(data=votes), seed).seats[0, 1].sum() for seed in (0, 1)]
    assert kept[0] != kept[1] == pytest.approx(150, abs=4 * np.sqrt(300 / 4))
    assert advise(votes.astype(str)) == advise(votes.astype(object)) == advice
    assert advise(votes, item_column="").samples == 900


def test_each_pair_and_prompt_counts_once_among_many():
    rng = np.random.default_rng(0)
    arms = np.array([rng.choice(list("abcde"), 2, replace=False) for _ in range(3000)])
    prompts = rng.integers(500, size=3000) + (rng.integers(2, size=3000) << 32)
    votes = pd.DataFrame({"model_a": arms[:, 0], "model_b": arms[:, 1], "winner": "tie", "qid": prompts})
    assert advise(votes).samples == len(set(zip(map(frozenset, arms), prompts, strict=True)))


def test_groups_that_never_met_are_named():
    votes = both_orders(("a", "b", 50, 0, 0), ("c", "d", 5, 0, 0))
    advice = advise(votes)
    assert "2 groups that never met: ('a', 'b'), ('c', 'd')" in advice.verdict
    assert (advice.decided, sorted(advice.sample_next)) == (False, [("a", "c"), ("a", "d")])
    with pytest.raises(ValueError, match="votes on every pair, and the votes fall into 2 groups"):
        gym.make("Duel-v0", data=votes)


@pytest.mark.parametrize(
    ("row", "message"),
    [(["top", "top", "tie"], "meets itself"), (["top", "bad", None], "no result"), ([None, "bad", "tie"], "lacks one")],
)
def test_a_row_that_is_no_duel_is_left_out_with_a_warning(row, message):
    with pytest.warns(TableWarning, match=f"row 1 .*{message}"):
        assert advise(pd.concat([pd.DataFrame([row], columns=SEATED), VOTES])).samples == len(VOTES)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (VOTES.replace("tie", "maybe"), {}, "row 131, column 'winner': 'maybe' is no result"),
        (VOTES.assign(winner="weak"), {}, "row 1, column 'winner': 'weak' is no result"),
        (both_orders(("A", "B", 1, 0, 0)).assign(winner="A"), {}, "the arm of that name, or the arm in that seat"),
        (VOTES, {"k": 2}, "these are duels.*leave out k"),
        (VOTES, {"minimize": True}, "leave out minimize"),
        (pd.DataFrame({"model": ["a", "b"], "wins": [7, 2], "losses": [3, 8]}), {}, "totals of wins.*who met whom"),
        (VOTES[:0], {}, "no votes"),
        ([VOTES, ONE_SIDE], {}, "the same layout"),
        (pd.DataFrame({"winner": range(1001), "loser": "x"}), {}, "to 1,000 arms, not 1,002"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        advise(table, **options)


def test_a_replay_weighs_both_seats_alike():
    env = gym.make("Duel-v0", data=votes_of(("b", "a", 540, 180, 180), ("a", "b", 80, 20, 0)))
    env.reset(seed=0)
    assert (env.unwrapped.arm_names, env.step(1)[4]["true_means"].tolist()) == (["a", "b"], [pytest.approx(0.6)])
    assert env.unwrapped.scenario.rewards.source.ties[0] == pytest.approx(0.2)
