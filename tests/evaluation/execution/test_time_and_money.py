"""What an episode cost: the agent's CPU time, and the prices of its pulls."""

import sqlite3
from contextlib import closing

import numba
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import evaluate, exact_score, load_results, merge_results
from bandit_envs.evaluation.harness import make_plan, run_plan
from support import Sweep, untimed


class Processor:
    """A CPU clock that moves only when it is told to."""

    def __init__(self):
        self.now = 0.0

    def work(self, seconds):
        self.now += seconds


@pytest.fixture
def processor(monkeypatch):
    processor = Processor()
    monkeypatch.setattr("time.process_time", lambda: processor.now)
    monkeypatch.setattr("bandit_envs.jit.clock.CLOCK._left_out", 0.0)
    return processor


def test_an_episodes_seconds_are_the_agents_work_without_its_compiling(processor):
    class Busy:
        def reset(self, problem, rng):
            processor.work(1)

        def act(self, stats):
            with numba.core.compiler_lock.global_compiler_lock, numba.core.compiler_lock.global_compiler_lock:
                processor.work(100)
            processor.work(2)
            return Answer(0) if stats.total else Pull(0)

    results = evaluate("BestArm-v0", [Busy, "random"], episodes=3, jobs=1)
    assert results.episodes["seconds"].tolist() == [5] * 3 + [0] * 3
    assert results.summary["mean_seconds"].tolist() == [5, 0]


def test_episodes_that_are_played_together_share_their_time(processor):
    class Batched(Sweep):
        def reset_many(self, problem, rngs):
            processor.work(8)

        def play_many(self, games):
            for game in games:
                game.play(Answer(0))

    assert evaluate("BestArm-v0", Batched(), episodes=4, jobs=1).episodes["seconds"].tolist() == [2] * 4


class Thrifty(Sweep):
    """It makes more pulls than `Sweep(2)`, but of the cheapest arm."""

    def reset(self, problem, rng):
        self.cheapest = int(problem.prices.argmin())

    def act(self, stats):
        return Answer(self.cheapest) if stats.total else Pull(self.cheapest, 9)


def priced(agents, out=None, prices=(1, 10, 0.5)):
    arguments = {"means": [0, 0, 9], "prices": list(prices), "cost": 0.01}
    return run_plan(make_plan("BestArm-v0", agents, 6, 0, arguments), out=out, jobs=1, report=False)


def test_what_is_spent_follows_the_shuffled_arms_and_makes_the_risk():
    summary = priced([Sweep(2), Thrifty]).summary
    assert summary[["mean_samples", "mean_spent"]].to_numpy().tolist() == [[6, 23], [9, 4.5]]
    assert summary["risk"].tolist() == pytest.approx([0.23, 0.045])
    assert "spent" not in evaluate("BestArm-v0", "random", episodes=1, jobs=1).episodes


def test_prices_are_stored_and_only_runs_with_the_same_ones_merge(tmp_path):
    first = priced([Sweep(2)], tmp_path / "first")
    priced([Thrifty], tmp_path / "second")
    merged = merge_results(tmp_path / "first", tmp_path / "second")
    assert untimed(merged.episodes).equals(untimed(priced([Sweep(2), Thrifty]).episodes))
    assert merged.episodes["seconds"][:6].equals(first.episodes["seconds"])
    priced([Thrifty], tmp_path / "dearer", prices=(1, 11, 0.5))
    with pytest.raises(ValueError, match="prices changed"):
        merge_results(tmp_path / "first", tmp_path / "dearer")


@pytest.mark.parametrize(
    "damage",
    ["UPDATE episodes SET spent = NULL", "UPDATE problems SET description = replace(description, '10.0', '\"ten\"')"],
)
def test_damage_to_the_money_is_refused(damage, tmp_path):
    priced([Thrifty], tmp_path)
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as store, store:
        store.execute(damage)
    with pytest.raises(ValueError, match="is damaged"):
        load_results(tmp_path)


def test_an_exact_risk_counts_the_price():
    scores = [exact_score("uniform,pulls=3", means=1.0, cost=0.01, prices=prices) for prices in (None, [4])]
    assert [score.risk for score in scores] == pytest.approx([0.03, 0.12])
