"""Sweeps from Python, arms in their own order, and a suite without its own agents."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer
from bandit_envs.evaluation import evaluate, load_results, merge_results, replay
from bandit_envs.evaluation.harness import AgentWarning, make_plan, run_plan
from support import STORED, untimed


class First:
    def reset(self, problem, rng):
        pass

    def act(self, stats):
        return Answer(0)


def stored(folder, target, agents, episodes=None, seed=0, arguments=None, **options):
    plan = make_plan(target, agents, episodes, seed, arguments or {}, **options)
    run_plan(plan, out=folder, jobs=1, report=False)
    return folder


@pytest.mark.parametrize("means", [[3, 2, 1], "power", lambda rng, n_arms: np.sort(rng.random(n_arms))[::-1], "soare"])
def test_without_the_shuffle_the_arms_keep_their_order(means):
    kept, shuffled = (evaluate("BestArm-v0", First, means=means, shuffle=each, episodes=20) for each in (False, True))
    assert kept.summary["mean_regret"][0] == 0 < shuffled.summary["mean_regret"][0]


def test_the_order_is_stored_repeated_and_replayed(cli, tmp_path):
    stored(tmp_path, "BestArm-v0", "uniform,pulls=1", 2, shuffle=False)
    assert load_results(tmp_path).command.endswith("--no-shuffle")
    assert "shuffle changed" in cli("run BestArm-v0 --agent uniform,pulls=1 --out .").err
    assert "kept their order" in cli("run BestArm-v0 --agent uniform,pulls=1 --episodes 1 --no-shuffle").out
    assert {replay("BestArm-v0", First, episode=each, named=True, shuffle=False)[0] for each in range(5)} == {(0,)}


@pytest.mark.slow
def test_a_sweep_plays_each_combination_as_it_would_alone_and_has_its_columns():
    instances = {"easy": [1, 0], "hard": np.array([0.1, 0, 0])}
    options = {"episodes": 3, "jobs": 1, "checkpoints": [4]}
    sweep = {"means": instances, "sigma": np.array([1, 2])}
    results = evaluate("BestArm-v0", "uniform,pulls=9", sweep=sweep, **options)
    expected = [[name, sigma] for name in instances for sigma in (1, 2)]
    assert results.summary[["means", "sigma"]].to_numpy().tolist() == expected
    assert results.curves[["means", "sigma"]].to_numpy().tolist() == expected
    alone = untimed(evaluate("BestArm-v0", "uniform,pulls=9", means=instances["hard"], sigma=2, **options).episodes)
    swept = results.episodes.query("means == 'hard' and sigma == 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(swept[alone.columns].drop(columns="problem"), alone.drop(columns="problem"))
    pd.testing.assert_frame_equal(untimed(eval(results.command).episodes), untimed(results.episodes))


@pytest.mark.usefixtures("blank_figures")
def test_a_stored_sweep_takes_more_values(cli, tmp_path):
    for deltas in ([0.1], [0.1, 0.01]):
        stored(tmp_path, "BestArm-v0", "uniform,pulls=1", 2, sweep={"means": [[1, 0]], "delta": deltas})
    summary = load_results(tmp_path).summary
    assert summary[["means", "delta"]].to_numpy().tolist() == [["[1.0, 0.0]", 0.1], ["[1.0, 0.0]", 0.01]]
    assert cli("report .").out.splitlines()[1] == "Shown apart, with no place"


@pytest.mark.parametrize(
    ("target", "sweep", "message"),
    [
        ("BestArm-v0", {"delat": [0.1]}, "did you mean 'delta'"),
        ("BestArm-v0", {"delta": 0.1}, "a list of values"),
        ("BestArm-v0", {"means": "power"}, "a list of values"),
        ("BestArm-v0", {"delta": []}, "a list of values"),
        ("BestArm-v0", {"delta": [0.1, 2]}, "delta=2: delta must lie"),
        ("BestArm-v0", {"delta": [0.1, 0.1]}, "two problems are called 'delta=0.1'"),
        ("BestArm-v0", {"budget": [100, 5]}, "budget=5: uniform: a budget of 5 is too small"),
        ("BestArm-v0", {"n_arms": range(2, 10**12)}, "at most 1,000"),
        ("BestArm-v0", {"epsilon": [0.1]}, "epsilon is both given and swept"),
        ("best-arm-v1", {"delta": [0.1]}, "leave out epsilon, sweep"),
    ],
)
def test_a_mistake_in_a_sweep_is_named(target, sweep, message):
    with pytest.raises(ValueError, match=message):
        evaluate(target, "uniform", sweep=sweep, epsilon=0.2)


@pytest.fixture
def suite(tmp_path):
    text = 'env = "BestArm-v0"\nagents = ["uniform,pulls=2", "uniform,pulls=9"]\nepisodes = 4\n[[problems]]\n'
    (tmp_path / "suite.toml").write_text(text + "sweep = { n_arms = [2, 3] }")
    return tmp_path / "suite.toml"


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.slow
def test_ones_own_agent_alone_and_then_merged_gives_the_run_of_all(suite, tmp_path, cli):
    theirs = stored(tmp_path / "theirs", suite, [], checkpoints=[3])
    mine = stored(tmp_path / "mine", suite, ["random"], checkpoints=[3], references=False)
    alone = load_results(mine)
    assert (set(alone.summary["agent"]), "--no-references" in alone.command) == ({"random"}, True)
    before = (theirs / "results.sqlite").read_bytes()
    together = evaluate(suite, ["random"], checkpoints=[3], jobs=1)
    merged = merge_results(theirs, mine)
    for name in ("episodes", "curves", "leaderboard", "comparisons"):
        pd.testing.assert_frame_equal(untimed(getattr(merged, name)), untimed(getattr(together, name)))
    assert merged.command == together.command
    assert "uniform,pulls=9" in cli("merge mine theirs --out mine").out
    assert len(load_results(stored(mine, suite, ["random"], 5, checkpoints=[3])).episodes) == 2 * 3 * 5
    assert (theirs / "results.sqlite").read_bytes() == before


def test_an_agent_in_both_runs_keeps_all_its_episodes_once(tmp_path):
    folders = [stored(tmp_path / str(count), "BestArm-v0", "random", count) for count in (2, 5, 3)]
    pd.testing.assert_frame_equal(untimed(merge_results(*folders).episodes), untimed(load_results(folders[1]).episodes))


class Fragile(First):
    """Its fifth episode fails where memory is short, which is no part of its fingerprint."""

    def act(self, stats):
        self.played = getattr(self, "played", 0) + 1
        if self.played == 5 and "MEMORY_IS_SHORT" in os.environ:
            raise MemoryError
        return Answer(0)


@pytest.fixture
def failed(tmp_path, monkeypatch):
    with monkeypatch.context() as short:
        short.setenv("MEMORY_IS_SHORT", "1")
        return stored(tmp_path / "failed", "BestArm-v0", {"mine": Fragile, "random": "random"}, 6)


@pytest.mark.parametrize("rerun", [Fragile, First])
def test_an_agent_that_failed_counts_with_its_complete_or_mended_rerun(rerun, failed, tmp_path):
    good = stored(tmp_path / "good", "BestArm-v0", {"mine": rerun}, 6)
    for folders in ([failed, good], [good, failed]):
        merged = merge_results(*folders)
        assert (merged.failures, merged.episodes["agent"].value_counts().to_dict()) == ([], {"mine": 6, "random": 6})


def test_a_failure_that_no_rerun_has_reached_stands_and_is_told(failed, tmp_path):
    with pytest.warns(AgentWarning, match="mine failed on BestArm-v0, episode 4"):
        merged = merge_results(stored(tmp_path / "short", "BestArm-v0", {"mine": Fragile}, 4), failed)
    assert repr(merged).endswith("Failed: mine. See .failures.")


def test_a_run_of_the_first_release_merges_with_its_like_alone(tmp_path):
    shutil.copy(STORED / "results-v1.sqlite", tmp_path / "results.sqlite")
    pd.testing.assert_frame_equal(merge_results(tmp_path, tmp_path).episodes, load_results(tmp_path).episodes)
    with pytest.raises(ValueError, match="from a release"):
        merge_results(stored(tmp_path / "new", "TopK-v0", "random", 1), tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed changed from 0 to 1"),
        ({"arguments": {"delta": 0.1}}, "delta changed"),
        ({"shuffle": False}, "shuffle changed"),
        ({"checkpoints": [1]}, "checkpoints changed"),
        ({"target": "MeanSign-v0"}, "of other problems"),
        ({"agents": {"random": "uniform,pulls=1"}}, "another agent called random"),
    ],
)
def test_runs_that_were_made_differently_are_not_merged_and_nothing_is_lost(change, message, tmp_path):
    usual = {"target": "BestArm-v0", "agents": "random", "episodes": 2}
    one, other = stored(tmp_path / "one", **usual), stored(tmp_path / "other", **usual | change)
    before = (one / "results.sqlite").read_bytes()
    with pytest.raises(ValueError, match=f"other cannot be merged: .*{message}"):
        merge_results(other, out=one)
    assert (one / "results.sqlite").read_bytes() == before


@pytest.mark.usefixtures("blank_figures")
def test_an_agent_that_sits_a_problem_out_joins_the_references_as_in_a_run_of_all(tmp_path, cli):
    suite = tmp_path / "two.toml"
    problems = '[[problems]]\nenv = "BestArm-v0"\n[[problems]]\nenv = "MeanSign-v0"'
    suite.write_text(f'agents = ["random"]\nepisodes = 3\n{problems}')
    together = evaluate(suite, ["ah-test"], jobs=1)
    theirs = stored(tmp_path / "theirs", suite, [])
    assert cli("run two.toml --agent ah-test --no-references --jobs 1 --out mine").status == 0
    merged = merge_results(theirs, tmp_path / "mine")
    stored(theirs, suite, ["ah-test"], references=False)
    for results in (merged, load_results(theirs)):
        pd.testing.assert_frame_equal(results.leaderboard, together.leaderboard)


@pytest.mark.parametrize("options", [{}, {"sweep": {"budget": [None, 100]}}])
def test_the_repeated_call_keeps_labels_and_defaults(options):
    results = evaluate("BestArm-v0", {"a": "random", "b": "random"}, episodes=2, jobs=1, **options)
    pd.testing.assert_frame_equal(untimed(eval(results.command).episodes), untimed(results.episodes))
