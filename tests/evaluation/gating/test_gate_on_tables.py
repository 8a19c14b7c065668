import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bandit_envs import gate

ITEMS = [f"q{number}" for number in range(10)]
OLD = dict(zip(ITEMS, [1, 1, 1, 1, 1, 1, 0, 0, 0, 0], strict=True))
WORSE = OLD | {"q0": 0, "q1": 0, "q9": 1}


def frame_of(scores, **constants):
    return pd.DataFrame({"doc_id": list(scores), "acc": list(scores.values()), **constants})


def without(scores, *items):
    return {item: score for item, score in scores.items() if item not in items}


def run(cli, old, new, flags=""):
    frame_of(old).to_csv("old.csv", index=False)
    frame_of(new).to_json("new.jsonl", orient="records", lines=True)
    return cli(f"gate old.csv new.jsonl {flags}")


@pytest.mark.parametrize(
    ("new", "flags", "status"),
    [
        (OLD, "", 0),
        (WORSE, "", 1),
        (WORSE, "--margin 0.09", 1),
        (WORSE, "--margin 0.1", 0),
        (WORSE, "--minimize", 0),
        (OLD | {"q9": 1}, "--minimize", 1),
        (WORSE, "--target population", 3),
        (without(OLD, "q0"), "", 3),
        (WORSE, "--margin -1", 2),
    ],
)
def test_the_exit_status_is_the_verdict(cli, new, flags, status):
    assert run(cli, OLD, new, flags).status == status


def test_it_gives_the_lead_and_the_changed_items(cli):
    text = run(cli, OLD, WORSE, "--margin 0.02").out
    assert "FAIL: the new version is worse than the baseline by more than 0.02 on these 10 items." in text
    assert "It trails by 0.1, with a mean of 0.5 against 0.6." in text
    assert "Worse on 2 items:\n  q0: 1 -> 0\n  q1: 1 -> 0\nBetter on 1 item:\n  q9: 0 -> 1\n" in text
    finished = run(cli, OLD, WORSE, "--json")
    facts = json.loads(finished.out)
    assert (finished.status, facts["passed"], facts["lead"]) == (1, False, pytest.approx(-0.1))
    assert facts["better"] == [{"item": "q9", "baseline": 0, "new": 1}]


def _long(scores, path):
    frame_of(scores, model="same name").to_csv(path, index=False)


def _in_a_folder(scores, path):
    Path(path, "model").mkdir(parents=True)
    frame_of(scores).to_json(Path(path, "model", "samples_task.jsonl"), orient="records", lines=True)


SHAPES = {
    "--arm-column model --reward-column acc": _long,
    "--reward-column acc": _in_a_folder,
    "--wide": lambda scores, path: pd.DataFrame([{"model": "m"} | scores]).to_csv(path, index=False),
    "--arms-in-columns": lambda scores, path: frame_of(scores)[::-1].to_csv(path, index=False),
    "--successes-column acc --trials-column n": lambda scores, path: frame_of(scores, n=1).to_csv(path, index=False),
    "--item-column doc_id": lambda scores, path: pd.concat([frame_of(scores)] * 2).to_csv(path, index=False),
    "--values good=1,bad=0": lambda scores, path: frame_of(
        {item: ["bad", "good"][score] for item, score in scores.items()}
    ).to_csv(path, index=False),
}


@pytest.mark.parametrize("flags", SHAPES)
def test_every_shape_gives_the_same_result(cli, flags):
    SHAPES[flags](OLD, "old")
    SHAPES[flags](WORSE, "new")
    finished = cli(f"gate old new --json {flags}")
    assert (finished.status, finished.err) == (1, "")
    assert json.loads(finished.out) == gate(WORSE, OLD).to_dict() | {"reading": json.loads(finished.out)["reading"]}


def test_a_file_passes_against_itself(cli):
    run(cli, OLD, OLD)
    assert "It is level" in cli("gate old.csv old.csv").out


def test_times_in_different_units_are_compared_in_one():
    old, new = frame_of({"a": 900, "b": 800}, unit="ms"), frame_of({"a": 1, "b": 2}, unit="s")
    result = gate(new, old, reward_column="acc", minimize=True)
    assert (result.passed, result.lead) == (False, -650)
    assert [change.item for change in result.worse] == ["b", "a"]
    assert "give bounds" in str(result)


def test_rounding_is_no_loss():
    result = gate({"a": 0.3, "b": 0.0}, {"a": 0.1 + 0.2, "b": 0.0})
    assert (result.passed, result.lead, result.worse) == (True, 0, [])


