import math
from collections import defaultdict

import numpy as np
import pytest

from bandit_envs import Answer
from bandit_envs.agents import make_agent
from bandit_envs.agents.best_arm import accounts
from bandit_envs.agents.runtime import compiled
from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from support import HALVINGS, WEIGHTS, new_game, play

FAMILIES = {"champion-race": {"sigma": 1}, "betting-race": {"distribution": "bernoulli"}}


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    """These episodes are over sooner than a single move would be compiled."""
    monkeypatch.setattr(compiled, "_decide_once", compiled.decide)


def begun(spec, seed=0, **arguments):
    game = new_game("BestArm-v0", seed, **FAMILIES[spec], **arguments)
    agent = make_agent(spec)
    agent.reset(game.problem, np.random.default_rng(seed))
    return game, agent


@pytest.mark.parametrize(
    ("spec", "epsilon", "first", "weight"), [("betting-race", 0.05, 3, 0.6325), ("champion-race", 0.1, 4, 0.5425)]
)
def test_the_weight_of_bets_below_epsilon_moves_to_the_first_of_them(spec, epsilon, first, weight):
    opened = begun(spec, n_arms=2, epsilon=epsilon)[1].state.accounts
    weights = opened.wealth[0] if spec == "betting-race" else opened.weights
    assert weights == pytest.approx([*WEIGHTS[:first], weight, *0.1 * WEIGHTS[first + 1 :]])


def evidence(spec, weights, terms, opponent):
    """Each term has a deficit, its weight and variance, and the credit that it earned against one opponent."""
    deficits = np.array([deficit + credit * (against == opponent) for deficit, _, _, against, credit in terms])
    if spec == "betting-race":
        return weights @ np.prod(1 + np.outer(0.9 * HALVINGS, deficits), axis=1)
    _, sizes, variances, _, _ = np.array(terms).T
    return weights @ np.exp(2 * HALVINGS * (sizes @ deficits) - 2 * HALVINGS**2 * (sizes**2 @ variances))


@pytest.mark.parametrize("spec", FAMILIES)
def test_an_arm_is_parked_when_the_account_of_its_proof_suffices(spec):
    """The accounts are worked out afresh from the moves, the rewards and each window's announced span and weight."""
    epsilon = 0.15 if spec == "betting-race" else 0.4
    weights = accounts.betting_weights(epsilon) if spec == "betting-race" else accounts.weights_from(2 * HALVINGS, 0.6)
    parked_for_old_credit = 0
    for seed in range(8):
        game, agent = begun(spec, seed, means=[0.5] * 8 + [0.2], epsilon=epsilon, delta=0.3)
        game.play(agent.act(game.stats))
        roster, windows = agent.state.roster, agent.state.windows.of_arm
        terms, champions, leads, spreads = defaultdict(list), [], [], []
        while True:
            move = agent.act(game.stats)
            champion, (racing, left) = roster.arms[0], roster.sizes[0]
            is_new_reign = champions[-1:] != [champion]
            for place, arm in enumerate(roster.arms[1:left], 1):
                suffices = bool(terms[arm]) and evidence(spec, weights, terms[arm], champion) >= 1 / 0.3
                if place >= racing:
                    assert suffices and windows[arm]["end"] <= len(leads)
                    parked_for_old_credit += is_new_reign
                elif suffices:  # Its window was open when this reign began.
                    assert windows[arm]["start"] < (len(leads) if is_new_reign else crowned_at(champions))
            if isinstance(move, Answer):
                break
            game.play(move)
            rewards = game.stats.last_sums / move.times
            champions.append(champion)
            leads.append(rewards[0])
            spreads.append(1 / move.times[0])
            for arm, reward, times in zip(move.arm, rewards, move.times, strict=True):
                start, end, weight = (windows[arm][key] for key in ("start", "end", "weight"))
                if end == len(leads):
                    variance = np.sum(spreads[start:]) / (end - start) ** 2 + 1 / times
                    credit = epsilon * np.mean(np.arange(start, end) >= crowned_at(champions))
                    terms[arm].append((np.mean(leads[start:]) - reward, weight, variance, champion, credit))
                elif end < len(leads):  # The champion is tested against the runner-up.
                    variance = 1 / times + 1 / move.times[1]
                    terms[arm].append((rewards[1] - reward, 1 / variance, variance, move.arm[1], epsilon))
    assert parked_for_old_credit > 0


