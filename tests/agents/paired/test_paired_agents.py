"""The agents for shared items, and what becomes of the others there."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from bandit_envs import Pull
from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.agents.paired import lockstep_race
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.evaluation import evaluate
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import with_named_items
from support import DATA, Sweep, assert_mean, needs_data, new_game, play

OURS = ["paired-race", "lockstep-race", "relay-race"]
DRAWN = {"paired": True, "n_items": 300, "means": [0.8, 0.7, 0.6, 0.4, 0.2]}


def replaying(table):
    return {"data": pd.DataFrame(np.transpose(table)).add_prefix("arm "), "arms_in_columns": True, "paired": True}


def table_of(game):
    """All cells, in the episode's order."""
    problem = game.problem
    arms = range(problem.n_arms)
    return np.array([[game.arms.sample(arm, item, 1, game.rng)[0] for item in range(problem.n_items)] for arm in arms])


@pytest.mark.parametrize("agent", [*OURS, "t-race", with_stopping(lambda stats: 0)])
@pytest.mark.parametrize(
    "table",
    [
        [[1, 0, 1, 1, 0, 0]] * 3,
        [[1, 0] * 20, [0, 1] * 20],
        [[0.1, 0.2, 0.3, 0.7] * 9, [0.7, 0.3, 0.2, 0.1] * 9, [0.325] * 36],  # sums that differ by their rounding
        [[1e9 + 0.1, 1e9 + 0.7] * 9, [1e9 + 0.4] * 18],
        [[1], [1], [0]],
    ],
)
@pytest.mark.slow
def test_ties_end_with_an_answer(agent, table):
    for seed in range(5):
        game = play(agent, "BestArm-v0", seed, **replaying(table), delta=1e-6)
        assert game.verdict.outcome == "correct"


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 30), st.sampled_from([0.0, 0.05]), st.data())
@pytest.mark.slow
def test_no_episode_pays_more_than_the_table_and_a_sure_one_is_right(seed, n_arms, n_items, epsilon, data):
    k = data.draw(st.integers(1, n_arms))
    arguments = {"paired": True, "n_items": n_items, "n_arms": n_arms, "means": "uniform", "epsilon": epsilon}
    games = [play(agent, "BestArm-v0", seed, **arguments, delta=1e-12) for agent in OURS]
    games += [play(agent, "TopK-v0", seed, **arguments, k=k, delta=1e-12) for agent in ("paired-race", "relay-race")]
    for game in games:
        assert game.verdict.outcome == "correct"
        assert game.tally.counts.max() <= n_items


@pytest.mark.parametrize("agent", [*OURS[:2], with_stopping(lambda stats: 0)])
@pytest.mark.parametrize("limit", [{"budget": 23}, {"target": "population", "means": [0.5] * 5}])
def test_it_is_undecided_when_the_budget_or_the_items_run_out(agent, limit):
    game = play(agent, "BestArm-v0", **DRAWN | limit, delta=1e-6)
    assert game.verdict.outcome == "undecided"
    assert game.stats.total <= limit.get("budget", 1500)


@pytest.mark.parametrize("agent", OURS)
def test_the_scale_of_the_scores_changes_nothing(agent):
    table = np.random.default_rng(0).integers(5, size=(4, 200)) * np.array([[1], [0.75], [0.5], [0.25]])
    plain = play(agent, "BestArm-v0", **replaying(table), bounds=(0, 4), epsilon=0.25)
    scaled = play(agent, "BestArm-v0", **replaying(8 * table - 64), bounds=(-64, -32), epsilon=2)
    costs = play(agent, "BestArm-v0", **replaying(-table), bounds=(-4, 0), epsilon=0.25, minimize=True)
    assert plain.stats.total < table.size / 2
    np.testing.assert_equal(scaled.tally.counts, plain.tally.counts)
    np.testing.assert_equal(costs.tally.counts, plain.tally.counts)


@pytest.mark.parametrize("epsilon", [0.0, 0.03])
@pytest.mark.slow
def test_buying_ahead_changes_no_decision_of_the_lockstep_race(epsilon, monkeypatch):
    def race(seed, items_per_extra):
        monkeypatch.setattr(lockstep_race, "_ITEMS_PER_EXTRA", items_per_extra)
        agent = make_agent("lockstep-race")
        game = play(agent, "BestArm-v0", seed, **DRAWN | {"means": "uniform,low=0.6,high=0.7"}, epsilon=epsilon)
        return game.stats.total, game.verdict.picks[0], agent._race.arms.tolist()

    for seed in range(30):
        single, *course = race(seed, 10**9)
        ahead, *same_course = race(seed, 3)
        assert course == same_course
        assert single <= ahead