def test_a_dict_meets_a_table_by_the_text_of_its_keys():
    assert gate({1: 1, 2: 1}, frame_of({1: 1, 2: 0})).better == [("2", 0, 1)]


@pytest.mark.parametrize("minimize", [False, True])
def test_with_missing_scores_it_says_what_every_full_table_would_say(minimize):
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(40):
        table = rng.integers(2, size=(2, 6)).astype(float)
        holes = rng.choice(12, 2, replace=False)
        verdicts = set()
        for fill in itertools.product([0, 1], repeat=2):
            table.flat[holes] = fill
            verdicts.add(bool((table[1] - table[0]).sum() * (-1 if minimize else 1) >= -1))
        table.flat[holes] = np.nan
        result = gate(pd.Series(table[1]), pd.Series(table[0]).dropna(), margin=1 / 6, minimize=minimize)
        assert result.passed == (verdicts.pop() if len(verdicts) == 1 else None)
        outcomes.add(result.outcome)
    assert len(outcomes) == 3


@pytest.mark.parametrize("flags", ["", "--missing-as 0"])
def test_items_that_only_one_file_has_are_named_and_count_against_a_pass(cli, flags):
    finished = run(cli, OLD, without(OLD, "q0") | {"extra": 1}, flags)
    assert finished.status == 3
    assert "The new version has no score for 1 item: q0.\nThe baseline has no score for 1 item: extra." in finished.out


@pytest.mark.parametrize(("new", "flags"), [(dict.fromkeys(ITEMS[1:], 1), ""), (without(OLD, "q0"), "--only-shared")])
def test_a_pass_names_the_missing_items_too(cli, new, flags):
    finished = run(cli, OLD, new, flags)
    assert finished.status == 0
    assert "The new version has no score for 1 item: q0." in finished.out


def test_without_bounds_a_missing_score_could_be_anything():
    old, new = {"a": 3.5, "b": 2.0}, {"a": 99.0}
    assert gate(new, old).passed is None
    assert gate(new, old, bounds=(0, 100)).passed is True


@pytest.mark.parametrize(("changed", "holds"), [(3, False), (60, True)])
@pytest.mark.parametrize("minimize", [False, True])
def test_it_says_whether_the_lead_would_hold_on_new_items(changed, holds, minimize):
    old = dict.fromkeys(range(300), 0)
    new = old | dict.fromkeys(range(changed), 1)
    result = gate(new, old, minimize=minimize)
    assert (result.passed, result.holds_on_new_items) == (not minimize, holds)
    assert result.new_items_interval[0] < result.lead < result.new_items_interval[1]
    assert ("would hold on new items" in str(result)) == holds
    assert gate(new, old, minimize=minimize, target="population").passed == (not minimize if holds else None)


def test_versions_that_tie_on_a_population_fail_no_more_often_than_delta():
    rng = np.random.default_rng(0)
    runs, delta = 100, 0.3
    pairs = (map(pd.Series, rng.integers(2, size=(2, 200))) for _ in range(runs))
    failures = sum(gate(*pair, target="population", delta=delta).passed is False for pair in pairs)
    assert failures <= delta * runs


@pytest.mark.parametrize(
    ("new", "options", "words"),
    [
        ({"other": 1}, {}, "share no item: baseline has scores for 'q0', 'q1', .*new has scores for 'other'"),
        ({"q0": None}, {}, "share no item"),
        ({}, {}, "new: it holds no scores"),
        (frame_of({}), {}, "new: it holds no"),
        ({"q0": "yes"}, {}, "the item 'q0' must be a finite number"),
        ({"q0": 2}, {"bounds": (0, 1)}, "new: .*bounds"),
        (pd.Series([1, 0], ["q0", "q0"]), {}, "'q0' is given twice"),
        (pd.concat([frame_of(OLD)] * 2), {}, "several scores for one 'doc_id'"),
        (pd.concat([frame_of(OLD, arm=name) for name in "ab"]), {"reward_column": "acc"}, "holds 2 versions"),
        (pd.DataFrame({"acc": [1, 0]}), {}, "a gate needs items"),
        (OLD, {"log": "gate.csv"}, "log is for a gate that calls a function"),
        (OLD, {"wide": True}, "wide says how to read a table"),
        (OLD, {"epsilon": 0.1}, "unexpected keyword argument 'epsilon'"),
    ],
)
def test_bad_input_is_refused(new, options, words):
    with pytest.raises(ValueError, match=words):
        gate(new, OLD, **options)
