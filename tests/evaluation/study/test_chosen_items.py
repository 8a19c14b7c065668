"""Live studies in which the race chooses the items, and their logs."""

import csv
import json
import math
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Study, advise, find_best
from bandit_envs.evaluation import StudyWarning
from bandit_envs.evaluation.journal.log import Log
from benchmark_tables import Benchmark

pytestmark = pytest.mark.usefixtures("unsynced")

ITEMS = range(60)
MANY = {f"model {arm}": skill for arm, skill in enumerate([0.8, 0.7, 0.65, 0.5, 0.4, 0.3])}  # There is no first leg.
FEW = {"model 0": 0.8, "model 1": 0.77, "model 2": 0.75}  # The first leg hands over after 18 items.
BOTH = pytest.mark.parametrize("skills", [MANY, FEW], ids=["second leg alone", "both legs"])


def study_of(skills, **options):
    return Study(skills, **{"items": ITEMS, "bounds": (0, 1), "seed": 0} | options)


def tell(study, benchmark, requests):
    for request in requests:
        study.tell(request, benchmark.arms[request.arm](study.item(request)))


def begun(skills, cells, **options):
    study, benchmark = study_of(skills, **options), Benchmark(skills, ITEMS)
    for _ in range(cells):
        tell(study, benchmark, study.ask(1))
    return study, benchmark


def rows_of(log):
    with open(log, newline="") as file:
        return list(csv.DictReader(file))


