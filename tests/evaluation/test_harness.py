import copy
import gc
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import Results, evaluate, replay
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.planning.plan import SetupWarning
from support import Sweep, assert_rate, untimed


class Always:
    def __init__(self, move):
        self.move = move

    def reset(self, problem, rng):
        pass

    def act(self, stats):
        return self.move


class ByPlace:
    """Learns the order of arms that pay their means, and answers with those at these places."""

    def __init__(self, *places):
        self.places = list(places)

    def reset(self, problem, rng):
        pass

    def act(self, stats):
        if not stats.total:
            return Pull(np.arange(len(stats.counts)), np.arange(1, len(stats.counts) + 1))
        return Answer(np.argsort(-stats.means)[self.places])


def constant_arms(*means):
    return pd.DataFrame({"arm": [f"arm {place}" for place in range(len(means))], "reward": means})


@pytest.mark.slow
def test_results_do_not_depend_on_jobs_or_on_the_other_agents():
    agents = ["ah-race", "random", Sweep(20)]
    alone = untimed(evaluate("BestArm-v0", agents, episodes=300, seed=5, jobs=1).episodes)
    shared = untimed(evaluate("BestArm-v0", agents[::-1], episodes=300, seed=5, jobs=3).episodes)
    pd.testing.assert_frame_equal(
        *(each.sort_values(["agent", "episode"], ignore_index=True) for each in (alone, shared))
    )
    assert not alone.equals(untimed(evaluate("BestArm-v0", agents, episodes=300, seed=6, jobs=1).episodes))


def test_all_agents_meet_the_same_instances():
    gaps = (
        evaluate("MeanSign-v0", ["ah-test", "random"], episodes=20, jobs=1).episodes.groupby("agent")["gap"].apply(list)
    )
    assert gaps["ah-test"] == gaps["random"]
    assert len(set(gaps["random"])) == 20


def test_arms_are_shuffled_and_answers_name_them_as_given():
    episodes = evaluate("BestArm-v0", [Always(Answer(0))], episodes=900, means=[0.9, 0.5, 0.1]).episodes
    assert_rate(episodes["outcome"] == "correct", 1 / 3)
    assert episodes.groupby("answer")["regret"].mean().to_dict() == pytest.approx({0: 0, 1: 0.4, 2: 0.8})


def test_undecided_episodes_count_in_every_average():
    with pytest.warns(SetupWarning, match="give an epsilon"):
        row = evaluate("BestArm-v0", "ah-race", episodes=10, means=[1, 1], budget=5000).summary.iloc[0]
    assert (row["undecided_rate"], row["error_rate"], row["mean_samples"], row["risk"]) == (1, 0, 5000, 6)
    assert row["samples_are_lower_bound"]


@pytest.mark.parametrize(
    ("places", "regret", "precision", "missed", "explore_k"),
    [
        ((0, 1), 0, 1, 0, 1),
        ((0, 2), 0, 1, 0, 1),
        ((1, 2), 0.1, 0.5, 1, 1),
        ((0, 3), 0.025, 0.5, 1, 1),
        ((3, 4), 0.425, 0, 1, 0),
    ],
)
def test_top_k_metrics_allow_for_ties(places, regret, precision, missed, explore_k):
    results = evaluate(
        "TopK-v0", [ByPlace(*places)], episodes=3, data=constant_arms(0.9, 0.7, 0.7, 0.65, 0.1), k=2, epsilon=0.06
    )
    names = ["mean_regret", "precision", "misidentification_rate", "explore_k_rate", "mean_max_pulls"]
    assert results.summary.iloc[0][names].tolist() == pytest.approx([regret, precision, missed, explore_k, 5])
    assert all(name.startswith("arm ") for name in json.loads(results.episodes["answer"][0]))


def test_the_summary_is_made_of_the_episodes():
    results = evaluate("BestArm-v0", "top-two,threshold=falling", episodes=200, jobs=1, cost=0.01)
    row, samples, wrong = results.summary.iloc[0], results.episodes["samples"], results.episodes["outcome"] == "wrong"
    assert row["p90_samples"] == np.quantile(samples, 0.9, method="inverted_cdf")
    assert row["risk"] == pytest.approx(wrong.mean() + 0.01 * samples.mean())
    assert row["samples_per_h1"] == pytest.approx(samples.mean() / 38.1106, rel=1e-5)
    assert row["ratio_to_bound"] == pytest.approx(row["samples_per_h1"] / 3.0925, rel=1e-3)
    assert (row["mean_samples_low"], row["mean_samples_high"]) == pytest.approx(
        stats.ttest_1samp(samples, 0).confidence_interval()
    )
    assert (row["error_rate_low"], row["error_rate_high"]) == pytest.approx(
        stats.binomtest(int(wrong.sum()), 200).proportion_ci()
    )


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_results_can_be_copied_and_pickled(duplicate):
    results = evaluate("BestArm-v0", [Sweep(1), "random"], episodes=3, jobs=1)
    twin = duplicate(results)
    pd.testing.assert_frame_equal(twin.leaderboard, results.leaderboard)
    assert (twin.command, repr(twin)) == (results.command, repr(results))