def test_the_t_race_drops_what_a_paired_t_test_rejects():
    for seed in range(10):
        game = play("t-race", "BestArm-v0", seed, **replaying(np.random.default_rng(seed).random((4, 25)) ** 2))
        table = table_of(game)
        racing = list(range(4))
        counts = np.zeros(4)
        for done in range(5, 26):
            counts[racing] = done
            leader = max(racing, key=lambda arm: table[arm, :done].sum())
            tests = {arm: scipy_stats.ttest_rel(table[leader, :done], table[arm, :done]) for arm in racing}
            racing = [arm for arm in racing if arm == leader or tests[arm].pvalue >= 0.05]
            if len(racing) == 1:
                break
        np.testing.assert_equal(game.tally.counts, counts)


@pytest.mark.slow
def test_ucb_e_pulls_the_highest_bound_among_the_unfinished():
    game = play(
        "ucb-e,a=2,share=0.6", "BestArm-v0", **replaying(np.random.default_rng(0).random((5, 20))), bounds=(0, 1)
    )
    table = table_of(game)
    counts = np.ones(5, int)
    while counts.sum() < 60:
        bounds = [table[arm, :count].mean() + np.sqrt(2 / count) for arm, count in enumerate(counts)]
        counts[np.where(counts < 20, bounds, -np.inf).argmax()] += 1
    np.testing.assert_equal(game.tally.counts, counts)
    assert game.verdict.picks[0] == game.tally.means.argmax()


@pytest.mark.parametrize("agent", ["ucb-e", "sequential-halving"])
def test_a_baseline_keeps_to_its_share_of_the_table(agent):
    game = play(f"{agent},share=0.1", "BestArm-v0", **DRAWN)
    assert 140 <= game.stats.total <= 150
    assert game.verdict.outcome != "undecided"


@pytest.mark.parametrize(
    ("env_id", "arguments", "choice"),
    [
        ("BestArm-v0", {}, "relay-race"),
        ("BestArm-v0", {"n_items": 2000, "epsilon": 0.05}, "paired-race"),
        ("BestArm-v0", {"n_items": 200_000}, "lockstep-race"),
        ("BestArm-v0", {"target": "population"}, "lockstep-race"),
        ("BestArm-v0", {"target": "population", "epsilon": 0.05}, "paired-race"),
        ("TopK-v0", {"target": "population", "k": 2}, "paired-race"),
    ],
)
def test_auto_picks_one_of_ours_and_says_what_it_is_about(env_id, arguments, choice):
    guarantee = evaluate(env_id, "auto", episodes=1, jobs=1, **DRAWN | arguments).summary["guarantee"][0]
    assert guarantee.startswith("proved")
    assert guarantee.endswith(f"(it picked {choice})")
    assert ("population" in guarantee) == ("target" in arguments)


@pytest.mark.parametrize(
    "name", [name for name in sorted(AGENTS.keys() - {"sb3", "learned"}) if "best_arm" in built_in(name).questions]
)
def test_no_proof_for_independent_arms_is_claimed_on_shared_items(name):
    agent = make_agent(name)
    game = new_game("BestArm-v0", **DRAWN)
    if SharedItems in agent.designs:
        agent.reset(with_named_items(game.problem), game.rng)
        assert agent.guarantee.kind == "heuristic" or "shared items" in agent.guarantee.assumptions
    else:
        with pytest.raises(ValueError, match="needs independent arms"):
            agent.reset(game.problem, game.rng)


def test_a_users_agent_plays_as_a_heuristic_but_its_proof_is_refused():
    agent = Sweep(10)
    assert evaluate("BestArm-v0", agent, episodes=2, jobs=1, **DRAWN).summary["mean_samples"][0] == 50
    agent.guarantee = "proved: by Hoeffding's inequality"
    for refused in (agent, "uniform,budget=derived"):
        with pytest.raises(ValueError, match="needs independent arms"):
            evaluate("BestArm-v0", refused, episodes=2, jobs=1, **DRAWN, epsilon=0.5)


@pytest.mark.parametrize("agent", [*OURS, "t-race"])
def test_without_shared_items_ours_are_refused(agent):
    with pytest.raises(ValueError, match="needs arms that share items; give paired=True"):
        evaluate("BestArm-v0", agent, episodes=1, jobs=1)


def test_with_stopping_takes_the_certificate_and_finishes_a_samplers_work():
    agent = with_stopping(lambda stats: Pull([0, 1], 50))
    game = play(agent, "TopK-v0", **DRAWN, k=2)
    assert game.verdict.outcome == "correct"
    assert game.tally.counts[4] < 100
    assert "over these items" in agent.guarantee


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize(("agent", "cells", "error"), [("paired-race", 1905, 19), ("lockstep-race", 1715, 13)])
def test_on_live_code_bench_they_pay_what_an_independent_implementation_does(agent, cells, error):
    columns = {"arm_column": "model", "item_column": "example_id", "reward_column": "pass1"}
    results = evaluate(
        "BestArm-v0", agent, episodes=100, jobs=1, data=DATA / "llm" / "lcb_codegen.jsonl", paired=True, **columns
    )
    assert_mean(results.episodes["samples"], cells, error)