def rewrite(log, rows):
    with open(log, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize(
    ("arms", "options", "agent"),
    [
        (6, {}, "relay-race"),
        (6, {"agent": "auto", "epsilon": 0.05}, "relay-race"),
        (3, {"epsilon": 0.05}, "relay-race"),
        (3, {"epsilon": 0.1}, "paired-race"),
        (6, {"k": 2}, "relay-race"),
        (5, {"k": 2}, "paired-race"),
        (6, {"target": "population"}, "lockstep-race"),
        (6, {"agent": "paired-race"}, "paired-race"),
        (500, {"items": range(501)}, "paired-race"),
        (2001, {}, "paired-race"),
    ],
)
def test_the_default_chooses_items_where_that_pays(arms, options, agent):
    assert study_of(map(str, range(arms)), **options).result.test == agent


def test_it_shows_no_mean_over_chosen_items(tmp_path):
    log, skills = tmp_path / "cells.csv", MANY | {"model 1": 0.8}
    result = find_best(Benchmark(skills, ITEMS).arms, items=ITEMS, bounds=(0, 1), seed=0, log=log)
    with pytest.warns(StudyWarning, match="another test"):
        second_test = advise(log, delta=0.2, out=tmp_path / "page")
    for verdict in (result, advise(log), second_test):
        finished = [name for name in MANY if verdict.counts[name] == 60]
        assert 0 < len(finished) < len(MANY)
        assert {name: mean for name, mean in verdict.means.items() if not math.isnan(mean)} == pytest.approx(
            {name: skills[name] for name in finished}
        )
        assert verdict.gaps.keys() <= set(finished)
        assert all(low - 1e-9 <= skills[name] <= high + 1e-9 for name, (low, high) in verdict.intervals.items())
        assert "no mean is shown" in str(verdict) and "nan" not in str(verdict) + verdict._repr_html_()
    assert result.counted_cells == advise(log).counted_cells == result.samples


def test_intervals_and_other_tests_bet_only_on_the_cells_of_the_common_order(tmp_path):
    log = tmp_path / "cells.csv"
    study, _ = begun(MANY, 100, log=log)
    with pytest.warns(StudyWarning, match="another test"):
        second_test = advise(log, delta=0.2)
    paid = {(row["arm"], int(row["pull"])) for row in rows_of(log) if row["event"] == "reward"}
    depths = {name: min(pull for pull in range(61) if (name, pull) not in paid) for name in MANY}
    assert dict(zip(second_test.arms["arm"], second_test.arms["counted"], strict=True)) == depths
    result = study.result
    assert (result.counted_cells, "nan" in str(result) + str(second_test)) == (100, False)
    for name in (name for name in MANY if depths[name] == 0):  # Its interval is then only what its cells make sure of.
        low, high = result.intervals[name]
        assert high - low == pytest.approx(1 - result.counts[name] / 60)
    assert 0 in depths.values()


@BOTH
def test_a_restart_after_any_cell_changes_nothing(skills, tmp_path):
    whole = Benchmark(skills, ITEMS)
    expected = whole.finish(study_of(skills))
    log, benchmark = tmp_path / "cells.csv", Benchmark(skills, ITEMS)
    while not (study := study_of(skills, log=log)).done:
        for _ in range(23):
            tell(study, benchmark, study.ask(1))
        study.close()
    assert (sorted(benchmark.paid), study.result) == (sorted(whole.paid), expected)
    assert any(row["event"] == "draw" for row in rows_of(log))


@BOTH
@pytest.mark.filterwarnings("ignore:the study waits")
@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_timing_and_the_losses_a_shuffled_log_gives_the_studys_verdict(skills, seed, tmp_path):
    chance, benchmark = random.Random(seed), Benchmark(skills, ITEMS)
    study = study_of(skills, seed=seed, agent="relay-race", epsilon=0.05 * (seed % 2), minimize=seed == 2)
    while not study.done:
        study.ask(chance.randint(1, 9))
        for request in chance.sample(study.pending, min(len(study.pending), 4)):
            study.give_up(request) if chance.random() < 0.01 * seed else tell(study, benchmark, [request])
        if chance.random() < 0.05:
            study = pickle.loads(pickle.dumps(study))
    study.save(log := tmp_path / "cells.csv")
    tell(study, benchmark, study.pending)
    study.close()
    rewrite(log, chance.sample(rows := rows_of(log), len(rows)))
    result, advice = study.result, advise(log)
    assert benchmark.paid_once
    for fact in ("outcome", "answer", "counts", "contenders", "lost", "intervals"):
        assert getattr(advice, fact) == getattr(result, fact)


def test_the_logged_bets_alone_prove_the_answer(tmp_path):
    """This is the recipe of docs/stored-formats.md."""
    log = tmp_path / "cells.csv"
    result = find_best(Benchmark(MANY, ITEMS).arms, items=ITEMS, bounds=(0, 1), seed=1, log=log)
    rows = rows_of(log)
    scores = {(row["arm"], row["pull"]): float(row["reward"]) for row in rows if row["event"] == "reward"}
    total = 60 - sum(score for (arm, _), score in scores.items() if arm == result.answer)
    by_a_bet = 0
    for rival in MANY.keys() - {result.answer}:
        wealth, failures = 1.0, 0.0
        for row in (row for row in rows if row["event"] == "draw" and row["arm"] == rival):
            if wealth >= 20 or failures >= total:
                break
            draw, y = json.loads(row["detail"]), 1 - scores[rival, row["pull"]]
            stake, base, weighted_bases = draw["ceiling"].values()
            wealth *= draw["total_weight"] * (base + stake * y / draw["weight"])
            wealth /= weighted_bases + stake * (total - failures)
            failures += y
        assert wealth >= 20 or failures >= total
        by_a_bet += failures < total
    assert by_a_bet >= 3


def test_advice_names_the_cells_that_the_study_waits_for(tmp_path):
    log = tmp_path / "cells.csv"
    study, _ = begun(MANY, 32, log=log)
    named = advise(log).next_cells
    assert named
    assert sorted(named) == sorted((request.arm, str(study.item(request))) for request in study.ask(len(named)))


@pytest.mark.parametrize("change", [{"delta": 0.01}, {"k": 2}, {"target": "population"}, {"agent": "paired-race"}])
def test_under_other_settings_no_cell_is_paid_again_and_no_bet_counts(change, tmp_path):
    log = tmp_path / "cells.csv"
    study, benchmark = begun(MANY, 100, log=log)
    study.close()
    with pytest.warns(StudyWarning, match="another test"):
        other = study_of(MANY, log=log, **change)
    if other.result.test == "relay-race":
        wealths = other._dispatcher.state.game._running.ledger.ceilings
        assert wealths.highest(np.arange(6), 1.0).tolist() == [1.0] * 6
    benchmark.finish(other, 5)
    other.close()
    with pytest.warns(StudyWarning, match="another test"):
        assert benchmark.finish(study_of(MANY, log=log, agent="relay-race")).answer == "model 0"
    assert benchmark.paid_once


def test_an_added_arm_joins_in_the_common_order_and_paid_cells_stay_free(tmp_path):
    log, skills = tmp_path / "cells.csv", MANY | {"new": 0.95}
    study, benchmark = study_of(MANY, log=log), Benchmark(skills, ITEMS)
    benchmark.finish(study)
    study.add_arm("new")
    result = benchmark.finish(study, 8)
    assert (result.answer, result.guarantee.kind, benchmark.paid_once) == ("new", "proved", True)
    assert math.isnan(result.means["model 5"])
    assert study_of(skills, log=log).result == result


def test_a_tie_with_lost_cells_ends_undecided_until_they_are_retried(tmp_path):
    log, tied = tmp_path / "cells.csv", dict.fromkeys("abcde", 0.5)
    study, benchmark = study_of(tied, log=log, delta=1e-6), Benchmark(tied, ITEMS)
    while request := study.ask():
        study.give_up(request) if study.item(request) == 0 else tell(study, benchmark, [request])
    assert (study.done, study.result.outcome, study.result.lost) == (True, "undecided", 5)
    assert "retries=1" in study.result.note
    result = benchmark.finish(study_of(tied, log=log, delta=1e-6, retries=1))
    assert (result.outcome, result.guarantee.kind, benchmark.paid_once) == ("decided", "conditional", True)


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["late", "lost"])
def test_it_errs_within_a_large_delta_when_the_best_arms_passes_come_late_or_never(fate):
    """Were its failures alone read, the best arm would be out at once."""
    rng = np.random.default_rng(0)
    table = dict(zip("abcde", rng.permuted(np.arange(30) < np.c_[[16, 15, 15, 15, 15]], axis=1), strict=True))
    answers = []
    for seed in range(40):
        study = study_of(table, items=range(30), delta=0.3, seed=seed)
        while not study.done:
            with warnings.catch_warnings(action="ignore", category=StudyWarning):
                has_more = study.ask(8)
            for request in study.pending:
                score = table[request.arm][study.item(request)]
                if not (request.arm == "a" and score and (has_more or fate == "lost")):
                    study.tell(request, score)
                elif fate == "lost":
                    study.give_up(request)
        answers.append(study.result.answer)
    assert np.mean([answer not in ("a", None) for answer in answers]) <= 0.3


