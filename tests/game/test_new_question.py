"""A question that is registered later borrows no other question's proof."""

import pytest

from bandit_envs.agents import as_policy, baselines
from bandit_envs.env import BanditEnv
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers import ScaledFeatures, Shield, StopAction


class WorstArm(BestArm):
    name = "worst_arm"
    env_id = "WorstArm-v0"

    def regret(self, problem, means, picks):
        return super().regret(problem, -means, picks)

    def leaders(self, problem, counts, means, tie_breaks):
        return super().leaders(problem, counts, -means, tie_breaks)


@pytest.fixture
def env(monkeypatch):
    monkeypatch.setitem(QUESTIONS, WorstArm.name, WorstArm())
    monkeypatch.setattr(baselines.Uniform, "questions", tuple(QUESTIONS))  # it reads them once, at its import
    return BanditEnv(WorstArm.name, means=[0, 10, 20], epsilon=0.1)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (Shield, "no proved stopping rule for WorstArm-v0"),
        (ScaledFeatures, "no set of scaled features for WorstArm-v0"),
        (lambda env: as_policy("uniform,budget=derived", env), "no derived budget for WorstArm-v0"),
        (lambda env: as_policy("auto", env), "not WorstArm-v0"),
        (lambda env: as_policy("pair-race", env), "not WorstArm-v0"),
    ],
)
def test_what_has_no_rule_for_it_refuses_it(env, attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(env)


def test_the_stop_action_needs_only_its_leaders(env):
    env = StopAction(env)
    env.reset(seed=0)
    assert [env.step(action)[4] for action in range(4)][-1]["outcome"] == "correct"
