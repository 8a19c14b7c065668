"""A question in one file: envs, the harness, studies and advice work on it, with no other question's proof."""

import subprocess

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

from bandit_envs import Answer, Pull, Question, StoppingRule, Study, advise, find_best, register_question
from bandit_envs.agents import as_policy, with_stopping
from bandit_envs.arrays import picked
from bandit_envs.evaluation import audit, check_agent, evaluate, lower_bound, train
from bandit_envs.game.comparisons import highest_first
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.stopping.best_arm import BestArmRule
from bandit_envs.wrappers import ArmFeatures, ScaledFeatures, Shield, StopAction
from support import COMMAND

MEANS = [0.0, 10.0, 20.0]


class WorstArm(Question):
    name = "worst_arm"
    env_id = "WorstArm-v0"

    def regret(self, problem, means, picks):
        return picked(means, picks)[:, 0] - means.min(axis=1)

    def margin(self, problem, means):
        return float(np.ptp(np.sort(means)[:2]))

    def leaders(self, problem, counts, means, tie_breaks):
        return highest_first(counts, -means, tie_breaks)[..., :1]


class MirroredRule(StoppingRule):
    """The best arm's rule on negated rewards, which is sound for unbounded ones."""

    def __init__(self, problem, episodes=1, *, late=False):
        super().__init__(problem, episodes, late=late)
        self.best = BestArmRule(problem, episodes, late=late)

    def restart(self, rows):
        self.best.restart(rows)

    def review(self, rows, seen, tie_breaks):
        return self.best.review(rows, StatArrays(seen.counts, -seen.means, seen.variances), tie_breaks)


class ProvedWorstArm(WorstArm):
    def stopping_rule(self, problem):
        return MirroredRule


class LowestOfFive:
    questions = ("worst_arm",)

    def reset(self, problem, rng):
        self.arms = np.arange(problem.n_arms)

    def act(self, stats):
        return Answer(stats.means.argmin()) if stats.total else Pull(self.arms, 5)


@pytest.fixture(autouse=True)
def registered(registries):
    register_question(WorstArm)


def test_the_env_passes_the_checker_and_scores_its_answers():
    env = gym.make("WorstArm-v0", means=MEANS)
    check_env(env.unwrapped)
    for arm, outcome in enumerate(["correct", "wrong", "wrong"]):
        env.reset()
        info = env.step(3 + arm)[4]
        assert (info["outcome"], info["regret"]) == (outcome, MEANS[arm])


def test_the_vector_env():
    envs = gym.make_vec("WorstArm-v0", 3, means=MEANS)
    envs.reset(seed=0)
    assert envs.step([3, 4, 5])[4]["regret"].tolist() == MEANS


@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 2, "timeout": 600}], ids=["here", "in workers"])
def test_evaluate(options):
    results = evaluate("WorstArm-v0", ["uniform,pulls=2", LowestOfFive], means=MEANS, episodes=4, **options)
    assert results.episodes["answer"].tolist() == [0] * 8
    assert results.summary["mean_samples"].tolist() == [6, 15]
    assert results.summary["error_rate"].tolist() == [0, 0]


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_the_report_is_written_and_reads_again_where_the_question_is_unknown(tmp_path):
    evaluate("WorstArm-v0", LowestOfFive, means=MEANS, episodes=4, jobs=1, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "WorstArm-v0" in page
    assert "LowestOfFive answered arm 0 in 100.0%" in page
    assert "answered arm 0" in subprocess.check_output([*COMMAND, "report", tmp_path], text=True)


def test_check_agent_plays_it():
    class Silent(LowestOfFive):
        def act(self, stats):
            return Pull(0, 10**7)

    check_agent(LowestOfFive)
    with pytest.raises(ValueError, match=r"on WorstArm-v0.* had not answered"):
        check_agent(Silent)


def test_the_stop_action_needs_only_its_leaders():
    env = StopAction(gym.make("WorstArm-v0", means=MEANS))
    env.reset(seed=0)
    assert [env.step(action)[4] for action in range(4)][-1]["outcome"] == "correct"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (Shield, "no proved stopping rule for WorstArm-v0"),
        (ScaledFeatures, "no set of scaled features for WorstArm-v0"),
        (ArmFeatures, "no set of arm features for WorstArm-v0"),
        (lambda env: as_policy("uniform,budget=derived", env), "no derived budget for WorstArm-v0"),
        (lambda env: as_policy("auto", env), "not WorstArm-v0"),
        (lambda env: as_policy("pair-race", env), "not WorstArm-v0"),
        (lambda env: as_policy(with_stopping(LowestOfFive()), env), "no proved stopping rule for WorstArm-v0"),
        (lambda env: lower_bound("WorstArm-v0", means=MEANS), "no lower bound for WorstArm-v0"),
        (lambda env: audit("WorstArm-v0", LowestOfFive), "no set of hard instances for WorstArm-v0"),
        (lambda env: train("WorstArm-v0", "model.zip"), "no recipe for WorstArm-v0"),
    ],
)
def test_what_has_no_rule_for_it_refuses_it(attempt, message):
    with pytest.raises(WrongQuestion, match=message):
        attempt(gym.make("WorstArm-v0", means=MEANS, epsilon=0.1))


