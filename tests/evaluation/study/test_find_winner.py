import asyncio
import json
import pickle
import threading
import time

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Study, advise, find_best, find_winner
from bandit_envs.evaluation import Decision, StudyWarning, find_winner_async
from support import ROOT, assert_rate

pytestmark = pytest.mark.usefixtures("unsynced")
TWO, THREE = ["long", "s"], ["longest", "long", "s"]


def by_length(first, second):
    return len(first) > len(second)


def in_a_circle(first, second):
    return (THREE.index(second) - THREE.index(first)) % 3 == 1


def noisy(chance, bias=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return lambda first, second: rng.random() < bias + (chance if by_length(first, second) else 1 - chance)


def test_ten_straight_wins_decide():
    result = find_winner(TWO, by_length)
    assert isinstance(result, Decision)
    assert (result.outcome, result.answer, result.samples, result.ruled_out) == ("decided", "long", 10, ["s"])
    assert (result.guarantee.kind, result.shortfall, result.sample_next) == ("proved", 0, [])
    assert result.beats == {"long": ["s"], "s": []}
    assert "long against s: 10 wins, 0 ties and 0 losses" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["preferences"]["long"]["s"] == 1


def test_a_cycle_is_proved_and_spelled_out():
    result = find_winner(THREE, in_a_circle, seed=0)
    assert (result.outcome, result.answer, result.guarantee.kind) == ("cycle", None, "proved")
    assert result.beats == {"longest": ["long"], "long": ["s"], "s": ["longest"]}
    assert "For example, long beats s, which beats longest, which beats long." in str(result)


def test_a_judge_who_always_takes_the_first_seat_crowns_nobody():
    shown_first = []
    result = find_winner(TWO, lambda first, second: shown_first.append(first) or 1, budget=1500, seed=0)
    assert (result.outcome, result.samples, result.seat_bias) == ("undecided", 1500, pytest.approx(0.5))
    assert_rate(np.array(shown_first) == "long", 0.5)
    assert 0 < result.shortfall < 0.1
    assert "budget ran out" in result.note
    assert "favours the first seat" in str(result)


def test_the_shortfall_is_the_epsilon_that_would_decide(tmp_path):
    options = {"budget": 100, "log": tmp_path / "log.csv"}
    shortfall = find_winner(TWO, lambda first, second: 0.5, **options).shortfall
    outcomes = [advise(options["log"], epsilon=shortfall + step).outcome for step in (-0.001, 0)]
    assert outcomes == ["undecided", "decided"]


def test_results_count_in_the_order_of_asking():
    study = Study(TWO, by="duels")
    slow, *others = study.ask(20)
    for request in others:
        study.tell(request, by_length(request.first, request.second))
    assert not study.done
    study.tell(slow, by_length(slow.first, slow.second))
    assert study.result.answer == "long"


def test_a_batch_spreads_over_the_rivals():
    pairs = [frozenset([each.first, each.second]) for each in Study(list("abcde"), by="duels").ask(8)]
    assert sorted(map(pairs.count, set(pairs))) == [2] * 4


def test_losing_the_results_that_hurt_cannot_crown_the_worse_arm():
    judge, study = noisy(0.55), Study(TWO, by="duels", delta=0.3, budget=600, seed=0)
    while request := study.ask():
        first_wins = judge(request.first, request.second)
        if first_wins == (request.first == "long"):
            study.give_up(request)
        else:
            study.tell(request, first_wins)
    result = study.result
    assert (result.outcome, result.samples + result.lost, result.guarantee.kind) == ("undecided", 600, "proved")
    assert "Lost results count against" in result.note


def test_keeps_a_large_delta_under_a_biased_judge():
    options = {"delta": 0.3, "epsilon": 0.1, "budget": 300}
    answers = [find_winner(TWO, noisy(0.601, 0.3, seed), seed=seed, **options).answer for seed in range(40)]
    assert answers.count("s") <= 0.3 * 40 < answers.count("long")


def test_a_log_keeps_the_seats_and_pays_for_nothing_twice(tmp_path):
    log, calls = tmp_path / "log.csv", []

    def judge(first, second):
        calls.append((first, second))
        if len(calls) == 8:
            raise ConnectionError
        return by_length(first, second)

    with pytest.raises(ConnectionError) as raised:
        find_winner(THREE, judge, log=log)
    assert "{!r} against {!r} failed".format(*calls[-1]) in raised.value.__notes__[0]
    result = find_winner(THREE[::-1], judge, log=log)
    assert (result.answer, result.lost, result.samples) == ("longest", 1, len(calls) - 1)
    asked = pd.read_csv(log).query("event == 'ask'")
    assert [(row.arm, json.loads(row.detail)["second"]) for row in asked.itertuples()] == calls
    pd.read_csv(log, dtype=str).sample(frac=1, random_state=0).to_csv(log, index=False)
    assert find_winner(THREE, lambda first, second: 1 / 0, log=log) == result
    advice = advise(log, out=tmp_path)
    assert (advice.answer, advice.samples, advice.lost) == ("longest", result.samples, 1)
    assert advice.preferences.equals(result.preferences)


def test_a_duel_that_a_crash_cut_off_is_lost_unless_retries_are_allowed(tmp_path):
    for retries in (0, 1):
        log = tmp_path / f"{retries}.csv"
        study = Study(TWO, by="duels", log=log)
        cut_off = study.ask(3)
        study.close()
        study = Study(TWO, by="duels", log=log, retries=retries)
        assert list(map(repr, study.pending)) == list(map(repr, cut_off))
        with pytest.warns(StudyWarning, match="lost") if not retries else np.errstate():
            result = study.run(by_length)
        assert (result.answer, result.lost, result.guarantee.kind) == ("long", 3 * (not retries), "proved")


def test_a_study_without_a_log_can_be_saved_with_its_open_duels(tmp_path):
    study = Study(THREE, by="duels")
    *pending, told = study.ask(4)
    study.tell(told, 0.5)
    study.save(tmp_path / "log.csv")
    study.close()
    reopened = Study(THREE, log=tmp_path / "log.csv")
    assert (list(map(repr, reopened.pending)), reopened.result.samples) == (list(map(repr, pending)), 1)


def test_a_pickled_study_keeps_its_open_duels():
    study = Study(THREE, by="duels")
    requests = study.ask(3)
    study, copies = pickle.loads(pickle.dumps((study, requests)))
    assert list(map(repr, copies)) == list(map(repr, study.pending)) == list(map(repr, requests))


def test_a_finished_log_goes_on_at_a_smaller_delta(tmp_path):
    log = tmp_path / "log.csv"
    find_winner(TWO, by_length, log=log)
    result = find_winner(TWO, by_length, log=log, delta=0.001)
    assert result.samples == find_winner(TWO, by_length, delta=0.001).samples > 10
    assert "the whole study has a delta of 0.05" in result.guarantee


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows[rows["pull"] != "3"], "the row of duel 3 is missing"),
        (lambda rows: rows.replace('{"second": "s"}', '{"second": "x"}'), "'x', is not one of the study's other arms"),
        (lambda rows: rows.assign(detail=rows["detail"].mask(rows["pull"] == "9")), "duel 9 do not name its second"),
        (lambda rows: rows[~rows["event"].isin(["settings", "answer"])], "lacks its settings"),
    ],
)
def test_a_damaged_log_is_named(edit, message, tmp_path):
    find_winner(TWO, by_length, log=tmp_path / "log.csv", seed=0)
    with pytest.raises(ValueError, match=message):
        advise(edit(pd.read_csv(tmp_path / "log.csv", dtype=str)))


