import gymnasium as gym
import pytest

from bandit_envs import Answer, Pull
from support import new_game


def test_a_batch_that_passes_the_budget_is_made_in_order_up_to_it():
    game = new_game("BestArm-v0", means=[0, 1, 2], budget=10)
    game.play(Pull([2, 0, 1], [4, 8, 5]))
    assert (game.stats.counts.tolist(), game.stats.total, game.verdict.outcome) == ([6, 0, 4], 10, "undecided")


@pytest.mark.parametrize(
    "move", [Pull(3), Pull(-1), Pull(0, 0), Pull(0.5), Pull([0, 1], [1, 2, 3]), Pull([]), Answer(0), Answer([1, 1]), 0]
)
def test_illegal_moves_are_refused(move):
    with pytest.raises(ValueError, match="illegal move"):
        new_game("TopK-v0", n_arms=3, k=2).play(move)


def test_stats_cannot_be_written():
    stats = new_game("BestArm-v0").stats
    with pytest.raises(ValueError, match="read-only"):
        stats.means[0] = 1
    with pytest.raises(AttributeError):
        stats.total = 5


@pytest.mark.parametrize(("answer", "loss"), [(1, 0), (0, 1)])
def test_the_risk_is_the_loss_plus_the_cost_of_what_was_spent(answer, loss):
    game = new_game("BestArm-v0", means=[0.2, 0.8], cost=0.25)
    game.play(Pull([0, 1], [3, 5]))
    assert game.spent == 8
    game.play(Answer(game.arms.means.argsort()[answer]))
    assert (game.verdict.spent, game.verdict.risk) == (8, loss + 2)


def test_a_batch_counts_what_each_row_spent_and_a_pick_is_free():
    envs = gym.make_vec("TopK-v0", 2, n_arms=4, k=3)
    envs.reset(seed=0)
    envs.step([0, 4])
    envs.step([1, 1])
    assert envs.unwrapped.games.spent.tolist() == [2, 1]