@pytest.mark.slow
def test_with_a_rule_of_its_own_the_shield_proves_it():
    register_question(ProvedWorstArm)
    env = Shield(gym.make("WorstArm-v0", means=[0.0, 0.3, 5.0]))
    env.reset(seed=0)
    info = {}
    while not info:
        info = env.step(3)[4]  # a stop that comes too early is a pull
    assert info["outcome"] == "correct"
    assert info["samples"] > 30  # the close pair takes that, where the best arm would be proved at once


def test_a_live_study_answers_it_and_its_log_gives_the_same_advice(tmp_path):
    register_question(ProvedWorstArm)
    rng = np.random.default_rng(0)
    arms = {name: lambda mean=mean: rng.normal(mean) for name, mean in {"low": 0, "near": 0.5, "high": 3}.items()}
    result = find_best(arms, question="WorstArm-v0", sigma=1, seed=0, log=tmp_path / "log.csv")
    assert (result.answer, result.guarantee.kind) == ("low", "proved")
    assert result.counts["high"] < result.counts["near"] / 4  # The best arm's question would have it the other way.
    advice = advise(tmp_path / "log.csv")
    assert (advice.answer, advice.counts, advice.guarantee) == (result.answer, result.counts, result.guarantee)


def test_advice_on_a_table_answers_it(tmp_path):
    table = pd.DataFrame({"arm": ["high", "low", "near"] * 200, "reward": [3, 0, 0.6] * 200})
    early, late = (advise(table[:rows], question=ProvedWorstArm, sigma=1, out=tmp_path) for rows in (60, 600))
    assert (early.decided, early.leader, sorted(early.sample_next)) == (False, "low", ["low", "near"])
    assert (late.answer, late.guarantee.kind) == ("low", "proved")
    assert "The answer is low. We can say so with 95% confidence." in (tmp_path / "report.html").read_text()


def test_a_lost_result_is_drawn_again_since_no_rule_knows_its_worst_value():
    study = Study(["a", "b"], question=ProvedWorstArm, bounds=(0, 1))
    study.give_up(request := study.ask())
    assert (study.ask(), study.result.guarantee.kind) == (request, "conditional")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Study(["a", "b"], question=WorstArm, sigma=1), "no proved stopping rule"),
        (lambda: advise(pd.DataFrame({"arm": ["a", "b"], "reward": [0, 1]}), question=WorstArm), "no proved stopping"),
        (lambda: Study(["a", "b"], question=ProvedWorstArm, bounds=(0, 1), items=range(9)), "no test on shared items"),
        (lambda: Study(["a", "b"], question=ProvedWorstArm, sigma=1).add_arm("c"), "allows for an added arm"),
    ],
)
def test_live_use_refuses_what_it_has_no_proof_for(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_question_may_not_inherit_anothers_proofs():
    class Borrowed(BestArm):
        name = "borrowed"
        env_id = "Borrowed-v0"

    with pytest.raises(TypeError, match="would inherit the proofs of BestArm-v0"):
        register_question(Borrowed)