def test_a_stored_log_opens():
    advice = advise(ROOT / "tests/stored/log-v5-duels.csv")
    assert (advice.answer, advice.samples, advice.lost) == ("long", 14, 1)


def test_calls_overlap_and_are_retried_in_the_same_seats(monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.study.calls.FIRST_WAIT", 0)
    barrier, calls = threading.Barrier(4), []

    def judge(first, second):
        calls.append(first)
        if len(calls) <= 4:
            barrier.wait(10)
            raise ConnectionError
        return by_length(first, second)

    result = find_winner(TWO, judge, concurrency=4, retries=1)
    assert (result.answer, result.lost) == ("long", 0)
    assert "up to 1 retry" in result.guarantee


def test_a_judge_may_be_async_and_may_time_out():
    async def judge(first, second):
        await asyncio.sleep(0)
        return by_length(first, second)

    assert find_winner(TWO, judge, concurrency=3).answer == "long"
    assert asyncio.run(find_winner_async(TWO, judge, concurrency=3)).answer == "long"
    with pytest.raises(TimeoutError):
        find_winner(TWO, lambda first, second: time.sleep(0.5), timeout=0.01)


@pytest.mark.parametrize("value", [0.7, -1, "long", None, np.nan])
def test_anything_but_a_win_a_tie_or_a_loss_is_refused(value):
    with pytest.raises(ValueError, match=r"' against '.* must be 1 if the first arm wins, 0.5 for a tie, or 0"):
        find_winner(TWO, lambda first, second: value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find_winner(["a", "a"], by_length), "'a' is given twice"),
        (lambda: find_winner(["a"], by_length), "from 2 to 1,000 arms, not 1"),
        (lambda: find_winner(map(str, range(1001)), by_length), "from 2 to 1,000 arms, not 1,001"),
        (lambda: find_winner(TWO, lambda one: 1), r"judge\(first, second\)"),
        (lambda: find_winner(TWO, None), r"judge\(first, second\)"),
        (lambda: find_winner(TWO, by_length, bounds=(0, 1)), "bounds"),
        (lambda: find_winner(TWO, by_length, epsilon=1), "at most 0.5"),
        (lambda: Study(TWO, by="duels", minimize=True), "takes no minimize"),
        (lambda: Study(TWO, by="duels").add_arm("new"), "fixed list of arms"),
        (lambda: find_best({"a": lambda: 1, "b": lambda: 0}, by="duels"), "find_winner"),
        (lambda: find_best({"a": lambda: 1, "b": lambda: 0}, question="Duel-v0", bounds=(0, 1)), "find_winner"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.filterwarnings("error")
def test_a_log_of_duels_serves_nothing_else(tmp_path):
    log = tmp_path / "log.csv"
    find_winner(THREE, by_length, log=log, budget=3)
    before = log.read_bytes()
    for call in (
        lambda: find_winner([*THREE, "new"], by_length, log=log),
        *(lambda left=left: find_winner(set(THREE) - {left}, by_length, log=log) for left in THREE),
        lambda: Study(THREE, bounds=(0, 1), log=log),
        lambda: Study(THREE, by="wins", log=log),
        lambda: advise(log, k=2),
        lambda: advise(log, leave_out="s"),
    ):
        with pytest.raises(ValueError, match=r"duels|arms"):
            call()
    assert log.read_bytes() == before
