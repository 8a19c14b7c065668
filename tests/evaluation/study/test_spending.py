"""What a study spends, and how `max_spend` holds under concurrency, retries and restarts."""

import itertools
import json
import random
import warnings
from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_envs.evaluation import Study, advise, find_above, find_best, find_winner
from bandit_envs.evaluation.study import calls, run
from studies import finish, reward_of

pytestmark = pytest.mark.usefixtures("unsynced")
RATES = {"small": 0.5, "medium": 0.55, "large": 0.95}
PRICES = {"small": 0.25, "medium": 1, "large": 6}
BOUNDED = {"bounds": (0, 1), "seed": 0}
KINDS = [
    BOUNDED,
    {"by": "wins", "seed": 0},
    BOUNDED | {"agent": "betting-race"},
    BOUNDED | {"agent": "top-two"},
    BOUNDED | {"k": 2},
    BOUNDED | {"threshold": 0.52},
    BOUNDED | {"items": range(200)},
    {"sigma": 0.5, "seed": 0},
]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


class Vendor:
    """It bills every call, also the share that fails."""

    def __init__(self, failing=0.0):
        self.bill = []
        self._failing = failing
        self._random = random.Random(0)

    def __call__(self, name, *item):
        self.bill.append(PRICES[name])
        if self._random.random() < self._failing:
            raise ConnectionError
        return self._random.random() < RATES[name]


@pytest.mark.parametrize("kind", KINDS)
def test_a_study_stops_at_max_spend_and_goes_on_with_more(kind, log):
    vendor = Vendor()
    result = Study(RATES, prices=PRICES, max_spend=20, log=log, **kind).run(vendor, concurrency=4)
    assert 20 - 6 < sum(vendor.bill) == result.spent <= 20
    assert (result.outcome, result.answer) == ("undecided", None)
    assert "Give a larger max_spend" in result.note
    assert (advise(log).outcome, advise(log).spent) == ("undecided", result.spent)
    assert Study(RATES, log=log, **kind).run(vendor) == result
    assert sum(vendor.bill) == result.spent < Study(RATES, max_spend=40, log=log, **kind).run(vendor).spent <= 40


@pytest.mark.filterwarnings("ignore::bandit_envs.evaluation.StudyWarning")
@pytest.mark.parametrize("concurrency", [1, 5])
def test_every_attempt_is_paid_for_also_after_a_restart(concurrency, log, monkeypatch):
    monkeypatch.setattr(calls, "FIRST_WAIT", 0.0)
    vendor = Vendor(failing=0.5)
    for max_spend in (10, 25, 45):
        study = Study(RATES, prices=PRICES, max_spend=max_spend, retries=30, log=log, **BOUNDED)
        result = study.run(vendor, concurrency=concurrency)
        assert max_spend - 6 < sum(vendor.bill) == result.spent == advise(log).spent <= max_spend
        assert (result.outcome, result.lost) == ("undecided", 0)
    assert len(vendor.bill) > 1.3 * result.samples


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    kind=st.sampled_from(KINDS),
    retries=st.integers(0, 1),
    max_spend=st.integers(8, 40),
    steps=st.lists(st.sampled_from(["ask", "ask many", "tell", "tell", "give_up", "retry", "crash"]), max_size=25),
)
def test_no_course_of_events_passes_max_spend_or_leaves_a_study_stuck(
    tmp_path_factory, kind, retries, max_spend, steps
):
    options = kind | {"log": tmp_path_factory.mktemp("study") / "log.csv", "retries": retries}
    study = Study(RATES, prices=PRICES, max_spend=max_spend, **options)
    handed_out, in_hand = [], []
    with warnings.catch_warnings(action="ignore"):
        for step in itertools.chain(steps, itertools.islice(itertools.cycle(["tell", "ask"]), 400)):
            if step.startswith("ask"):
                requests = study.ask(1 if step == "ask" else 9)
                assert requests or in_hand or study.done
                handed_out += requests
                in_hand += requests
            elif step == "crash":
                study.close()
                study, in_hand = Study(RATES, **options), []
            elif in_hand:
                request = in_hand.pop()
                getattr(study, step)(request, *([reward_of(*request, rates=RATES)] if step == "tell" else []))
    assert study.done
    assert study.result.spent == sum(PRICES[request.arm] for request in handed_out) <= max_spend
    study.close()


def test_a_duel_costs_both_its_arms_prices(log):
    bill = []

    def judge(first, second):
        bill.append(PRICES[first] + PRICES[second])
        return 0.5

    for max_spend in (30, 60):
        result = find_winner(RATES, judge, prices=PRICES, max_spend=max_spend, log=log, concurrency=3)
        assert max_spend - 7 < sum(bill) == result.spent == advise(log).spent <= max_spend
        assert "Give a larger max_spend" in str(result)


