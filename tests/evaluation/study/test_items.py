"""Live studies whose arms share items."""

import copy
import functools
import itertools
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.evaluation import Study, find_best
from benchmark_tables import QUESTIONS, SKILLS, Benchmark, order_of
from support import DATA, assert_rate, needs_data

SHARED = {"items": QUESTIONS, "bounds": (0, 1)}
TIED = {"a": 0.5, "b": 0.5, "c": 0.5}


@pytest.mark.parametrize("batch", [1, 16, 1000])
@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, "=strong"),
        ({"minimize": True}, "weak"),
        ({"minimize": True, "bounds": (-1, 3), "agent": "lockstep-race"}, "weak"),
        ({"k": 2}, ["=strong", "middling"]),
        ({"k": 2, "minimize": True}, ["weak", "middling"]),
        ({"target": "population"}, "=strong"),
        ({"agent": "t-race"}, "=strong"),
        ({"agent": "ucb-e"}, "=strong"),
        ({"agent": "sequential-halving", "k": 1}, ["=strong"]),
        ({"agent": with_stopping(make_agent("ucb-e"))}, "=strong"),
    ],
)
def test_it_finds_the_best_and_pays_for_no_cell_twice(options, answer, batch):
    benchmark = Benchmark()
    result = benchmark.finish(Study(SKILLS, **SHARED | options), batch)
    assert (result.outcome, result.answer) == ("decided", answer)
    assert benchmark.paid_once
    assert result.counts == Counter(name for name, _ in benchmark.paid)


@pytest.mark.parametrize(("agent", "minimize"), [("paired-race", False), ("paired-race", True), ("relay-race", False)])
def test_large_batches_cost_little_more_than_single_requests(agent, minimize):
    skills = {str(arm): skill for arm, skill in enumerate([0.1, *np.linspace(0.25, 0.75, 48), 0.9])}
    paid = {1: 0, 200: 0}
    for batch, seed in itertools.product(paid, range(5)):
        study = Study(skills, items=range(400), bounds=(0, 1), minimize=minimize, seed=seed, agent=agent)
        paid[batch] += Benchmark(skills, range(400)).finish(study, batch).samples
    assert paid[200] < 1.5 * paid[1]


def test_all_arms_take_the_items_in_one_order():
    benchmark = Benchmark()
    find_best(benchmark.arms, **SHARED, seed=4)
    order = order_of(Study(["a"], **SHARED, seed=4), 60)
    assert sorted(order) == sorted(QUESTIONS)
    for arm in SKILLS:
        had = [question for name, question in benchmark.paid if name == arm]
        assert had == order[: len(had)] != []


def test_every_order_is_as_likely():
    orders = [tuple(order_of(Study(["a"], items=range(3), bounds=(0, 1), seed=seed), 3)) for seed in range(600)]
    for order in itertools.permutations(range(3)):
        assert_rate([each == order for each in orders], 1 / 6)


def test_the_result_says_what_was_paid_and_what_it_is_about():
    result = find_best(Benchmark().arms, **SHARED)
    assert (result.table_cells, result.target, result.contenders) == (180, "table", ["=strong"])
    assert result.samples < 180
    answer, verdict, scope, *_, cost, guarantee = str(result).splitlines()
    assert (answer, verdict) == (
        "Answer: =strong.",
        "Decided: with 95% confidence, no arm is better than =strong (epsilon 0).",
    )
    assert scope.startswith("This is about these 60 items alone")
    assert cost.startswith(f"Paid for {result.samples} of the table's 180 cells")
    assert guarantee.startswith("Guarantee: proved")
    assert "independent" not in guarantee


def test_a_study_without_items_prints_no_table():
    study = Study(["a", "b"], bounds=(0, 1))
    assert (study.result.table_cells, study.result.target, study.result.scope) == (None, None, "")
    assert str(study.result).startswith("Leader: none yet.\nNo answer yet: nothing is known about a; b.")
    with pytest.raises(ValueError, match="this study has no items"):
        study.item(study.ask())


@pytest.mark.parametrize("agent", ["paired-race", "lockstep-race"])
@pytest.mark.parametrize("batch", [1, 50])
def test_a_tie_ends_on_a_table_and_uses_a_population_up(agent, batch):
    assert Benchmark(TIED).finish(Study(TIED, **SHARED, agent=agent), batch).outcome == "decided"
    benchmark = Benchmark(TIED | {"far behind": 0.0})
    study = Study(benchmark.skills, **SHARED, agent=agent, target="population")
    result = benchmark.finish(study, batch)
    assert (study.done, result.outcome, result.answer, sorted(result.contenders)) == (True, "undecided", None, [*TIED])
    assert result.note.startswith("The items ran out")
    assert result.scope.startswith("This is about the population")
    assert benchmark.paid_once


def test_the_budget_is_the_table_at_most_and_a_smaller_one_is_blamed():
    assert [Study(TIED, **SHARED, budget=budget).budget for budget in (None, 10**6, 50)] == [180, 180, 50]
    result = find_best(Benchmark(TIED).arms, **SHARED, budget=50)
    assert (result.outcome, result.samples) == ("undecided", 50)
    assert result.note.startswith("The budget ran out")


class Greedy:
    def reset(self, problem, rng):
        pass

    def act(self, stats):
        return Answer(0) if stats.total else Pull([0, 1, 0], times=[50, 1000, 50])


