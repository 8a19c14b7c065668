"""A lost result counts against the claim in every study that has a worst value for it."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs import Answer, Pull
from bandit_envs.agents import Guarantee
from bandit_envs.evaluation import Study, advise, find_best
from bandit_envs.game.stats import StatArrays, with_lost_rewards
from bandit_envs.stopping.mixture import BOUNDED, Units, log_e_value, summary_of
from studies import RATES, finish, reward_of

pytestmark = pytest.mark.usefixtures("unsynced")
BEST, MIDDLE, WORST = RATES


def log_up(rewards, x, lost=0):
    told = StatArrays(np.array([len(rewards)]), np.array([np.mean(rewards)]), np.array([np.var(rewards)]))
    seen = with_lost_rewards(told, np.array([lost]), (0, 1), is_high=False)
    return log_e_value(BOUNDED, summary_of(Units(BOUNDED, 0.0, 1.0), seen, 0), x)[0]


def test_the_evidence_has_its_known_values():
    told = [0.1] * 99
    evidence = [log_up([*told, 0], 0.02), log_up([*told, 1], 0.02), log_up(told, 0.02, lost=1)]
    assert evidence == pytest.approx([4.485625, 3.339692, 2.567495], abs=1e-6)


@given(*[st.lists(st.floats(0, 1), min_size=1, max_size=30)] * 2, st.floats(0, 1))
def test_no_values_of_the_lost_rewards_give_less_evidence(told, lost, x):
    assert log_up(told, x, len(lost)) <= log_up(told + lost, x) + 1e-9


def losing(study, is_lost):
    for request in iter(study.ask, None):
        study.give_up(request) if is_lost(request) else study.tell(request, reward_of(*request))
    return study.result


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, BEST),
        ({"minimize": True}, WORST),
        ({"agent": "betting-race"}, BEST),
        ({"k": 2}, [BEST, MIDDLE]),
        ({"k": 2, "epsilon": 0.05, "minimize": True}, [WORST, MIDDLE]),
        ({"threshold": 0.65}, [BEST]),
        ({"items": range(400)}, BEST),
        ({"items": range(400), "k": 2, "minimize": True}, [WORST, MIDDLE]),
        ({"items": range(3000), "target": "population"}, BEST),
    ],
)
def test_a_study_with_losses_is_still_proved_and_its_log_says_the_same(options, answer, tmp_path):
    options = {"bounds": (0, 1), "log": tmp_path / "log.csv"} | options
    result = losing(Study(RATES, **options), lambda request: request.pull in (0, 3))
    assert (result.answer, result.lost, result.guarantee.kind) == (answer, 6, "proved")
    assert all(low <= RATES[name] <= high for name, (low, high) in result.intervals.items())
    assert Study(RATES, **options).result == result
    advice = advise(options["log"], control=BEST)
    assert (advice.answer, advice.guarantee, advice.intervals) == (answer, result.guarantee, result.intervals)
    assert advice.arms["samples"].sum() == result.samples
    assert advice.differences[WORST][0] < -0.6 < advice.differences[WORST][1]


class Witness:
    guarantee = Guarantee("proved", "proved", ["bounded rewards"])

    def reset(self, problem, rng):
        self.delta, self.most_seen = problem.delta, 0

    def act(self, stats):
        self.most_seen = stats.counts[0]
        return Answer(0) if stats.total > 10**5 else Pull([0, 1, 2])


def test_an_agent_leaves_a_tenth_of_delta_and_never_sees_a_lost_reward():
    witness = Witness()
    result = losing(Study(RATES, bounds=(0, 1), agent=witness), lambda request: request == (BEST, 5))
    assert (witness.delta, witness.most_seen, result.answer) == (pytest.approx(0.045), 5, BEST)


def test_a_late_result_is_logged_and_does_not_count(tmp_path):
    study = Study(RATES, bounds=(0, 1), log=tmp_path / "log.csv")
    study.give_up(request := study.ask())
    with pytest.warns(UserWarning, match="was given up"):
        study.tell(request, 0.25)
    assert (study.result.samples, study.result.lost) == (0, 1)
    assert pd.read_csv(tmp_path / "log.csv")["reward"].max() == 0.25
    assert Study(RATES, log=tmp_path / "log.csv").result == study.result


def test_open_requests_are_lost_at_the_first_ask_after_a_restart(tmp_path):
    first, *others = Study(RATES, bounds=(0, 1), log=tmp_path / "log.csv").ask(5)
    study = Study(RATES, log=tmp_path / "log.csv")
    study.tell(first, 1)
    with pytest.warns(UserWarning, match="count against the claim: 4"):
        assert not set(others) & set(study.ask(50))
    assert study.result.lost == 4


def test_losses_use_the_budget_and_an_undecided_note_gives_their_share():
    result = losing(Study(RATES, bounds=(0, 1), budget=203), lambda request: request.pull % 2)
    assert (result.outcome, result.samples + result.lost <= 203) == ("undecided", True)
    assert f"({100 * result.lost / (result.samples + result.lost):.3g}%)" in result.note


@pytest.mark.parametrize("options", [{"sigma": 0.5}, {"bounds": (0, 1), "k": 1, "agent": "optmai", "budget": 60}])
def test_without_a_worst_case_or_a_claim_a_lost_request_is_drawn_again(options):
    study = Study(RATES, **options)
    study.give_up(request := study.ask())
    assert study.ask() == request
    study.tell(request, 1)
    result = finish(study)
    assert (result.outcome, result.lost, "1 request that was drawn again" in result.guarantee) == ("decided", 0, True)


@pytest.mark.parametrize("agent", ["paired-race", "lockstep-race"])
def test_a_tie_with_a_lost_cell_stays_open_until_retries_ask_for_it_again(agent, tmp_path):
    options = {"items": range(20), "bounds": (0, 1), "agent": agent, "log": tmp_path / "log.csv"}
    study = Study(["a", "b"], **options)
    for request in iter(study.ask, None):
        study.give_up(request) if request.pull == 2 else study.tell(request, 0.5)
    assert (study.result.outcome, study.result.shortfall) == ("undecided", pytest.approx(0.05))
    assert "retries=1" in study.result.note
    arms = dict.fromkeys("ab", lambda item: 0.5)
    assert find_best(arms, **options) == study.result
    result = find_best(arms, retries=1, **options)
    assert (result.outcome, result.samples, result.lost, result.guarantee.kind) == ("decided", 40, 0, "conditional")
    assert "2 arms tie for the lead" in result.verdict
    assert Study(arms, **options).result == result


def test_a_loss_in_a_log_whose_agent_had_all_of_delta_is_a_second_test(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("arm,pull,reward,format\na,0,1,1\na,2,1,1\nb,0,0,1\n")
    with pytest.warns(UserWarning, match="count against the claim: 1"):
        result = find_best({"a": lambda: 1, "b": lambda: 0}, bounds=(0, 1), log=log)
    assert (result.answer, "1.1 times delta" in result.guarantee) == ("a", True)


@pytest.mark.parametrize(
    "options",
    [{"k": 1, "agent": "pair-race", "bounds": (0, 1)}, {"agent": "top-two", "bounds": (0, 1)}, {"sigma": 0.5}],
)
def test_a_mean_that_changes_ends_a_study_that_needs_it_constant(options, tmp_path):
    study = Study(["a", "b"], log=tmp_path / "log.csv", **options)
    with pytest.warns(UserWarning, match="has changed during the study"):
        for request in iter(study.ask, None):
            study.tell(request, request.pull % 10 == 0 if request.pull < 256 else request.pull % 10 > 0)
    result = study.result
    assert (result.outcome, result.guarantee.kind, math.isnan(result.shortfall)) == ("undecided", "none", True)
    assert result.samples < 1100
    with pytest.warns(UserWarning, match="has changed during the study"):
        assert advise(tmp_path / "log.csv").guarantee == result.guarantee