def test_no_cell_is_handed_out_before_its_bet_is_in_the_log(tmp_path, monkeypatch):
    def full_disk(self, draws):
        raise OSError("no space")

    study, benchmark = begun(MANY, 5, log=tmp_path / "cells.csv")
    with monkeypatch.context() as patch:
        patch.setattr(Log, "drawn", full_disk)
        tell(study, benchmark, study.ask(1))
        with pytest.raises(OSError, match="no space"):
            study.ask(1)
    assert benchmark.finish(study) == Benchmark(MANY, ITEMS).finish(study_of(MANY))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda row: [], "lacks the row of draw 3"),
        (lambda row: [row, row | {"detail": row["detail"].replace('"weight": ', '"weight": 1e-9, "was": ')}], "differ"),
        (lambda row: [row | {"detail": row["detail"].replace('"stake": ', '"stake": -')}], "stake must be"),
        (lambda row: [row | {"detail": "{}"}], "not as the study wrote it"),
    ],
)
def test_a_damaged_draw_is_refused(edit, message, tmp_path):
    log = tmp_path / "cells.csv"
    begun(MANY, 10, log=log)[0].close()
    rows = rows_of(log)
    place = [row["event"] for row in rows].index("draw") + 3
    rewrite(log, [*rows[:place], *edit(rows[place]), *rows[place + 1 :]])
    with pytest.raises(ValueError, match=message):
        advise(log)


def test_a_log_that_is_cut_off_in_any_row_goes_on_and_pays_for_no_logged_cell_again(tmp_path):
    log, options = tmp_path / "cells.csv", {"items": range(4), "retries": 1}
    skills = {"model 0": 1, "model 1": 0.75, "model 2": 0.5}
    Benchmark(skills, range(4)).finish(study_of(skills, log=log, **options), 5)
    lines = log.read_bytes().splitlines(keepends=True)
    for end in range(len(skills) + 6, len(lines)):
        log.write_bytes(b"".join(lines[:end]) + lines[end][:20])
        kept = sum(b",reward," in line for line in lines[1:end])
        benchmark = Benchmark(skills, range(4))
        result = benchmark.finish(study_of(skills, log=log, **options))
        assert (result.answer, result.samples) == ("model 0", kept + len(benchmark.paid))


def test_a_log_that_another_race_began_keeps_it(tmp_path):
    log = tmp_path / "cells.csv"
    begun(MANY, 10, log=log, agent="paired-race")[0].close()
    rewrite(log, [row | {"detail": row["detail"].replace("paired-race", "auto")} for row in rows_of(log)])
    assert study_of(MANY, log=log).result.test == study_of(MANY, log=log, agent="auto").result.test == "paired-race"


def test_a_past_steers_the_first_cells_under_the_studys_own_order():
    past = pd.DataFrame({f"old {arm}": np.arange(60) < 30 for arm in range(20)}, index=pd.Index(ITEMS, name="item"))
    study = study_of(map(str, range(40)), past=past.reset_index().melt("item", var_name="arm", value_name="reward"))
    assert np.mean([study.item(request) >= 30 for request in study.ask(40)]) > 0.75


OLDER = pd.DataFrame({"arm": "old", "item": [3, 4, 5], "reward": [1, 0, 1]})


@pytest.mark.parametrize(
    ("past", "message"),
    [
        (OLDER.assign(item=["x", "y", "z"]), "shares no item"),
        (OLDER.assign(reward=[1, 0, 100]), "outside the bounds"),
        (OLDER.drop(columns="item"), "item"),
        ("cells.csv", "own log"),
    ],
)
def test_a_bad_past_is_refused_before_any_cell_is_paid(past, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    benchmark = Benchmark(MANY, ITEMS)
    with pytest.raises(ValueError, match=message):
        find_best(benchmark.arms, items=ITEMS, bounds=(0, 1), past=past, log="cells.csv")
    assert (benchmark.paid, (tmp_path / "cells.csv").exists()) == ([], False)


def test_a_log_of_chosen_items_is_a_past_and_the_new_log_goes_on_without_it(tmp_path):
    earlier, log = tmp_path / "earlier.csv", tmp_path / "cells.csv"
    find_best(Benchmark(MANY, ITEMS).arms, items=ITEMS, bounds=(0, 1), seed=1, log=earlier)
    expected = Benchmark(MANY, ITEMS).finish(study_of(MANY, past=earlier))
    assert expected.past == {"arms": 6, "items": 60}
    study, benchmark = begun(MANY, 40, past=earlier, log=log)
    study.close()
    earlier.unlink()
    assert benchmark.finish(study_of(MANY, log=log)) == expected
