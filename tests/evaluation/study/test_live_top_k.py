import numpy as np
import pytest

from bandit_envs.evaluation import advise, find_best

RATES = dict(zip("abcdefgh", [0.9, 0.8, 0.7, 0.69, 0.68, 0.4, 0.3, 0.2], strict=True))
TOP_THREE = {"bounds": (0, 1), "k": 3, "epsilon": 0.03}


def workers(seed=0):
    rngs = dict(zip(RATES, np.random.default_rng(seed).spawn(len(RATES)), strict=True))
    return {name: lambda name=name: rngs[name].random() < RATES[name] for name in RATES}


def test_with_an_epsilon_the_swap_bound_stops_a_study_and_its_log_says_the_same(tmp_path, unsynced):
    log = tmp_path / "log.csv"
    result = find_best(workers(), log=log, **TOP_THREE)
    assert (result.outcome, result.guarantee.split(":")[0]) == ("decided", "proved")
    assert sum(RATES[name] for name in result.answer) / 3 >= 0.8 - 0.03
    assert result.counts == find_best(workers(), agent="swap-race", **TOP_THREE).counts
    assert result.samples < find_best(workers(), agent="pair-race", **TOP_THREE).samples
    assert advise(log).answer == result.answer


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_a_log_of_pair_race_goes_on_with_it(tmp_path):
    log = tmp_path / "log.csv"
    arms = workers()
    question = TOP_THREE | {"epsilon": 0.15}
    assert find_best(arms, agent="pair-race", budget=200, log=log, **question).outcome == "undecided"
    assert find_best(arms, log=log, budget=10**6, **question).outcome == "decided"
    assert ("pair-race" in log.read_text(), "swap-race" in log.read_text()) == (True, False)
