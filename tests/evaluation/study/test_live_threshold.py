import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import Study, advise, find_above
from bandit_envs.stopping.mixture import BERNOULLI, ArmSummary, log_e_value
from studies import RATES, Evaluator, finish

HIGH, MIDDLE, LOW = RATES
COUNTS = {"successes_column": "right", "trials_column": "tasks"}


def workers(right, tasks):
    return pd.DataFrame({"arm": [f"w{each}" for each in range(len(right))], "right": right, "tasks": tasks})


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize(("threshold", "answer"), [(0.35, [HIGH, MIDDLE]), (0.65, [HIGH]), (0.99, [])])
def test_it_lists_the_arms_above_and_its_log_says_the_same(threshold, answer, tmp_path, unsynced):
    options = {"threshold": threshold, "bounds": (0, 1), "log": tmp_path / "log.csv"}
    result = find_above(Evaluator().arms, **options)
    advice = advise(options["log"])
    assert (result.outcome, result.answer, result.contenders, advice.answer) == ("decided", answer, answer, answer)
    assert result.settled == advice.settled == {name: "above" if name in answer else "below" for name in RATES}
    assert find_above(Evaluator(crash_at=0).arms, **options) == result


def test_an_arm_at_the_threshold_stays_open_while_the_others_are_settled():
    result = finish(Study(RATES, threshold=0.5, bounds=(0, 1), budget=1500))
    assert (result.outcome, result.answer) == ("undecided", None)
    assert MIDDLE in result.contenders
    assert result.settled == {HIGH: "above", LOW: "below"}
    assert "Still open: b over two lines." in str(result)


def test_before_the_end_an_arm_is_settled_only_with_its_own_share_of_delta():
    """The rule for the whole answer lets an arm pass on far less."""
    right = np.arange(51, 100)
    advice = advise(workers(right, 100), threshold=0.5, **COUNTS)
    evidence = np.array([log_e_value(BERNOULLI, ArmSummary(100.0, each / 100, 100.0), 0.5)[0] for each in right])
    assert not advice.decided
    assert set(advice.settled) == {f"w{each}" for each in np.flatnonzero(evidence >= np.log(len(right) / 0.05))}
    assert len(advice.settled) < (evidence >= np.log(2 / 0.05)).sum()
    assert advise(workers(right[evidence >= np.log(2 / 0.05)], 100), threshold=0.5, **COUNTS).decided


@pytest.mark.parametrize("question", [{"threshold": 0.75}, {"k": 2}, {"k": 2, "epsilon": 0.01}])
def test_the_forecast_is_enough_for_a_verdict(question):
    rates = np.array([0.9, 0.8, 0.7, 0.2])
    advice = advise(workers(100 * rates, 100), **question, **COUNTS)
    assert (advice.decided, advice.answer, advice.ruled_out) == (False, None, ["w3"])
    tasks = np.ceil((100 + advice.arms["more_samples"].to_numpy(float)) / 10) * 10
    assert advise(workers((tasks * rates).round(), tasks), **question, **COUNTS).answer == ["w0", "w1"]
    fewer = np.ceil(tasks / 20) * 10
    assert not advise(workers((fewer * rates).round(), fewer), **question, **COUNTS).decided


def test_one_column_against_a_threshold_is_the_sign_test():
    for wins in range(60, 72):
        evidence = log_e_value(BERNOULLI, ArmSummary(100.0, wins / 100, 100.0), 0.5)[0]
        advice = advise(pd.DataFrame({"won": 1 * (np.arange(100) < wins)}), threshold=0.5)
        assert advice.answer == (["won"] if evidence >= np.log(20) else None)
    assert "the mean is above 0.5" in advice.verdict


def test_a_column_of_names_is_not_lost_under_a_threshold():
    assert advise(pd.DataFrame({"who": ["x", "y"] * 50, "ok": [1, 0] * 50}), threshold=0.5).answer == ["x"]


def test_a_log_can_be_asked_another_question(tmp_path, unsynced):
    finish(Study(RATES, bounds=(0, 1), k=2, epsilon=0.01, log=tmp_path / "log.csv"))
    with pytest.warns(UserWarning, match="another test"):
        assert advise(tmp_path / "log.csv", epsilon=0.4).answer == [HIGH, MIDDLE]
    with pytest.warns(UserWarning, match="another test"):
        assert advise(tmp_path / "log.csv", threshold=0.99).answer == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "k, for the top k, or threshold, .* not both"),
        ({"minimize": True}, "takes no minimize"),
        ({"items": range(5)}, "cannot be tested on shared items"),
        ({"threshold": 80}, "threshold must be from 0 to 1"),
    ],
)
def test_a_bad_question_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Study(RATES, **{"bounds": (0, 1), "threshold": 0.5} | options)


def test_the_command_refuses_two_questions_before_it_reads(cli):
    assert "but not both" in cli("advise missing.csv --k 2 --threshold 0.5").err
