"""The proofs on shared items, checked exactly: every order of a tiny table is played."""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs import Stats
from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.agents.runtime.loop import Player
from bandit_envs.episodes.game import Game
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import evidence_of
from bandit_envs.stopping.certificate import Certificate, rejects_mean_below


class InOrder(NamedTuple):
    table: np.ndarray
    sigma: float = 0.5

    def sample(self, arm, pulls, times, rng):
        assert times == 1
        return self.table[arm, pulls], 0.0


def orders(*kinds):
    """Each kind is an item's column, and how many items have it. The distinct orders are all equally likely."""
    (column, count), *others = kinds
    n_items = sum(count for _, count in kinds)
    for rest in orders(*others) if others else [np.zeros((len(column), 0))]:
        for places in itertools.combinations(range(n_items), count):
            is_own = np.isin(np.arange(n_items), places)
            table = np.zeros((len(column), n_items))
            table[:, is_own] = np.array(column)[:, None]
            table[:, ~is_own] = rest
            yield table


def problem_of(table, delta, epsilon=0.0, k=1, target="table"):
    n_arms, n_items = table.shape
    question = "best_arm" if k == 1 else "top_k"
    return Problem(
        question, n_arms, k, delta, epsilon, table.size, 0.0, 0.0, "bounded", 0.5, (0.0, 1.0), False, n_items, target
    )


def played(agent, table, problem):
    game = Game(problem, InOrder(table), np.random.default_rng(0))
    Player(agent).play(game, np.random.default_rng(1))
    return game


def is_wrong(picks, means, problem):
    return np.sort(means)[-problem.k :].mean() - means[picks].mean() > problem.epsilon + 1e-12


def seen_at(table, depths):
    scores = [row[:depth] for row, depth in zip(table, depths, strict=True)]
    means = np.array([each.mean() if len(each) else 0.0 for each in scores])
    return evidence_of(Stats(np.array(depths), means, np.zeros(len(table)), sum(depths), np.zeros(0), scores))


def wealths(scores, level, table_size):
    """The gambler's wealth after each score, in exact arithmetic."""
    weights = [Fraction(3, 5) ** rung for rung in range(8)]
    purses = [weight / sum(weights) for weight in weights]
    for done, score in enumerate(scores):
        gain = Fraction(table_size, table_size - done) if table_size else 1
        expected = (table_size * level - sum(scores[:done])) / (table_size - done) if table_size else level
        odds = [gain * Fraction(9, 3**rung) for rung in range(8)]
        purses = [purse * (1 + s * score) / (1 + s * expected) for purse, s in zip(purses, odds, strict=True)]
        yield sum(purses)


@given(
    st.lists(st.integers(0, 4).map(lambda each: Fraction(each, 4)), min_size=1, max_size=12),
    st.integers(1, 100).map(lambda each: Fraction(each, 101)),
    st.sampled_from([0, 12, 40]),
)
def test_a_level_is_shown_just_when_the_exact_wealth_reaches_its_goal(scores, level, table_size):
    def is_shown(goal):
        return rejects_mean_below(np.array(scores, float), float(level), 1 / goal, table_size)

    if table_size and sum(scores) >= table_size * level:
        assert is_shown(1e300)
    else:
        peak = float(max(wealths(scores, level, table_size)))
        assert is_shown(peak * (1 - 1e-9))
        assert not is_shown(peak * (1 + 1e-9))


@pytest.mark.parametrize("risk", [0.05, 0.3])
@pytest.mark.parametrize("kinds", [[([1], 7), ([0], 7)], [([1], 2), ([0], 30)], [([1], 3), ([0.4], 3), ([0], 4)]])
def test_too_high_a_mean_is_shown_in_no_more_than_its_share_of_the_orders(kinds, risk):
    shown = [rejects_mean_below(row, row.mean() + 1e-9, risk, len(row)) for (row,) in orders(*kinds)]
    assert 0 < np.mean(shown) <= risk


