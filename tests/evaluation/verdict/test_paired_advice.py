"""Advice on a table of arms by shared items."""

import hashlib
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bandit_envs.evaluation import SetupWarning, advise, evaluate
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.evaluation.verdict.observations import seed_of, seeded_order
from support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NAN = np.nan


def frame_of(rows):
    """A column for each arm."""
    items = pd.Index([f"q{item}" for item in range(len(rows[0]))], name="item")
    return pd.DataFrame(dict(zip("abcdefgh", rows, strict=False)), items, dtype=float)


def on(table, **options):
    frame = table if isinstance(table, pd.DataFrame) else frame_of(table)
    return advise(frame.reset_index(), arms_in_columns=True, item_column="item", paired=True, **options)


def benchmark(means, n_items, seed=0):
    rng = np.random.default_rng(seed)
    hardness = np.where(rng.random((len(means), n_items)) < 0.6, rng.random(n_items), rng.random((len(means), n_items)))
    return frame_of(hardness < np.array(means)[:, None])


def in_order(frame):
    return frame.iloc[seeded_order(list(frame.index), seed_of(list(frame)))]


def follow(hidden, known=None, **options):
    """The last advice, and the number of cells paid."""
    known = hidden * NAN if known is None else known.copy()
    paid = 0
    while (advice := on(known, **options)).next_cells:
        assert not advice.decided
        for arm, item in advice.next_cells:
            assert np.isnan(known.at[item, arm])
            known.at[item, arm] = hidden.at[item, arm]
        paid += len(advice.next_cells)
    return advice, paid


def test_following_it_finds_the_best_for_about_what_the_race_pays():
    hidden = benchmark([0.4, 0.7, 0.55, 0.3, 0.2], 300)
    runs = [follow(hidden, seed=seed) for seed in range(12)]
    assert {(advice.answer, advice.is_exact) for advice, _ in runs} == {("b", False)}
    assert all(advice.filled_cells == advice.counted_cells == paid for advice, paid in runs)
    race = evaluate("BestArm-v0", "paired-race", data=hidden, arms_in_columns=True, paired=True, episodes=40, jobs=1)
    paid, raced = np.array([paid for _, paid in runs]), race.episodes["samples"]
    assert abs(paid.mean() - raced.mean()) < 20 + 4 * np.hypot(stats.sem(paid), stats.sem(raced))  # 20: a last batch
    assert paid.mean() < hidden.size / 3


@pytest.mark.parametrize(
    ("options", "answer"), [({"minimize": True}, "c"), ({"k": 2}, ["b", "a"]), ({"target": "population"}, "b")]
)
def test_following_it_answers_other_questions(options, answer):
    advice, paid = follow(benchmark([0.5, 0.85, 0.1], 300), **options)
    assert (advice.answer, paid < 600) == (answer, True)


def test_holes_that_depend_on_the_scores_mislead_it_no_more_than_delta_allows():
    hidden = benchmark([0.5, 0.4], 60)
    flattering = pd.DataFrame({"a": hidden["a"].where(hidden["a"] == 0), "b": hidden["b"].where(hidden["b"] == 1)})
    assert hidden["a"].mean() > hidden["b"].mean()
    first = on(flattering)
    assert (first.decided, first.counted_cells < 15 < first.filled_cells) == (False, True)
    assert f"lacks an earlier item: {first.filled_cells - first.counted_cells}." in str(first)
    wrong = sum(follow(hidden, flattering, seed=seed, delta=0.2)[0].answer != "a" for seed in range(25))
    assert chance_of_as_many(wrong, 25, 0.2) > 0.01


def test_only_cells_before_an_arms_first_gap_count_and_later_ones_are_free():
    known = in_order(frame_of([[1] * 200, [0] * 200]))
    known.iloc[40:] = NAN
    assert (on(known).answer, on(known).is_exact) == ("a", False)
    known.iloc[1] = NAN
    advice = on(known)
    assert (advice.decided, advice.filled_cells, advice.counted_cells, advice.table_cells) == (False, 78, 2, 400)
    assert advice.arms[["samples", "counted"]].to_numpy().tolist() == [[39, 1], [39, 1]]
    assert [item for arm, item in advice.next_cells if arm == "b"][:3] == list(known.index[[1, 40, 41]])


