"""Requests that are slow, lost or made from many threads."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from bandit_envs.evaluation import Study, advise
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from studies import RATES, finish, reward_of

NEAR = {"worse": 0.5, "better": 0.6}


def test_a_lost_request_stops_the_spending_until_it_is_retried():
    study = Study(RATES, bounds=(0, 1))
    lost = study.ask()
    with pytest.warns(UserWarning, match=r"waits for Request\(arm=.*pull=0\).*give_up"):
        held_up = finish(study)
    assert (held_up.outcome, study.pending) == ("running", [lost])
    assert held_up.samples < 150
    with pytest.warns(UserWarning, match="asked for again"):
        study.retry(lost)
    result = finish(study)
    assert (result.outcome, study.pending) == ("decided", [])
    assert result.guarantee.startswith("conditional: if the 1 request that was drawn again")
    assert "proved" not in result.guarantee


@pytest.mark.parametrize("method", [Study.retry, Study.give_up])
def test_only_a_pending_request_can_be_retried_or_given_up(method):
    with pytest.raises(ValueError, match="is not pending"):
        method(Study(["a", "b"], bounds=(0, 1), agent="betting-race"), ("a", 0))


def test_a_reward_that_no_round_asked_for_is_refused():
    with pytest.raises(ValueError, match="no request of this study"):
        Study(["a", "b"], bounds=(0, 1)).tell(("a", 0), 1)


def test_large_batches_are_not_mistaken_for_a_lost_request():
    study = Study(NEAR, bounds=(0, 1))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ResourceWarning)
        while requests := study.ask(500):
            assert len(requests) == 500
            for request in reversed(requests):
                study.tell(request, reward_of(*request, NEAR))
    assert study.result.answer == "better"


def test_eight_threads_pay_for_each_request_once(tmp_path):
    study = Study(NEAR, bounds=(0, 1), log=tmp_path / "log.csv")
    paid = []

    def work():
        while not study.done:
            if request := study.ask():
                paid.append(request)
                study.tell(request, reward_of(*request, NEAR))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            for worker in [pool.submit(work) for _ in range(8)]:
                worker.result()
    finally:
        sys.setswitchinterval(interval)
    assert len(set(paid)) == len(paid) == study.result.samples
    assert Study(NEAR, log=tmp_path / "log.csv").result == study.result
    assert study.result.answer == "better"


def with_slow_zeros(log, seed, **options):
    """The worse arm's zeros are still open."""
    study = Study(NEAR, seed=seed, log=log, **{"bounds": (0, 1)} | options)
    for request in study.ask(300):
        reward = reward_of(*request, NEAR, seed)
        if reward or request.arm == "better":
            study.tell(request, reward)
    return study


def test_open_requests_outlive_a_restart(tmp_path):
    before = with_slow_zeros(tmp_path / "log.csv", 0)
    after = Study(NEAR, bounds=(0, 1), log=tmp_path / "log.csv")
    assert after.pending == before.pending != []
    assert after.result == before.result


def test_advice_does_not_count_rewards_behind_an_open_request(tmp_path):
    study = with_slow_zeros(tmp_path / "log.csv", 0)
    advice = advise(tmp_path / "log.csv")
    assert not advice.decided
    assert advice.arms.set_index("arm")["samples"]["worse"] == study.pending[0].pull
    assert f"Open requests: {len(study.pending)}" in advice.reading


@pytest.mark.slow
@pytest.mark.usefixtures("unsynced")
@pytest.mark.parametrize("restarts", [False, True])
def test_slow_zeros_do_not_raise_the_error_rate(restarts, tmp_path):
    wrong = 0
    for seed in range(30):
        options = {"log": tmp_path / f"{seed}.csv", "seed": seed, "epsilon": 0.09}
        study = with_slow_zeros(**options)
        if restarts:
            study = Study(NEAR, **options)
        for request in study.pending:
            study.tell(request, reward_of(*request, NEAR, seed))
        result = finish(study, rates=NEAR, seed=seed)
        assert result.guarantee.startswith("proved")
        wrong += result.answer != "better"
    assert chance_of_as_many(wrong, 30, 0.05) > 1e-3


def test_without_bounds_open_requests_are_drawn_again_and_the_guarantee_says_so(tmp_path):
    lost = with_slow_zeros(tmp_path / "log.csv", 0, bounds=None, sigma=0.5).pending
    study = Study(NEAR, log=tmp_path / "log.csv")
    with pytest.warns(UserWarning, match=f"requests without a result: {len(lost)}"):
        assert set(lost) <= set(study.ask(200))
    reopened = Study(NEAR, log=tmp_path / "log.csv")
    for guarantee in (study.result.guarantee, reopened.result.guarantee, advise(tmp_path / "log.csv").guarantee):
        assert guarantee.startswith(f"conditional: if the {len(lost)} requests that were drawn again")