TABLES = {
    "opposed": ([([1, 0], 6), ([0, 1], 5)], {}),
    "rare-wins": ([([1, 0.09], 2), ([0, 0.09], 20)], {}),
    "two-rivals": ([([1, 0, 0], 6), ([0, 1, 0.5], 5)], {}),
    "beyond-epsilon": ([([1, 0, 0.1], 6), ([0, 1, 0.85], 4)], {"epsilon": 0.19}),
    "top-two": ([([1, 1, 0], 6), ([0, 0.1, 1], 5)], {"k": 2}),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "name"),
    [
        *itertools.product(["paired-race", "with_stopping"], TABLES),
        *(("lockstep-race", name) for name, (_, goal) in TABLES.items() if "k" not in goal),
    ],
)
def test_over_all_orders_the_error_is_within_delta(agent, name):
    kinds, goal = TABLES[name]
    player = with_stopping(lambda stats: stats.counts.argmin()) if agent == "with_stopping" else make_agent(agent)
    wrong = []
    for table in orders(*kinds):
        problem = problem_of(table, 0.4, **goal)
        game = played(player, table, problem)
        assert game.tally.counts.max() <= table.shape[1]
        wrong.append(is_wrong(game.picks, table.mean(axis=1), problem))
    assert 0 < np.mean(wrong) <= 0.4


@pytest.mark.parametrize("name", TABLES)
def test_no_depths_that_a_seer_could_pick_break_delta(name):
    """The seer wins an order if any wrong answer is certified at any depths. All cells show what any of them do."""
    kinds, goal = TABLES[name]
    fooled = []
    for table in orders(*kinds):
        problem = problem_of(table, 0.4, **goal)
        answers = map(np.array, itertools.combinations(range(len(table)), problem.k))
        wrong = [picks for picks in answers if is_wrong(picks, table.mean(axis=1), problem)]
        seen = seen_at(table, [table.shape[1]] * len(table))
        fooled.append(any(not Certificate(problem).unsettled(seen, picks).any() for picks in wrong))
    assert 0 < np.mean(fooled) <= 0.4


@pytest.mark.slow
@pytest.mark.parametrize("target", ["table", "population"])
def test_what_some_depths_settle_stays_settled_at_all_greater_ones(target):
    settled_early = 0
    for table in orders(([1, 0], 5), ([0, 1], 2), ([0.5, 0.5], 1)):
        problem = problem_of(table, 0.5, target=target)
        is_settled = np.zeros((9, 9), bool)
        for depths in np.ndindex(9, 9):
            is_settled[depths] = not Certificate(problem).unsettled(seen_at(table, depths), np.array([0])).any()
        assert (is_settled == np.logical_or.accumulate(np.logical_or.accumulate(is_settled), axis=1)).all()
        settled_early += is_settled[5, 5]
    assert settled_early


@given(st.integers(0, 10**6), st.sampled_from(["table", "population"]), st.sampled_from([0.0, 0.1]))
def test_a_certificate_does_not_depend_on_when_it_was_looked_at(seed, target, epsilon):
    rng = np.random.default_rng(seed)
    table = (rng.random((5, 60)) < np.array([0.9, 0.7, 0.5, 0.4, 0.1])[:, None]).astype(float)
    problem = problem_of(table, 0.2, epsilon, target=target)
    followed = Certificate(problem)
    for depths in np.sort(rng.integers(61, size=(8, 5)), axis=0):
        seen = seen_at(table, depths.tolist())
        leaders = rng.integers(2, size=1)
        np.testing.assert_equal(followed.unsettled(seen, leaders), Certificate(problem).unsettled(seen, leaders))


@pytest.mark.parametrize("agent", ["paired-race", "lockstep-race"])
def test_over_all_draws_from_a_population_the_error_is_within_delta(agent):
    chance = 0.5001  # of an item that arm 0 passes and arm 1 fails; on the others it is the other way round
    player = make_agent(agent)
    error = 0.0
    undecided = 0.0
    for draws in itertools.product([1.0, 0.0], repeat=9):
        table = np.array([draws, 1 - np.array(draws)])
        picks = played(player, table, problem_of(table, 0.4, target="population")).picks
        weight = math.prod(chance if each else 1 - chance for each in draws)
        undecided += weight * (picks is None)
        error += weight * (picks is not None and picks[0] == 1)
    assert 0 < error <= 0.4
    assert undecided > 0.4  # the items ran out, and their sums prove nothing of a population


def test_the_same_enumeration_convicts_the_t_race():
    tables = list(orders(*TABLES["rare-wins"][0]))
    wrong = [played(make_agent("t-race"), table, problem_of(table, 0.4)).picks[0] == 1 for table in tables]
    assert np.mean(wrong) >= math.comb(17, 2) / math.comb(22, 2) > 0.4  # no win in the first five items
