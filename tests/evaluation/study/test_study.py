import copy
import inspect
import pickle
from decimal import Decimal

import numpy as np
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.evaluation import Study, find_best, find_best_async
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from studies import RATES, Evaluator, finish, reward_of, successes_first


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, "=a, with a comma"),
        ({"minimize": True}, "ç"),
        ({"k": 2}, list(RATES)[:2]),
        ({"k": 2, "agent": "optmai", "budget": 200}, list(RATES)[:2]),
        ({"bounds": None, "sigma": 0.5, "minimize": True}, "ç"),
    ],
)
def test_it_finds_the_best(options, answer):
    evaluator = Evaluator()
    result = find_best(evaluator.arms, **{"bounds": (0, 1)} | options)
    assert (result.outcome, result.answer, result.counts) == ("decided", answer, evaluator.calls)
    assert result.samples == sum(evaluator.calls.values())


@pytest.mark.filterwarnings("ignore:.*one and the same reward")
def test_a_spent_budget_is_undecided_with_the_leader_and_who_is_left():
    result = find_best({"a": lambda: 0.9, "b": lambda: 0.89, "c": lambda: 0.1}, bounds=(0, 1), budget=400)
    assert (result.outcome, result.answer, result.leader) == ("undecided", None, "a")
    assert result.samples in (399, 400)  # A round opens only if the budget covers it.
    assert result.contenders == ["a", "b"]
    assert "budget ran out" in result.note


def test_a_proved_best_arm_is_the_only_contender():
    rates = {str(arm): rate for arm, rate in enumerate(np.linspace(0.2, 0.6, 5))}
    result = finish(Study(rates, bounds=(0, 1)), rates=rates)
    assert (result.contenders, result.note) == (["4"], "")


def test_contenders_within_epsilon_stay_and_are_explained():
    rates = {"a": 0.5, "b": 0.5, "far behind": 0.1}
    result = finish(Study(rates, bounds=(0, 1), epsilon=0.1), rates=rates)
    assert (result.outcome, sorted(result.contenders)) == ("decided", ["a", "b"])
    assert "by more than epsilon=0.1" in result.note


def test_an_answer_without_a_proof_rules_nobody_out():
    result = finish(Study(RATES, bounds=(0, 1), k=1, budget=12, agent="sequential-halving"))
    assert (result.outcome, len(result.contenders)) == ("decided", 3)


@pytest.mark.parametrize(
    ("options", "assumption"), [({}, "the arms keep their order"), ({"k": 2}, "arms are independent of one another")]
)
def test_the_guarantee_says_what_it_assumes(options, assumption):
    guarantee = finish(Study(RATES, bounds=(0, 1), **options)).guarantee
    assert guarantee.startswith("proved")
    assert assumption in guarantee
    assert "from 0 to 1" in guarantee


@pytest.mark.parametrize("seed", range(10))
def test_rewards_that_refute_sigma_give_no_answer(seed):
    rng = np.random.default_rng(seed)
    with pytest.warns(UserWarning, match="refute sigma=1"):
        result = find_best({"a": lambda: rng.normal(0, 100), "b": lambda: rng.normal(1, 100)}, sigma=1)
    assert (result.outcome, result.answer, len(result.contenders)) == ("undecided", None, 2)
    assert result.guarantee.startswith("none")


def test_a_true_sigma_is_not_refuted():
    rng = np.random.default_rng(0)
    result = find_best(dict.fromkeys("abc", rng.standard_normal), sigma=1, budget=5000)
    assert result.guarantee.startswith("proved")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda study: pickle.loads(pickle.dumps(study))])
def test_a_copy_goes_on_by_itself(clone):
    study = Study(RATES, bounds=(0, 1))
    for request in study.ask(10):
        study.tell(request, reward_of(*request))
    assert finish(clone(study)) == finish(study)


@pytest.mark.parametrize("reward", [np.array(0.5), np.float32(0.5), Decimal("0.5")])
def test_any_scalar_is_a_reward(reward):
    study = Study(["a", "b"], bounds=(0, 1))
    study.tell(request := study.ask(), reward)
    assert study.result.means[request.arm] == 0.5


class Witness:
    """It pulls the leader twice as often as the others, and keeps what it is shown."""

    def reset(self, problem, rng):
        self.seen = []

    def act(self, stats):
        self.seen.append((stats.counts.tolist(), stats.means.tolist()))
        return Answer(0) if stats.total > 60 else Pull([0, 1, 2, int(stats.means.argmax())])


def test_delays_that_depend_on_the_reward_change_nothing_that_the_agent_sees():
    prompt, late = Witness(), Witness()
    successes_first(Study(RATES, bounds=(0, 1), agent=prompt), 1)
    successes_first(Study(RATES, bounds=(0, 1), agent=late), 20)
    assert len(prompt.seen) > 10
    np.testing.assert_equal(late.seen, prompt.seen)


def test_find_best_has_the_options_of_a_study():
    _, *ours, concurrency, retries, timeout = inspect.signature(find_best).parameters.values()
    _, *studys, threshold = inspect.signature(Study).parameters.values()
    assert ours == [each for each in studys if each.name != "slack"]  # That one is for `find_cheapest`.
    every = {each.name: each.default for each in [*ours, concurrency, retries, timeout, threshold]}
    _, *asyncs = inspect.signature(find_best_async).parameters.values()
    assert {each.name: each.default for each in asyncs} == every


