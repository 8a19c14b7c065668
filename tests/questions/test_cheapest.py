"""The cheapest arm that is good enough, in the envs and the harness."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from bandit_envs import Answer, Pull
from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.evaluation import evaluate, lower_bound
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.questions.registry import QUESTIONS
from support import new_game, play

ENV = "Cheapest-v0"
LADDER = {"means": [0.9, 0.8, 0.75, 0.6], "prices": [20, 10, 5, 1], "epsilon": 0.1, "slack": 0.05}
ON_A_TABLE = {"paired": True, "n_items": 100}
KL = special.rel_entr([0.05, 0.95], [0.95, 0.05]).sum()


def right_arms(means, prices, epsilon, slack):
    """The definition, in whole numbers."""
    best = max(means)
    fair = min(price for mean, price in zip(means, prices, strict=True) if mean >= best - epsilon)
    return [arm for arm in range(len(means)) if means[arm] >= best - epsilon - slack and prices[arm] <= fair]


@pytest.mark.parametrize(("arm", "regret"), [(0, 0.5), (1, 0), (2, 0), (3, 1)])
def test_an_arm_on_either_line_is_right_and_the_regret_is_the_wasted_share(arm, regret):
    env = gym.make(ENV, **LADDER)
    env.reset(seed=0)
    info = env.step(4 + arm)[4]
    envs = gym.make_vec(ENV, 2, vectorization_mode="vector_entry_point", **LADDER)
    envs.reset(seed=0)
    infos = envs.step(np.full(2, 4 + arm))[4]
    expected = ("wrong" if regret else "correct", regret)
    assert (info["outcome"], info["regret"]) == (infos["outcome"][1], infos["regret"][1]) == expected


def test_a_small_overpayment_is_wrong_whatever_epsilon():
    game = new_game(ENV, **LADDER | {"prices": [10.1, 10, 50, 1]})
    game.play(Answer(0))
    assert game.verdict.outcome == "wrong"


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        (ENV, LADDER | {"prices": None}, "needs prices"),
        (ENV, LADDER | {"slack": 0}, "needs a slack above 0.*slack=0.05"),
        (ENV, LADDER | {"slack": None}, "needs a slack above 0"),
        (ENV, LADDER | ON_A_TABLE | {"slack": 0, "target": "population"}, "Only the target 'table' needs none"),
        (ENV, LADDER | {"slack": -0.1}, "slack"),
        (ENV, LADDER | {"prices": [1, 2, 0, 3]}, "the price of arm 2"),
        ("BestArm-v0", {"slack": 0.1}, "takes no slack; Cheapest-v0 does"),
    ],
)
def test_bad_input_names_its_cause(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)


@given(
    st.lists(st.tuples(st.integers(0, 10), st.integers(1, 3)), min_size=1, max_size=5),
    st.integers(0, 3),
    st.integers(0, 2),
    st.sampled_from([True, False]),
)
def test_a_table_always_ends_in_a_right_answer_even_without_a_slack(arms, epsilon, slack, chooses_items):
    """At this delta, only counting can prove anything on ten items."""
    totals, prices = map(list, zip(*arms, strict=True))
    lines = {"epsilon": epsilon / 10, "slack": slack / 10, "delta": 1e-12}
    game = new_game(ENV, means=np.array(totals) / 10, prices=prices, paired=True, n_items=10, **lines)
    agent = make_agent("cheapest-race")
    agent.reset(replace(game.problem, can_name_items=chooses_items), np.random.default_rng(0))
    while not game.is_over:
        game.play(agent.act(game.stats))
    assert game.picks[0] in right_arms(totals, prices, epsilon, slack)
    assert game.verdict.outcome == "correct"


JUST_GOOD = {"means": [0.7, 0.5, 0.29], "prices": [3, 2, 1]}
JUST_SHORT = {"means": [0.8, 0.39, 0.39, 0.39], "prices": [9, 1, 1, 1]}


@pytest.mark.parametrize("arms", [JUST_GOOD, JUST_SHORT], ids=["good", "short"])
@pytest.mark.parametrize(
    ("sampling", "episodes"),
    [
        ({"distribution": "bernoulli"}, 300),
        ({"distribution": "gaussian"}, 300),
        (ON_A_TABLE, 100),
        ({"paired": True, "n_items": 3000, "target": "population"}, 40),
    ],
    ids=["bernoulli", "gaussian", "table", "population"],
)
def test_with_arms_on_either_line_the_race_keeps_delta(arms, sampling, episodes):
    results = evaluate(
        ENV, "cheapest-race", episodes=episodes, jobs=1, epsilon=0.2, slack=0.2, delta=0.3, **arms, **sampling
    )
    outcomes = results.episodes["outcome"]
    assert (outcomes != "undecided").all()
    assert (outcomes == "wrong").mean() <= 0.3


def test_those_lines_catch_an_agent_that_stops_early():
    arms = JUST_GOOD | {"epsilon": 0.2, "slack": 0.2}
    assert evaluate(ENV, "uniform,pulls=5", episodes=500, jobs=1, **arms).summary["error_rate"].item() > 0.3


def test_the_race_stops_where_the_written_test_does():
    """Without noise, a cheap arm that trails by 1 is rejected as soon as a lead of 1 - epsilon is proved."""
    arguments = {"distribution": "gaussian", "noise_free": True, "prices": [1, 0.999999]}
    race = play("cheapest-race", ENV, means=[1, 0], epsilon=0.5, slack=0.1, **arguments)
    same_lead = with_stopping(lambda stats: Pull(int(stats.counts.argmin())))
    best = play(same_lead, "BestArm-v0", means=[0.5, 0], delta=0.025, **arguments)
    assert abs(race.stats.total - best.stats.total) <= 1


@pytest.mark.parametrize("noise", [{}, {"distribution": "gaussian", "deviations": 0.2}])
def test_both_loops_give_the_same_episode(noise):
    fast, plain = (
        play("cheapest-race", ENV, compiled=each, **LADDER | noise | {"slack": 0.1}) for each in (True, False)
    )
    np.testing.assert_equal((fast.tally, fast.verdict), (plain.tally, plain.verdict))


def test_the_race_spends_less_than_even_sampling_and_more_than_the_bound():
    arms = {"means": [0.9, 0.8, 0.3], "prices": [30, 3, 1], "epsilon": 0.2, "slack": 0.1}
    even = with_stopping(lambda stats: Pull([0, 1, 2], 1 + stats.total // 60))
    race, evenly = evaluate(ENV, ["cheapest-race", even], episodes=40, jobs=1, **arms).summary.itertuples()
    assert lower_bound(ENV, **arms) < race.mean_spent_low
    assert race.mean_spent_high < evenly.mean_spent_low


@pytest.mark.parametrize(("means", "gap"), [([1, 0], 0.7), ([1, 0.9], 0.3)], ids=["reject", "accept"])
def test_the_bound_of_two_gaussian_arms_has_a_closed_form(means, gap):
    bound = lower_bound(ENV, means=means, prices=[9, 1], epsilon=0.3, slack=0.1, distribution="gaussian", sigma=1)
    assert bound == pytest.approx(2 * (3 + 1) ** 2 / gap**2 * KL, rel=1e-3)


def test_the_bound_lowers_all_arms_that_keep_a_cheaper_one_from_being_good():
    """The answer has to be shown acceptable beside its twin, and both count against the cheap arm."""
    prices = np.array([4.0, 9.0, 1.0])

    def evidences(logs):
        best, other, cheap = np.exp(logs)
        return [0.8**2 / 2 / (1 / (best + other) + 1 / cheap) - KL, 0.3**2 / 2 / (1 / best + 1 / other) - KL]

    constraints = {"type": "ineq", "fun": evidences}
    least = optimize.minimize(lambda logs: prices @ np.exp(logs) / 1000, [5, 5, 2], constraints=constraints).fun * 1000
    arms = {"means": [1, 1, 0], "prices": prices, "distribution": "gaussian", "sigma": 1}
    assert lower_bound(ENV, epsilon=0.2, slack=0.1, **arms) == pytest.approx(least, rel=2e-3)


def test_drawn_means_meet_their_own_prices_after_a_shuffle():
    arms = {"prices": [20, 10, 5, 1], "epsilon": 0.1, "slack": 0.02, "episodes": 8, "jobs": 1, "checkpoints": [10**6]}
    drawn, fixed = (
        evaluate(ENV, "uniform,pulls=100000", means=means, budget=10**6, **arms).episodes
        for means in (lambda rng, n_arms: [0.9, 0.85, 0.7, 0.6], [0.9, 0.85, 0.7, 0.6])
    )
    assert drawn["gap"].tolist() == pytest.approx(fixed["gap"].tolist())
    assert (drawn["lower_bound"] <= fixed["lower_bound"]).all()
    assert set(drawn["answer"]) == set(fixed["answer"]) == {1}


def test_a_checkpoint_scores_the_leaders_by_their_own_prices():
    arms = {"means": [0.9, 0.85, 0.7, 0.6], "prices": [20, 10, 5, 1], "epsilon": 0.1, "slack": 0.02}
    results = evaluate(ENV, "uniform", episodes=8, jobs=1, checkpoints=[10**5], **arms)
    assert not results.curves["mean_regret"].any()


@pytest.mark.parametrize("held", [{}, {"paired": True}])
def test_the_hard_instances_lie_on_both_lines(held):
    on_lines = set()
    for instance in hard_instances(QUESTIONS["cheapest"], held):
        game = new_game(ENV, **instance)
        problem = game.problem
        beyond = game.arms.means.max() - game.arms.means[problem.prices.argmin()] - problem.epsilon
        on_lines |= {"good"} if abs(beyond) < 1e-9 < problem.epsilon else set()
        on_lines |= {"short"} if 0 < beyond - problem.slack < 0.006 else set()
    assert on_lines == {"good", "short"}


def test_a_rendering_shows_the_prices():
    env = gym.make(ENV, render_mode="ansi", **LADDER)
    env.reset(seed=0)
    assert [line.split()[2] for line in env.render().splitlines()[1:]] == ["price", "20", "10", "5", "1"]