def test_a_new_arm_beside_finished_ones_is_scored_a_little_at_a_time():
    hidden = benchmark([0.8, 0.7, 0.6, 0.5, 0.3], 2000)
    advice, paid = follow(hidden, hidden.assign(e=NAN))
    assert (advice.answer, paid <= 60) == ("a", True)


def test_the_order_is_that_of_the_documented_hash():
    labels = ["q1", "Q1", "é", "10", "9", *map(str, range(100, 300))]
    expected = sorted(labels, key=lambda label: hashlib.sha256(f"7:{label}".encode()).hexdigest())
    assert [labels[at] for at in seeded_order(labels, 7)] == expected


def test_the_layout_of_the_file_changes_nothing_but_the_seed_does():
    known = in_order(benchmark([0.5, 0.5, 0.5, 0.4], 50))
    known.iloc[6:] = NAN
    known["c"] = known["a"]
    long = known.reset_index().melt("item", var_name="arm", value_name="reward").sample(frac=1, random_state=0)
    layouts = [
        on(known),
        on(known.iloc[::-1, ::-1]),
        advise(known.T, wide=True, paired=True),
        advise(long, item_column="item", paired=True),
    ]
    assert len({str(advice) + advice.arms.to_csv() + str(advice.next_cells) for advice in layouts}) == 1
    assert on(known, seed=1).next_cells != layouts[0].next_cells
    assert "seed 1" in str(on(known, seed=1))


@pytest.mark.parametrize(("minimize", "best"), [(False, "b"), (True, "c")])
def test_a_full_table_is_decided_exactly_and_needs_no_bounds(minimize, best):
    advice = on([[30, 5, 7], [2, 40, 0.001], [9, 9, -9]], minimize=minimize, delta=1e-9)
    assert (advice.answer, advice.is_exact, advice.is_tied, advice.shortfall) == (best, True, False, 0)
    assert (len(advice.ruled_out), advice.next_cells, advice.guarantee[:13]) == (2, [], "proved: exact")
    assert "confidence" not in str(advice)
    assert "list them with empty cells" in advice.note


@pytest.mark.parametrize("rows", [[[0.1, 0.2], [0.3, 0], [0, 0.1]], [[7, 7], [7, 7]], [[0, 0], [0, 0]]])
def test_ties_are_said_to_be_ties(rows):
    advice = on(rows)
    assert (advice.decided, advice.is_tied, advice.ruled_out) == (True, True, ["c"][: len(rows) - 2])
    assert all(words in advice.verdict for words in ("no arm is better", "2 arms tie for the lead"))
    assert "Give an epsilon" not in str(advice)


def test_a_tie_within_the_top_k_is_no_tie_for_its_last_place():
    rows = [[1, 1], [1, 1], [1, 0], [0, 1]]
    assert (on(rows, k=2).is_tied, sorted(on(rows, k=2).answer)) == (False, ["a", "b"])
    assert "2 arms tie for the last place in the top 3" in on(rows, k=3).verdict


cells = st.sampled_from([0, 1, 0, 1, NAN])


@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=2, max_size=3), st.sampled_from([0, 0.4]))
def test_it_is_exact_just_when_no_filling_of_the_empty_cells_could_change_the_answer(rows, epsilon):
    scores = np.array(rows, float)
    is_empty = np.isnan(scores)
    means = []
    for filling in itertools.product([0, 1], repeat=is_empty.sum()):
        scores[is_empty] = filling
        means.append(scores.mean(axis=1))
    regrets = np.max(means, axis=1, keepdims=True) - means
    advice = on(rows, epsilon=epsilon, delta=1e-9)
    assert advice.decided == advice.is_exact == (regrets.max(axis=0) <= epsilon).any()
    assert bool(advice.next_cells) != advice.decided
    assert all(regrets[:, "abc".index(arm)].min() > 0 for arm in advice.ruled_out)
    if advice.decided:
        assert advice.shortfall == pytest.approx(regrets[:, "abc".index(advice.answer)].max())