def test_no_request_goes_past_the_last_item():
    study = Study(TIED, **SHARED, agent=Greedy)
    assert sorted(study.ask(1000)) == [(arm, pull) for arm in "ab" for pull in range(60)]
    assert study.ask() is None
    for call in (study.item, lambda request: study.tell(request, 1)):
        with pytest.raises(ValueError, match="no request of this study"):
            call(("c", 60))
    for request in study.pending:
        study.tell(request, 1)
    assert study.result.answer == "a"


def test_scores_that_are_known_already_are_not_asked_for():
    benchmark = Benchmark()
    study = Study(SKILLS, **SHARED)
    for request in [("weak", pull) for pull in range(0, 60, 2)]:
        study.tell(request, benchmark.arms["weak"](study.item(request)))
    assert benchmark.finish(study, 4).answer == "=strong"
    assert benchmark.paid_once


def test_a_cell_that_is_asked_for_again_is_the_same_and_the_guarantee_says_so():
    study = Study(SKILLS, **SHARED)
    lost = study.ask()
    with pytest.warns(UserWarning, match="would score the same every time, or went missing"):
        study.retry(lost)
    assert study.ask() == lost
    assert study.result.guarantee.startswith("conditional: if the 1 request that was drawn again would score the same")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda study: pickle.loads(pickle.dumps(study))])
def test_a_copy_goes_on_by_itself(clone):
    study = Study(SKILLS, **SHARED)
    for request in study.ask(20):
        study.tell(request, Benchmark().arms[request.arm](study.item(request)))
    assert Benchmark().finish(clone(study)) == Benchmark().finish(study)


def test_a_bad_score_is_refused_with_its_item():
    with pytest.raises(ValueError, match=r"'[ab]' on the item 'question \d+', 2, is outside the bounds"):
        find_best(dict.fromkeys("ab", lambda question: 2), **SHARED)


def passing_on(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": ["x", "y", "x"]}, "duplicate: 'x' is given twice, at the positions 0 and 2"),
        ({"items": [{"a": 1, "b": 2}, {"b": 2.0, "a": np.int8(1)}]}, "duplicate"),
        ({"items": pd.DataFrame({"question": ["x", "x"]})}, "duplicate"),
        ({"items": []}, "no items"),
        ({"items": pd.DataFrame({"question": []})}, "no items"),
        ({"items": "questions.csv"}, "not one text or a file's name"),
        ({"items": {"x": 1}}, "not a dict"),
        ({"items": itertools.count()}, r"give list\(items\)"),
        ({"items": 400}, "must be a sequence"),
        ({"items": np.array(400)}, "must be a sequence"),
        ({"items": range(10**12)}, "more than the 1,000,000"),
        ({"items": [object(), object()]}, "no content by which a log could know it"),
        ({"bounds": None}, "unbounded scores"),
        ({"bounds": None, "sigma": 1}, "unbounded scores"),
        ({"sigma": 1}, "no sigma"),
        ({"bounds": (0, np.inf)}, "bounds must be a finite number"),
        ({"target": "populace"}, "did you mean 'population'"),
        ({"items": None, "target": "table"}, "needs items"),
        ({"agent": "betting-race"}, "needs independent arms"),
        ({"agent": type("Mine", (Greedy,), {"guarantee": "proved: by me"})}, "needs independent arms"),
        ({"items": None, "agent": "paired-race"}, "share items; give items"),
        ({"items": None, "agent": "t-race"}, "share items; give items"),
        ({"score": lambda: 1}, "that of 'b' cannot take an item"),
        ({"score": lambda model, item: 1}, "that of 'b' cannot take an item.*missing"),
        ({"score": passing_on(lambda: 1)}, "that of 'b' cannot take an item"),
        ({"score": functools.cache(lambda: 1)}, "that of 'b' cannot take an item"),
        ({"score": lambda item: 1, "items": None}, "the function of 'b' needs an argument.*give items"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid_or_logged(options, message, tmp_path):
    def paid(*item):
        pytest.fail("a function was called")

    options = SHARED | options
    arms = {"a": paid, "b": options.pop("score", paid)}
    with pytest.raises(ValueError, match=message):
        find_best(arms, **options, log=tmp_path / "cells.csv")
    assert not (tmp_path / "cells.csv").exists()


def test_functions_that_can_be_called_are_not_refused():
    def supplied(model, *item):
        return 0

    supplying = functools.wraps(supplied)(lambda *item: supplied("large", *item))
    assert find_best({"a": supplying, "b": lambda item=None: 1}, bounds=(0, 1)).answer == "b"
    arms = {"a": supplying, "b": bool, "c": functools.partial(supplied, "small"), "d": passing_on(lambda item: 0)}
    assert find_best(arms, **SHARED).answer == "b"


@needs_data
@pytest.mark.parametrize("batch", [1, 16])
def test_it_takes_a_small_part_of_a_real_benchmark(batch):
    cells = pd.read_json(DATA / "llm/lcb_codegen.jsonl", lines=True, dtype={"example_id": str})
    scores = cells.set_index(["model", "example_id"])["pass1"].to_dict()
    study = Study(cells["model"].unique(), items=cells["example_id"].unique(), bounds=(0, 1))
    while requests := study.ask(batch):
        for request in reversed(requests):
            study.tell(request, scores.pop((request.arm, study.item(request))))
    assert study.result.answer == cells.groupby("model")["pass1"].mean().idxmax()
    assert study.result.samples < len(cells) / 7
