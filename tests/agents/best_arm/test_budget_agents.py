"""The agents for the best arm at a fixed budget."""

import math

import numpy as np
import pytest

from bandit_envs import Answer, Stats
from bandit_envs.agents import make_agent
from bandit_envs.evaluation import evaluate
from support import assert_mean, assert_rate, new_game, play

pytestmark = pytest.mark.slow

SIX_ARMS = {"means": [0.5, 0.42, 0.4, 0.4, 0.35, 0.35], "distribution": "bernoulli", "fixed_budget": True}
GAUSSIAN = {"means": [0.5, 0.4, 0.3, 0.0], "fixed_budget": True, "budget": 300}


def pulls_checked(spec, expected_arm):
    """Each single pull after the first of every arm is the one that the formula gives."""
    game = new_game("BestArm-v0", **GAUSSIAN)
    agent = make_agent(spec)
    agent.reset(game.problem, np.random.default_rng(0))
    game.play(agent.act(game.stats))
    while not isinstance(move := agent.act(game.stats), Answer):
        assert move == (expected_arm(game.stats), 1)
        game.play(move)
    return game.stats.total


def test_successive_rejects_has_the_printed_phases():
    counts = play("successive-rejects", "BestArm-v0", noise_free=True, **GAUSSIAN).stats.counts
    phases = [math.ceil(296 / ((1 / 2 + 1 / 2 + 1 / 3 + 1 / 4) * survivors)) for survivors in (2, 2, 3, 4)]
    assert counts.tolist() == phases


def test_told_ucb_e_has_the_printed_index_and_is_only_a_reference():
    assert pulls_checked("ucb-e,h=230", lambda stats: (stats.means + np.sqrt(600 / 230 / stats.counts)).argmax()) == 300
    board = evaluate("BestArm-v0", ["ucb-e,h=230", "ucb-e"], episodes=2, jobs=1, **GAUSSIAN).leaderboard
    assert board.set_index("agent")["flags"].to_dict() == {
        "ucb-e": "",
        "ucb-e,h=230": "told more than the problem says",
    }


def test_adaptive_ucb_e_estimates_the_complexity_where_phases_end():
    ends = {4 * 47: 1, 47 + 3 * 63: 2, 47 + 63 + 2 * 94: 3}
    complexity = [4]

    def expected(stats):
        if stats.total in ends:
            gaps = np.sort(stats.means.max() - stats.means)
            complexity.append(max((place + 1) / gaps[place] ** 2 for place in range(4 - ends[stats.total], 4)))
        return (stats.means + np.sqrt(300 / complexity[-1] / stats.counts)).argmax()

    assert (pulls_checked("adaptive-ucb-e", expected), len(complexity)) == (300, 4)


@pytest.mark.parametrize("spec", ["eb-tc", "eb-tc,slack=0.1,shares=halves"])
def test_eb_tc_follows_its_credits(spec):
    credits = np.zeros((4, 4))

    def expected(stats):
        counts, leader = stats.counts, stats.means.argmax()
        slack = math.sqrt(4 / stats.total) if spec == "eb-tc" else 0.1
        costs = (stats.means[leader] - stats.means + slack) / np.sqrt(1 / counts[leader] + 1 / counts)
        rival = np.where(np.arange(4) == leader, np.inf, costs).argmin()
        credits[leader, rival] += counts[leader] / (counts[leader] + counts[rival]) if spec == "eb-tc" else 0.5
        is_owed = credits[leader, rival] >= 0
        credits[leader, rival] -= is_owed
        return rival if is_owed else leader

    assert pulls_checked(spec, expected) == 300


def test_ttts_gives_half_of_its_pulls_to_a_sure_leader_and_the_rest_to_the_runner_up():
    agent = make_agent("ttts")
    agent.reset(new_game("BestArm-v0", **GAUSSIAN | {"budget": 10**6}).problem, np.random.default_rng(0))
    stats = Stats(np.full(4, 1000), np.array([3.0, 2.0, 1.0, 0.0]), np.zeros(4), 4000, np.zeros(1))
    arms = np.array([agent.act(stats).arm for _ in range(1000)])
    assert set(arms) == {0, 1}
    assert_rate(arms == 0, 0.5)


@pytest.mark.parametrize(("spec", "error", "its_error"), [("eb-tc", 0.116, 0.005), ("ttts", 0.123, 0.01)])
def test_the_error_agrees_with_an_independent_implementation(spec, error, its_error):
    episodes = evaluate("BestArm-v0", spec, budget=600, episodes=1500, jobs=1, **SIX_ARMS).episodes
    assert_mean(episodes["outcome"] == "wrong", error, its_error)


@pytest.mark.parametrize("spec", ["sar", "optmai", "eb-tc", "successive-rejects", "pair-race"])
def test_the_best_arm_and_the_top_one_are_one_problem_at_a_fixed_budget(spec):
    best, top = (play(spec, env_id, k=1, distribution="gaussian", **GAUSSIAN) for env_id in ("BestArm-v0", "TopK-v0"))
    np.testing.assert_equal((best.tally, best.verdict), (top.tally, top.verdict))


def test_they_are_two_problems_otherwise():
    with pytest.raises(ValueError, match="it plays BestArm-v0, not TopK-v0"):
        evaluate("TopK-v0", "eb-tc", k=2)
    with pytest.raises(ValueError, match="it plays TopK-v0, not BestArm-v0"):
        evaluate("BestArm-v0", "sar")


@pytest.mark.parametrize(("env_id", "more"), [("BestArm-v0", {}), ("TopK-v0", {"k": 1})])
def test_a_budget_below_the_number_of_arms_is_refused(env_id, more):
    with pytest.raises(ValueError, match=r"budget of 5 is too small.*each.*arm"):
        evaluate(env_id, "eb-tc", budget=5, **SIX_ARMS, **more)