def test_empty_cells_need_bounds():
    rows = [[5, 5, 5, NAN], [1, 1, 2, 1]]
    with pytest.warns(SetupWarning, match="no bounds were stated"):
        advice = on(rows)
    assert (advice.decided, advice.is_exact, advice.guarantee[:4]) == (False, False, "none")
    assert on(rows, bounds=(1, 5)).verdict.startswith("You may stop: whatever is in the 1 empty cell,")
    assert on(rows, bounds=(-20, 5)).next_cells == [("a", "q3")]


def test_a_full_table_may_leave_the_population_undecided():
    rows = [[1, 1, 0, 1], [1, 0, 0, 1]]
    table, population = on(rows), on(rows, target="population")
    assert (table.answer, table.target, "these 4 items alone" in str(table)) == ("a", "table", True)
    assert (population.decided, population.next_cells, population.target) == (False, [], "population")
    assert all(words in str(population) for words in ("takes more items", "population behind"))
    assert not on(rows, target="population", epsilon=1).is_exact


def test_the_printed_shortfall_is_the_epsilon_that_would_do():
    known = in_order(benchmark([0.6, 0.5, 0.2], 500))
    known.iloc[60:] = NAN
    shortfall = on(known).shortfall
    assert (on(known, epsilon=shortfall * 1.001).decided, on(known, epsilon=shortfall * 0.99).decided) == (True, False)


def test_one_arm_has_nothing_to_beat():
    with pytest.warns(SetupWarning, match="only one arm"):
        advice = on([[1, NAN]])
    assert (advice.decided, advice.is_exact, advice.next_cells, advice.guarantee[:4]) == (False, False, [], "none")


def test_the_command_line_names_cells_in_text_and_json(cli, tmp_path):
    (tmp_path / "cells.csv").write_text("model,q1,q2,q3\nnew,1,,\nold,,0,\n")
    command = "advise cells.csv --wide --paired --seed 3"
    facts = json.loads(cli(command + " --json").out)
    named = sorted((each["arm"], each["item"]) for each in facts["next_cells"])
    assert named == [("new", "q2"), ("new", "q3"), ("old", "q1"), ("old", "q3")]
    assert [facts[key] for key in ("target", "filled_cells", "table_cells", "seed")] == ["table", 2, 6, 3]
    out = cli(command).out
    assert all(words in out for words in ("  old on q1\n", "Cells filled: 2 of 6", facts["scope"], "cells that count"))
    assert "population behind" in cli(command + " --target population --k 1").out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"paired": False, "target": "table"}, "target .* needs paired"),
        ({"paired": False, "seed": 0}, "seed .* needs paired"),
        ({"paired": True, "threshold": 1}, "threshold cannot be tested on shared items"),
        ({"paired": True, "sigma": 1}, "no use for sigma"),
        ({"paired": True, "target": "populaton"}, "population"),
        ({"paired": True, "seed": -1}, "seed"),
        ({"paired": True, "k": 3}, "more than the 2 arms"),
        ({"paired": True, "bounds": (0, 1)}, "reward of 2, outside the bounds"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        advise(frame_of([[1, 2], [0, 1]]).T, wide=True, **options)


def test_head_to_head_records_are_judged_match_by_match():
    wins = np.random.default_rng(0).random(200) < 0.8
    frame = frame_of([wins, ~wins])
    with pytest.warns(UserWarning, match="head-to-head.*--paired"):
        assert not advise(frame.reset_index(drop=True), arms_in_columns=True).decided
    assert on(frame, target="population").answer == "a"


@needs_data
def test_on_a_real_benchmark():
    long = pd.read_json(DATA / "llm/lcb_codegen.jsonl", lines=True, dtype={"example_id": str})
    hidden = long.pivot(index="example_id", columns="model", values="pass1").rename_axis("item")
    advice, paid = follow(hidden, bounds=(0, 1))
    assert (advice.answer, paid < hidden.size / 6) == ("GPT-4O-2024-05-13", True)