def crowned_at(champions):
    return max((move + 1 for move, arm in enumerate(champions) if arm != champions[-1]), default=0)


@pytest.mark.slow
@pytest.mark.parametrize("spec", [*FAMILIES, "round-race"])
@pytest.mark.parametrize(("n_arms", "prices"), [(2, None), (6, None), (3, [30, 1, 4])])
def test_a_best_arm_just_beyond_epsilon_is_missed_no_more_often_than_delta(spec, n_arms, prices):
    hostile = {"means": [0.601] + [0.5] * (n_arms - 1), "epsilon": 0.1, "delta": 0.5, "prices": prices}
    played = evaluate("BestArm-v0", spec, episodes=400, jobs=1, distribution="bernoulli", references=False, **hostile)
    wrong = (played.episodes["outcome"] != "correct").sum()
    assert wrong > 40  # The instance is hard enough to show a fault.
    assert chance_of_as_many(wrong, 400, 0.5) > 1e-3


def test_a_new_opponent_takes_the_slot_with_the_least_credit():
    credits = accounts.new_credits(100, 0.1, 1)
    for opponent in range(1, 17):
        credits.effects[accounts.slot_to_credit(credits, 0, opponent, 0.1 if opponent == 7 else 1.0), 0] = opponent
    slot = accounts.slot_to_credit(credits, 0, 17, 0.1)
    assert credits.effects[slot, 0] == 0
    assert accounts.slot_of(credits, 0, 7) == accounts.NO_SLOT
    assert credits.effects[accounts.slot_of(credits, 0, 8), 0] == 8


def test_the_credits_take_memory_in_proportion_to_the_arms():
    assert accounts.new_credits(10**5, 0.1, 20).effects.size == 20 * 10**5
    assert accounts.new_credits(10**5, 0.0, 20).effects.size == 0


def test_a_gain_on_a_wealth_that_has_vanished_stays_finite():
    gains = np.zeros(20)
    for _ in range(400):
        accounts.credit_bets(gains, -1.0, 1.0)
    assert math.isfinite(accounts.credited_wealth(np.zeros(20), gains))


@pytest.mark.parametrize("spec", [*FAMILIES, "round-race"])
def test_equal_prices_give_the_same_episodes_as_none(spec):
    arguments = {"means": "linear,high=0.9,low=0.1", "n_arms": 5, "distribution": "bernoulli", "epsilon": 0.1}
    for seed in range(3):
        plain, priced = (play(spec, "BestArm-v0", seed, prices=each, **arguments) for each in (None, [0.3] * 5))
        assert priced.stats.counts.tolist() == plain.stats.counts.tolist()
        assert priced.spent == pytest.approx(0.3 * plain.stats.total)


@pytest.mark.parametrize(
    ("spec", "prices", "pulls"),
    [
        ("betting-race", [25, 1], [1, 5]),
        ("betting-race", [1, 25], [5, 1]),
        ("betting-race", [1e-9, 1e9], [10, 1]),
        ("round-race", [25, 1], [1, 1]),
        ("round-race", [1, 25], [3, 1]),
    ],
)
def test_two_arms_are_pulled_in_inverse_proportion_to_the_roots_of_their_prices(spec, prices, pulls):
    game = new_game("BestArm-v0", means=[1, 0], distribution="bernoulli", prices=prices)
    agent = make_agent(spec)
    agent.reset(game.problem, np.random.default_rng(0))
    for _ in range(3):
        game.play(move := agent.act(game.stats))
    assert np.bincount(move.arm, move.times).tolist() == pulls


@pytest.mark.parametrize("noise", [{"distribution": "gaussian"}, {"distribution": "bernoulli"}, {"deviations": 0.3}])
def test_the_best_arm_costs_the_same_as_the_top_one(noise):
    arguments = {"means": [0.9, 0.4, 0.1], "fixed_budget": False, **noise}
    best, top = (play("auto", env_id, compiled=False, k=1, **arguments) for env_id in ("BestArm-v0", "TopK-v0"))
    assert top.stats.counts.tolist() == best.stats.counts.tolist()
    assert top.verdict.outcome == "correct"