def test_batches_leave_a_fixed_budget_agent_its_whole_budget():
    study = successes_first(Study(RATES, bounds=(0, 1), k=1, budget=100, agent="sequential-halving"), 30)
    assert (study.result.outcome, study.result.samples) == ("decided", 100)


def test_the_guarantee_holds_on_a_near_tie():
    rates, wrong = {"a": 0.5001, "b": 0.5}, 0
    for seed in range(60):
        study = successes_first(Study(rates, bounds=(0, 1), delta=0.4, budget=60, seed=seed), 3, rates=rates, seed=seed)
        wrong += study.result.answer == "b"
    assert chance_of_as_many(wrong, 60, 0.4) > 1e-3


@pytest.mark.parametrize("reward", [1.5, float("nan"), None, "1"])
def test_a_bad_reward_is_refused_by_name_and_can_be_told_again(reward):
    study = Study(["a", "b"], bounds=(0, 1))
    request = study.ask()
    with pytest.raises(ValueError, match=f"the reward of '{request.arm}'"):
        study.tell(request, reward)
    study.tell(request, True)
    with pytest.raises(ValueError, match="told already"):
        study.tell(request, 0)
    assert study.result.samples == 1


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        (["a", "b"], {"bounds": None}, "give bounds"),
        (["a", "a"], {}, "given twice"),
        ("ab", {}, "list of names"),
        (["a", "b"], {"k": 3}, "more than the 2 arms"),
        (["a", "b"], {"agent": "optmai"}, "it plays TopK-v0"),
        (["a", "b"], {"agent": "round-race", "bounds": None, "sigma": 1}, "needs bounded rewards"),
        (["a", "b"], {"agent": "round-race", "k": 2}, "round-race"),
        (["a", "b"], {"agent": "round-race", "items": range(9)}, "independent arms"),
        (["a", "b"], {"bounds": None, "sigma": 1, "clip": True}, "clip needs bounds"),
        (["a", "b"], {"by": "median"}, "choose from: mean, wins"),
        (["a", "b"], {"by": "wins"}, "takes no bounds"),
        (["a", "b"], {"by": "wins", "bounds": None, "k": 1}, "takes no k"),
        (["a", "b"], {"budget": 1}, "too small"),
        (["a", "b"], {"by": "wins", "bounds": None, "budget": 1}, "too small"),
        (map(str, range(1001)), {"by": "wins", "bounds": None}, "up to 1,000 arms"),
        (map(str, range(10**9)), {}, "up to 1,000,000 arms"),
    ],
)
def test_a_bad_set_up_is_refused(arms, options, message):
    with pytest.raises(ValueError, match=message):
        Study(arms, **{"bounds": (0, 1)} | options)


@pytest.mark.parametrize("make", [make_agent, with_stopping])
@pytest.mark.parametrize("spec", ["auto", "top-two", "ah-race"])
def test_studies_that_are_given_one_agent_share_no_evidence(make, spec):
    def results_of(agents):
        studies = [Study(["a", "b"], bounds=(0, 1), agent=agent, budget=300) for agent in agents]
        for study, best in zip(studies, "ab", strict=True):
            while request := study.ask():
                study.tell(request, request.arm == best)
        return [(study.result.answer, study.result.counts) for study in studies]

    assert results_of([make(spec)] * 2) == results_of([make(spec), make(spec)])


def test_an_added_arm_does_not_raise_a_stated_budget():
    study = Study(["a", "b"], items=range(100), bounds=(0, 1), budget=250)
    study.add_arm("c")
    while request := study.ask():
        study.tell(request, 1)
    assert (study.budget, study.result.samples <= 250) == (250, True)


def test_an_arm_that_the_budget_cannot_pay_for_changes_nothing(tmp_path):
    study = Study(["a", "b"], bounds=(0, 1), budget=2, log=tmp_path / "log.csv")
    for request in study.ask(2):
        study.tell(request, 1)
    before = (study.result.counts, (tmp_path / "log.csv").read_bytes())
    with pytest.raises(ValueError, match="budget"):
        study.add_arm("c")
    assert (study.result.counts, (tmp_path / "log.csv").read_bytes()) == before


def test_a_batch_beyond_the_limit_is_refused():
    with pytest.raises(ValueError, match="count must be at most 1,000,000"):
        Study(["a", "b"], bounds=(0, 1)).ask(10**9)


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}, {"items": range(200)}])
def test_a_study_without_a_log_can_be_saved_whole(options, tmp_path):
    study = Study(list(RATES)[:2], bounds=(0, 1), **options)
    lost, *told, _, _ = study.ask(12)
    study.give_up(lost)
    for request in told:
        study.tell(request, reward_of(*request))
    study.add_arm("ç")
    study.save(tmp_path / "log.csv")
    reopened = Study(RATES, log=tmp_path / "log.csv", **options)
    assert (reopened.result, set(reopened.pending)) == (study.result, set(study.pending))
    with pytest.raises(ValueError, match="has a log already"):
        study.save(tmp_path / "other.csv")
    with pytest.raises(ValueError, match="choose a new file"):
        Study(RATES, bounds=(0, 1)).save(tmp_path / "log.csv")
