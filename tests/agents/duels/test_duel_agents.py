import numpy as np
import pytest

from bandit_envs import evaluate
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.questions.registry import QUESTIONS
from support import assert_mean, new_game, play

pytestmark = pytest.mark.slow
AGENTS = ["duel-race", "rucb", "round-robin"]


def episodes_of(agent, episodes, **arguments):
    return evaluate("Duel-v0", agent, episodes=episodes, jobs=1, **arguments).episodes


@pytest.mark.parametrize("agent", AGENTS)
def test_ten_straight_wins_decide_between_two(agent):
    game = play(agent, "Duel-v0", preferences="trap,lead=1", n_arms=2)
    assert (game.verdict.outcome, game.stats.total) == ("correct", 10)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(("preferences", "answer"), [("trap,others=0.99", 0), ("cycle,lead=0.7", "no winner")])
def test_finds_a_winner_that_win_rates_hide_and_proves_a_cycle(agent, preferences, answer):
    episodes = episodes_of(agent, 10, preferences=preferences, n_arms=5, delta=0.001)
    assert (set(episodes["answer"]), set(episodes["outcome"])) == ({answer}, {"correct"})


@pytest.mark.parametrize(
    "arguments",
    [
        {"preferences": "trap,lead=0.551,others=0.5", "n_arms": 10, "epsilon": 0.05},
        {"preferences": "trap,lead=0.7001,ties=0.5", "n_arms": 2, "epsilon": 0.1},
        {"preferences": "cycle,lead=0.601", "n_arms": 3, "epsilon": 0.1},
        {"preferences": "cycle,lead=0.599", "n_arms": 3, "epsilon": 0.1},
    ],
)
def test_keeps_a_large_delta_where_the_wrong_answers_are_only_just_wrong(arguments):
    outcomes = episodes_of("duel-race", 150, delta=0.3, budget=10_000, **arguments)["outcome"]
    assert (outcomes == "wrong").mean() < 0.3 - np.sqrt(0.3 * 0.7 / 150)


@pytest.mark.parametrize(("agent", "mean", "error"), [("duel-race", 2433, 66), ("rucb", 3655, 108)])
def test_takes_as_many_duels_as_an_independent_implementation(agent, mean, error):
    assert_mean(episodes_of(agent, 100)["samples"], mean, error)


def test_a_round_robin_is_even():
    counts = play("round-robin", "Duel-v0", n_arms=4, budget=63).stats.counts
    assert sorted(counts) == [10, 10, 10, 11, 11, 11]


def test_the_audit_tries_both_false_winners_and_false_cycles():
    games = [new_game("Duel-v0", **each) for each in hard_instances(QUESTIONS["duel"], {})]
    for game in games:
        game.finish(np.array([game.problem.n_contestants]))
    assert {game.verdict.outcome for game in games} == {"correct", "wrong"}
    held = hard_instances(QUESTIONS["duel"], {"n_arms": 2, "epsilon": 0.2})
    assert {new_game("Duel-v0", **each).problem.n_arms for each in held} == {1}