def test_the_results_public_methods_are_their_tables_and_figures():
    names = {name for name in dir(Results) if not name.startswith("_")}
    assert names == {
        "command",
        "comparisons",
        "curves",
        "episodes",
        "failures",
        "figure",
        "leaderboard",
        "summary",
        "table",
    }


@pytest.mark.parametrize(("count", "share"), [(50, 0.5), (100, 0.9), (1000, 0.9)])
def test_a_quantiles_interval_is_the_tightest_that_covers_it(count, share):
    _, low, high = intervals.quantile(np.arange(1.0, count + 1), share)
    below = stats.binom(count, share)
    assert below.cdf(low - 1) <= 0.025 < below.cdf(low)
    assert below.sf(high - 1) <= 0.025 < below.sf(high - 2)


def test_too_few_episodes_give_no_false_interval():
    assert intervals.quantile(np.arange(5.0), 0.9).high == math.inf
    assert math.isnan(intervals.mean(np.ones(1)).high)


def test_replay_gives_the_moves_of_that_episode():
    samples = evaluate("BestArm-v0", "esah-race", episodes=4, seed=9, jobs=1).episodes["samples"][3]
    moves = replay("BestArm-v0", "esah-race", episode=3, seed=9)
    assert sum(np.broadcast_arrays(*move)[1].sum() for move in moves[:-1]) == samples


@pytest.mark.parametrize(
    ("env_id", "agent", "arguments", "answer"),
    [
        ("BestArm-v0", Sweep(), {"means": [0.1, 0.2, 0.9, 0.3]}, 2),
        ("BestArm-v0", Sweep(), {"data": pd.DataFrame({"arm": ["x", "y", "z"], "reward": [0, 1, 0]})}, "y"),
        ("Ranking-v0", "ah-sort", {"means": [0, 8, 4]}, [1, 2, 0]),
        ("MeanSign-v0", "ah-test", {"means": 0.1}, -1),
    ],
)
@pytest.mark.slow
def test_a_named_replay_answers_in_the_users_terms(env_id, agent, arguments, answer):
    for episode in range(4):
        assert replay(env_id, agent, episode=episode, named=True, **arguments)[-1] == Answer(answer)


def test_a_named_replay_pulls_the_arms_that_the_command_line_names(cli):
    class Greedy(Sweep):
        def act(self, stats):
            best = int(stats.means.argmax())
            return {0: Pull(range(3)), 3: Pull(best, 2), 5: Answer(best)}[stats.total]

    table = pd.DataFrame({"arm": ["x", "y", "z"], "reward": [0, 1, 0]})
    table.to_csv("table.csv", index=False)
    shuffled = set()
    for episode in range(6):
        everyone, best, _ = replay("BestArm-v0", Greedy, episode=episode, data=table, named=True)
        assert (sorted(everyone.arm), best) == (["x", "y", "z"], Pull("y", 2))
        shown = cli(f"run BestArm-v0 --data table.csv --agent uniform,pulls=1 --replay {episode}").out
        assert f"are your {np.array(everyone.arm)}" in shown
        shuffled.add(replay("BestArm-v0", Greedy, episode=episode, data=table)[1].arm)
    assert len(shuffled) > 1


@pytest.mark.parametrize(("env_id", "agent"), [("MeanSign-v0", "ah-test"), ("TopK-v0", "uniform")])
@pytest.mark.slow
def test_no_episodes_generator_outlives_the_run(env_id, agent):
    def alive_after_a_run():
        evaluate(env_id, [agent], episodes=20, jobs=1)
        gc.collect()
        return sum(type(each) is np.random.SeedSequence for each in gc.get_objects())

    assert alive_after_a_run() >= alive_after_a_run()


def test_rounds_count_the_moves_that_pull():
    agents = ["uniform,pulls=5", Sweep(2), "sequential-halving", "eb-tc"]
    results = evaluate("BestArm-v0", agents, n_arms=8, fixed_budget=True, episodes=1, jobs=1)
    assert results.episodes["rounds"].tolist() == results.summary["mean_rounds"].tolist() == [1, 8, 3, 1 + 160 - 8]
