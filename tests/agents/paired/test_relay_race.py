"""The race that chooses its items, its forecast, and the move that names them."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs import Pull
from bandit_envs.agents import as_policy, make_agent, with_stopping
from bandit_envs.agents.paired.item_forecast import Belief, Forecast, Term
from bandit_envs.agents.paired.lockstep_race import FirstLeg
from bandit_envs.agents.runtime.loop import Player
from bandit_envs.episodes.scenario import make_scenario
from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.evaluation import evaluate, replay
from bandit_envs.game.moves import Score
from bandit_envs.questions.registry import question_of
from bandit_envs.stopping.item_bets import Wealths
from support import assert_rate, new_game, play

DRAWN = {"paired": True, "n_items": 60, "means": [0.8, 0.7, 0.6, 0.5, 0.4, 0.2]}
DELTA = 0.3
MOST_ERRORS = DELTA + 2 * (DELTA * (1 - DELTA) / 120) ** 0.5


def frame(table, prefix="arm "):
    return pd.DataFrame(np.transpose(table)).add_prefix(prefix)


def games(table, episodes, past=None, k=1, **arguments):
    arguments |= {"data": frame(table), "arms_in_columns": True, "paired": True, "k": k, "bounds": (0, 1)}
    arguments |= {} if past is None else {"past": frame(past, "old ")}
    scenario, player = make_scenario(question_of("TopK-v0"), arguments), Player(make_agent("relay-race"))
    for seed in range(episodes):
        game = SimulatedGame(scenario, np.random.default_rng(seed), shuffle=True)
        player.play(game, np.random.default_rng([seed, 1]))
        yield game


def test_the_forecast_has_its_golden_values():
    shared = [Term(np.ones(1), Belief(0, 2.25)), Term(np.array([0.5]), Belief(1, 0.25))]
    forecast = Forecast(1, 1, arm=Belief(0, 2.25), item=Belief(0, 4), shared=shared)
    assert forecast.scores(0, np.array([0])) == pytest.approx([0.559720], abs=1e-6)
    forecast.learn([(0, 0, 0.0)])
    learned = [forecast.weights.arms[0], forecast.weights.items[0], forecast.weights.shared[1]]
    golden = [(-0.604560, 1.962500), (-1.074774, 3.091358), (0.966413, 0.249113)]
    np.testing.assert_allclose(learned, golden, atol=1e-6)


def one_behind(n_arms, n_items, k=1, behind=1):
    """The first k arms pass half of the items, and the others `behind` fewer. Each has its own at random."""
    passes = n_items // 2 - behind * (np.arange(n_arms) >= k)
    return np.random.default_rng(0).permuted(np.arange(n_items) < passes[:, None], axis=1).astype(float)


HOSTILE = {
    "one item behind": (one_behind(8, 50), {}),
    "a late handover": (one_behind(4, 80), {}),
    "just beyond epsilon": (one_behind(8, 50, behind=2), {"epsilon": 0.0399}),
    "the top 2": (one_behind(8, 50, k=2), {"k": 2}),
    "a false past": (one_behind(8, 50), {"past": np.tile(1 - one_behind(8, 50)[0], (5, 1))}),
    "a past that knows only the best arm": (one_behind(8, 50), {"past": np.tile(one_behind(8, 50)[0], (5, 1))}),
}


def error_rate(name, episodes):
    table, goal = HOSTILE[name]
    return np.mean([game.verdict.outcome != "correct" for game in games(table, episodes, delta=DELTA, **goal)])


@pytest.mark.slow
@pytest.mark.parametrize("name", HOSTILE)
def test_on_hostile_tables_it_errs_within_a_large_delta(name):
    assert error_rate(name, 120) <= MOST_ERRORS


@pytest.mark.slow
@pytest.mark.parametrize("name", HOSTILE)
def test_those_tables_convict_a_race_whose_payouts_are_too_high_by_half(name, monkeypatch):
    def generous(self, draw, bet, y, fair=Wealths.extend):
        fair(self, draw._replace(total_weight=1.5 * draw.total_weight), bet, y)

    monkeypatch.setattr(Wealths, "extend", generous)
    assert error_rate(name, 40) > MOST_ERRORS


def test_from_the_first_cell_it_scores_arms_where_the_past_says_that_they_fail():
    table = np.tile(np.arange(40) < 20, (16, 1)).astype(float)
    past = np.tile(table[0], (20, 1))

    def first_scores(past):
        return np.concatenate([game.stats.means for game in games(table, 10, past, budget=16)])

    assert_rate(first_scores(None), 0.5)
    assert first_scores(past).mean() < 0.3 < 0.7 < first_scores(1 - past).mean()


def test_parked_arms_make_up_their_items_before_the_handover():
    woken = 0
    for seed in range(10):
        game = new_game("BestArm-v0", seed, paired=True, n_items=400, means=np.linspace(0.7, 0.6, 9), epsilon=0.08)
        leg, parked = FirstLeg(), np.zeros(9, bool)
        leg.reset(game.problem, np.random.default_rng(seed))
        while not game.is_over:
            parked = parked if leg._race.scalars["is_handing_over"] else leg._race.arms["lenient"] >= leg._race.goal
            game.play(leg.act(game.stats))
        if leg.has_handed_over:
            woken += parked[leg.contenders()].sum()
            assert (leg._race.arms["done"][leg.contenders()] == leg._race.scalars["done"]).all()
    assert woken


def test_a_budget_that_runs_out_leaves_it_undecided_with_the_forecasts_guess():
    cut_off = [play("relay-race", "BestArm-v0", seed, **DRAWN, budget=70, delta=1e-6) for seed in range(20)]
    assert {(game.verdict.outcome, game.stats.total) for game in cut_off} == {("undecided", 70)}
    assert np.mean([game.verdict.regret for game in cut_off]) < 0.1


def test_replay_shows_the_items():
    first, *_ = replay("BestArm-v0", "relay-race", episode=0, named=True, **DRAWN)
    assert (type(first), sorted(first.arm), len(first.item)) == (Score, [*range(6)], 6)


@pytest.mark.parametrize(
    ("moves", "arguments", "message"),
    [
        ([Score([0, 0], [3, 3])], {}, "scored on item 3 already"),
        ([Pull(1, 4), Score(1, 3)], {}, "scored on item 3 already"),
        ([Score(0, 3), Pull(0)], {}, "no Pull can follow"),
        ([Score(0, 60)], {}, "no item 60"),
        ([Score(0, -1)], {}, "no item -1"),
        ([Score([0, 1], [2])], {}, "an item for each"),
        ([Score(0, 3)], {"target": "population"}, "the target 'table'"),
    ],
)
def test_an_illegal_score_is_refused(moves, arguments, message):
    game = new_game("BestArm-v0", **DRAWN | arguments)
    with pytest.raises(ValueError, match=f"illegal move.*{message}"):
        for move in moves:
            game.play(move)


def test_a_score_gives_the_cell_that_pulls_would_reach():
    named, pulled = (new_game("BestArm-v0", 3, **DRAWN) for _ in range(2))
    named.play(Score(np.full(60, 2), np.arange(60)[::-1]))
    pulled.play(Pull(2, 60))
    np.testing.assert_equal(named.stats.last_sums[::-1], pulled.stats.scores(2))
    assert (named.stats.counts[2], len(named.stats.scores(2))) == (60, 0)


def test_where_no_item_can_be_named_it_is_refused_and_auto_keeps_the_common_order():
    env = gym.make("BestArm-v0", **DRAWN)
    with pytest.raises(ValueError, match="no item can be named here; use auto"):
        as_policy("relay-race", env)
    with pytest.raises(ValueError, match="nothing of a population"):
        evaluate("BestArm-v0", "relay-race", **DRAWN, target="population")
    assert as_policy("auto", env)._new_episode().agent.choice == "paired-race"
    assert not play(with_stopping("auto"), "BestArm-v0", **DRAWN).named_cells
