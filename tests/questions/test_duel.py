import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer, evaluate
from bandit_envs.evaluation import lower_bound, replay
from bandit_envs.game.pairs import as_matrix
from bandit_envs.stopping.duels import outcomes_from
from bandit_envs.wrappers import Shield
from support import assert_rate, new_game

CHAIN = [[0.5, 0.6, 0.7], [0.4, 0.5, 0.9], [0.3, 0.1, 0.5]]
CIRCLE = [[0.5, 0.7, 0.4], [0.3, 0.5, 0.8], [0.6, 0.2, 0.5]]
NAMED = pd.DataFrame(CHAIN, index=list("xyz"), columns=list("xyz"))


def started(**arguments):
    env = gym.make("Duel-v0", **arguments)
    env.reset(seed=0)
    return env


def test_the_actions_are_the_pairs_then_the_arms_then_a_cycle():
    env = started(n_arms=4)
    problem = env.unwrapped.problem
    assert (problem.n_contestants, problem.pairs.tolist()[2:4], env.action_space.n) == (4, [[0, 3], [1, 2]], 6 + 4 + 1)
    assert env.unwrapped.action_masks().all()


@pytest.mark.parametrize(
    ("preferences", "epsilon", "answer", "outcome", "regret"),
    [
        (CHAIN, 0, 0, "correct", 0),
        (CHAIN, 0, 1, "wrong", 0.1),
        (CHAIN, 0.1, 1, "correct", 0.1),
        (CHAIN, 0, 2, "wrong", 0.4),
        (CHAIN, 0, 3, "wrong", 1),
        (CIRCLE, 0, 3, "correct", 0),
        (CIRCLE, 0, 0, "wrong", 0.1),
        (CIRCLE, 0.1, 0, "correct", 0.1),
        (CIRCLE, 0.1, 3, "wrong", 1),
    ],
)
def test_verdicts(preferences, epsilon, answer, outcome, regret):
    info = started(preferences=preferences, epsilon=epsilon).step(3 + answer)[4]
    assert (info["outcome"], info["regret"]) == (outcome, pytest.approx(regret))


@pytest.mark.parametrize("size", [2, 3])
def test_a_shuffle_moves_whole_arms_and_is_undone_in_the_answer(size):
    class Peeking:
        def reset(self, problem, rng): ...

        def act(self, stats):
            return Answer(0)

    episodes = evaluate("Duel-v0", Peeking(), preferences=NAMED.iloc[:size, :size], episodes=60, jobs=1).episodes
    regrets = episodes.groupby("answer")["regret"].agg(["min", "max"]).to_numpy()
    np.testing.assert_allclose(regrets, np.array([[0, 0], [0.1, 0.1], [0.4, 0.4]])[:size])


def test_each_copy_of_the_vector_env_has_the_instance_in_its_own_order():
    envs = gym.make_vec("Duel-v0", 30, preferences="trap", n_arms=3)
    envs.reset(seed=0)
    means = envs.step(np.full(30, 3))[4]["true_means"]
    totals = as_matrix(means, 1 - means, 0).sum(axis=-1)
    np.testing.assert_allclose(np.sort(totals), np.tile([0.6, 1.2, 1.2], (30, 1)))
    assert set(totals.argmin(axis=1)) == {0, 1, 2}


@pytest.mark.parametrize("times", [1, 50])
def test_ties_come_at_their_rate_and_can_be_counted_from_the_statistics(times):
    game = new_game("Duel-v0", preferences="trap,lead=0.9,ties=0.3", n_arms=2)
    for _ in range(2000 // times):
        game.pull(0, times)
    counts = [int(each[0]) for each in outcomes_from(game.stats.counts, game.stats.means, game.stats.variances)]
    outcomes = np.repeat([1, 0.5, 0], counts if game.arms.means[0] > 0.5 else counts[::-1])
    for score, rate in [(1, 0.63), (0.5, 0.3), (0, 0.07)]:
        assert_rate(outcomes == score, rate)


def test_users_see_names_and_never_the_numbers_of_pairs():
    env = started(preferences=NAMED, render_mode="ansi")
    env.step(2)
    env.step(3 + 3)
    assert [line.split("  ")[0] for line in env.render().splitlines()[1:5]] == ["pair", "x v y", "x v z", "y v z"]
    assert env.render().endswith("The answer is wrong: no winner\n")
    *pulls, answer = replay("Duel-v0", "uniform,pulls=999", episode=1, named=True, preferences=NAMED)
    assert (sorted("".join(sorted(pair[::4])) for pair in pulls[0].arm), answer.choice) == (["xy", "xz", "yz"], "x")


@pytest.mark.parametrize(("preferences", "samples"), [("trap,lead=1,others=1", 2 * 10), ("cycle,lead=1", 3 * 13)])
def test_the_shield_completes_the_proof(preferences, samples):
    env = Shield(gym.make("Duel-v0", preferences=preferences, n_arms=3))
    _, info = env.reset(seed=0)
    while not info:
        info = env.step(3)[4]
    assert (info["outcome"], info["samples"]) == ("correct", samples)


@pytest.mark.parametrize(
    ("arguments", "bound"),
    [
        ({"preferences": "trap", "n_arms": 2}, 132),
        ({}, 828),
        ({"preferences": "ratings,last=400", "n_arms": 50}, 2608),
        ({"preferences": "trap"}, 1184),
        ({"preferences": "cycle", "n_arms": 3}, 3 * 131.6),
        ({"preferences": "ratings,gap=0", "n_arms": 3}, np.inf),
    ],
)
def test_the_lower_bound_has_its_known_values(arguments, bound):
    assert lower_bound("Duel-v0", **arguments) == pytest.approx(bound, abs=0.5)


def test_one_half_of_a_matrix_is_enough_and_a_frame_goes_by_its_names():
    half = np.where(np.tri(3, k=-1), CHAIN, np.nan)
    for preferences in (half, NAMED.iloc[::-1]):
        np.testing.assert_allclose(started(preferences=preferences).step(3)[4]["true_means"], [0.6, 0.7, 0.9])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"preferences": NAMED.replace(0.3, 0.4)},
            "'x' the chance 0.7 against 'z', and 'z' the chance 0.4.*add up to 1",
        ),
        ({"preferences": [[0, 60], [40, 0]]}, "arm 0 the chance 60 against arm 1.*from 0 to 1"),
        ({"preferences": [[0.5, 0.7], [0.3, 0.6]]}, "arm 1 the chance 0.6 against itself"),
        ({"preferences": [0.5, 0.6]}, "a row and a column for each arm"),
        ({"preferences": CHAIN, "n_arms": 4}, "n_arms is 4, but 3 arms"),
        ({"n_arms": 10**6}, "from 2 to 1,000 arms, not 1,000,000"),
        ({"n_arms": 1}, "from 2 to 1,000 arms"),
        ({"preferences": "elo"}, "ratings"),
        ({"means": [0.5, 0.6]}, "Duel-v0 takes no means"),
        ({"prices": [1, 2]}, "Duel-v0 takes no prices"),
        ({"epsilon": 0.6}, "at most 0.5"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("Duel-v0", **arguments)


def test_other_questions_take_no_preferences():
    with pytest.raises(ValueError, match="BestArm-v0 takes no preferences; Duel-v0 does"):
        gym.make("BestArm-v0", preferences=CHAIN)