def test_a_batch_is_as_large_as_the_money_allows_and_decimals_add_up_exactly():
    study = Study(["a", "b", "c"], prices=[0.1, 0.1, 0.1], max_spend=0.3, **BOUNDED)
    assert (len(study.ask(10)), study.result.spent) == (3, 0.3)
    study = Study(RATES, prices=PRICES, max_spend=100, **BOUNDED)
    assert 94 < sum(PRICES[request.arm] for request in study.ask(1000)) <= 100


@pytest.mark.parametrize("kind", [BOUNDED, BOUNDED | {"agent": "betting-race"}])
def test_equal_prices_give_the_same_study_as_none(kind):
    plain, priced = (finish(Study(RATES, prices=each, **kind), rates=RATES) for each in (None, [0.5] * 3))
    assert priced.counts == plain.counts
    assert (plain.spent, priced.spent) == (None, plain.samples / 2)
    assert "Spent" not in str(plain)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("first", [None, PRICES])
@pytest.mark.parametrize("kind", [BOUNDED, BOUNDED | {"agent": "betting-race"}])
def test_new_prices_change_the_bill_and_never_the_answer(kind, first, log):
    result = finish(Study(RATES, prices=first, log=log, **kind), rates=RATES)
    study = Study(RATES, prices=[50, 2, 1], log=log, **kind)
    assert study.ask() is None
    for later in (study.result, advise(log)):
        assert (later.answer, later.counts, later.guarantee) == (result.answer, result.counts, result.guarantee)
        assert later.spent == 50 * result.counts["small"] + 2 * result.counts["medium"] + result.counts["large"]


def test_an_added_arm_needs_a_price(log):
    study = Study(["small", "medium"], prices={"small": 0.25, "medium": 1, "listed": 2}, log=log, **BOUNDED)
    with pytest.raises(ValueError, match=r"add_arm\('large', price=1\)"):
        study.add_arm("large")
    study.add_arm("large", price=6)
    study.add_arm("listed")
    asked = study.ask(4)
    assert (study.result.spent, len(asked), advise(log).prices) == (9.25, 4, PRICES | {"listed": 2})
    study.close()


def test_a_saved_study_keeps_what_its_repeated_calls_cost(log):
    study = Study(RATES, prices=PRICES, **BOUNDED)
    with warnings.catch_warnings(action="ignore"):
        study.retry(study.ask())
    study.tell(request := study.ask(), 1)
    study.save(log)
    assert advise(log).spent == 2 * PRICES[request.arm]
    study.close()


def test_money_shows_in_the_result_the_page_the_json_and_the_progress_bar(log, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(run, "progress_bar", lambda *_: nullcontext(lambda steps, text: shown.append(text)))
    result = Study(RATES, prices=PRICES, max_spend=5000, log=log, **BOUNDED).run(Vendor())
    line = f"Spent: {result.spent:,.4g} of at most 5,000."
    assert line in str(result)
    assert shown[0].startswith("spent ")
    advice = advise(log, out=tmp_path)
    assert line in str(advice)
    assert line in (tmp_path / "report.html").read_text()
    facts = json.loads(json.dumps(advice.to_dict()))
    assert (facts["spent"], facts["max_spend"], facts["prices"]) == (result.spent, 5000, PRICES)


@pytest.mark.parametrize(
    ("money", "message"),
    [
        ({"prices": {"small": 1, "large": 2}}, "no price for the arm 'medium'"),
        ({"prices": [1, 2]}, "one price for each of the 3 arms"),
        ({"prices": PRICES | {"small": 0}}, "the price of 'small' must be above 0"),
        ({"prices": PRICES | {"small": float("nan")}}, "the price of 'small' must be a finite number"),
        ({"prices": PRICES, "max_spend": 7}, "less than one round: to try each of the 3 arms once costs 7.25"),
        ({"prices": PRICES, "max_spend": -1}, "max_spend must be above 0"),
        ({"max_spend": 50}, "needs prices"),
    ],
)
@pytest.mark.parametrize(("find", "question"), [(find_best, {}), (find_above, {"threshold": 0.5})])
def test_bad_money_is_refused_before_anything_is_paid(find, question, money, message, log):
    with pytest.raises(ValueError, match=message):
        find(dict.fromkeys(RATES, lambda: pytest.fail("paid")), bounds=(0, 1), log=log, **question, **money)
    assert not log.exists()
