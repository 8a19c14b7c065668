import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew

from bandit_envs.evaluation import Study, StudyWarning, advise, find_above, find_best
from support import DATA, needs_data


def timers(**means):
    rngs = np.random.default_rng(0).spawn(len(means))
    return {
        name: lambda name=name, rng=rng: means[name] + rng.exponential() for name, rng in zip(means, rngs, strict=True)
    }


def table_of(**rewards):
    return pd.DataFrame([(name, each) for name, own in rewards.items() for each in own], columns=["arm", "reward"])


@pytest.mark.parametrize(
    ("find", "question", "answer"),
    [
        (find_best, {"minimize": True}, "quick"),
        (find_best, {"k": 2, "epsilon": 0.1}, ["slowest", "slow"]),
        (find_above, {"threshold": 8}, ["slowest", "slow"]),
    ],
)
def test_every_question_waits_for_the_skew_rule_and_no_longer(find, question, answer, tmp_path, unsynced):
    result = find(timers(quick=0, slow=10, slowest=20), sigma="Unknown", log=tmp_path / "log.csv", **question)
    assert (result.answer, advise(tmp_path / "log.csv").answer) == (answer, answer)
    assert result.guarantee.kind == "approximate"
    assert "exact for Gaussian rewards only" in result.guarantee
    fresh = timers(quick=0, slow=10, slowest=20)
    for name, count in result.counts.items():
        assert max(100, 25 * skew([fresh[name]() for _ in range(count)]) ** 2) <= count < 400


@pytest.mark.parametrize("question", [{}, {"k": 1}, {"threshold": 50}])
def test_advice_waits_for_the_skew_rule(question):
    steady = np.linspace(99, 101, 100)
    skewed = np.tile([0] * 19 + [1], 21)
    assert 400 < 25 * skew(skewed) ** 2 < 440

    def advice(high, low):
        return advise(table_of(high=high, low=low), sigma="unknown", **question)

    assert advice(steady, np.tile(skewed, 2)).decided
    assert "Too few so far: high" in advice(steady[1:], np.tile(skewed, 2)).verdict
    early = advice(steady, skewed[:400])
    assert "low has 400 with a skewness of 4.13, which takes 427" in early.verdict
    assert (early.decided, early.sample_next) == (False, ["low"])
    assert 27 <= early.more_samples <= 27 + 0.06 * 427  # a forecast may add a little
    assert early.intervals["low"] == (-np.inf, np.inf)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("level", [-5.1, 5.1])
def test_advice_names_a_constant_arm(level):
    advice = advise(table_of(noisy=np.linspace(0, 1, 200), flat=[level] * 200), sigma="unknown")
    assert not advice.decided
    assert "rewards are all the same: flat. Give bounds or a sigma" in advice.verdict


def test_a_constant_arm_ends_a_study_and_what_was_paid_serves_another(tmp_path, unsynced):
    arms = {"flat": lambda: 0.1, "noisy": np.random.default_rng(0).random}
    with pytest.warns(StudyWarning, match="all the same: flat"):
        result = find_best(arms, sigma="unknown", log=tmp_path / "log.csv")
    assert (result.outcome, result.counts["flat"]) == ("undecided", 1000)
    assert "all the same: flat" in result.verdict
    with pytest.warns(StudyWarning, match="another test"):
        bounded = find_best(arms, bounds=(0, 1), log=tmp_path / "log.csv")
    assert (bounded.answer, bounded.samples) == ("noisy", result.samples)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_a_constant_arm_is_no_obstacle_to_an_agent_that_proves_nothing():
    options = {"sigma": "unknown", "k": 1, "agent": "sequential-halving", "budget": 2500}
    assert find_best({"flat": lambda: 1, "low": lambda: 0}, **options).answer == ["flat"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"sigma": "unknown", "bounds": (0, 1)}, "leave out them or"), ({"sigma": "unkown"}, "number or 'unknown'")],
)
def test_a_bad_sigma_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Study(["a", "b"], **options)
    with pytest.raises(ValueError, match=message):
        advise(table_of(a=[0], b=[1]), **options)


@needs_data
def test_one_huge_player_keeps_cookie_cats_from_a_verdict():
    options = {"arm_column": "version", "reward_column": "sum_gamerounds", "sigma": "unknown"}
    assert "gate_30 has 44,700 with a skewness of 164" in advise(DATA / "ab/cookie_cats.csv", **options).verdict
