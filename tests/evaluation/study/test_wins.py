import itertools

import numpy as np
import pytest

from bandit_envs.evaluation import Study, advise, find_best
from bandit_envs.stopping.wins import SETTLES, log_wealth

pytestmark = [pytest.mark.usefixtures("unsynced"), pytest.mark.filterwarnings("ignore:.*one and the same reward")]


def timers(spread=0.1, seed=0, **medians):
    rng = np.random.default_rng(seed)
    return {name: lambda name=name: medians[name] * rng.lognormal(0, spread) for name in medians}


@pytest.mark.parametrize(("minimize", "answer"), [(True, "quick"), (False, "slow")])
def test_ten_straight_wins_decide(minimize, answer):
    result = find_best(timers(0.01, quick=100, slow=150), by="wins", minimize=minimize)
    assert (result.answer, result.samples, result.shortfall, result.guarantee.kind) == (answer, 20, 0, "proved")
    assert "That is not about means" in result.verdict
    assert result.medians == pytest.approx({"quick": 100, "slow": 150}, rel=0.02)


def test_an_arm_that_is_usually_ahead_wins_whatever_its_mean():
    calls = itertools.count()
    result = find_best(
        {"stalls": lambda: 1e6 if next(calls) % 8 == 0 else 1, "even": lambda: 2}, by="wins", minimize=True
    )
    assert result.answer == "stalls"
    assert result.means["stalls"] > result.means["even"]


def test_epsilon_keeps_the_users_units_and_a_lead_of_exactly_that_is_a_tie():
    def result(epsilon):
        return find_best({"a": lambda: 100, "b": lambda: 102}, by="wins", epsilon=epsilon, budget=200)

    assert [result(epsilon).answer for epsilon in (1, 2)] == ["b", "b"]
    assert result(9).shortfall in (0, 2)
    assert result(9).samples == 20


def test_a_tie_has_a_shortfall_at_which_it_is_decided(tmp_path):
    arms, log = timers(a=100, b=100), tmp_path / "log.csv"
    tie = find_best(arms, by="wins", budget=600, log=log)
    assert (tie.outcome, 0 < tie.shortfall < 10) == ("undecided", True)
    assert [advise(log, epsilon=tie.shortfall + more).decided for more in (-1e-6, 1e-6)] == [False, True]
    decided = find_best(arms, epsilon=1.01 * tie.shortfall, log=log)
    assert (decided.outcome, decided.samples, decided.guarantee) == ("decided", 600, tie.guarantee)
    advice = advise(log)
    assert (advice.answer, advice.guarantee) == (decided.answer, decided.guarantee)
    assert "not about means" in advice.verdict


def test_dice_that_beat_one_another_end_in_a_cycle(tmp_path):
    rng = np.random.default_rng(0)
    faces = {"a": (2, 4, 9), "b": (1, 6, 8), "c": (3, 5, 7)}
    dice = {name: lambda name=name: faces[name][int(3 * rng.random())] for name in faces}
    result = find_best(dice, by="wins", log=tmp_path / "log.csv")
    assert (result.outcome, result.answer) == ("cycle", None)
    assert result.verdict.startswith("No verdict: every arm is behind")
    with pytest.warns(UserWarning, match="every arm is behind"):
        assert advise(tmp_path / "log.csv").verdict == result.verdict


def test_a_lost_call_is_a_loss_for_both_arms():
    def calls(n_lost):
        study = Study(["a", "b"], by="wins")
        for number, request in enumerate(iter(study.ask, None)):
            study.give_up(request) if number < n_lost else study.tell(request, request.arm == "a")
        return study.result.samples + study.result.lost

    wins = next(n for n in itertools.count() if log_wealth(SETTLES, 0, n, 0, 1, 0) >= np.log(2 / 0.045))
    assert [calls(n_lost) for n_lost in (0, 1, 2)] == [20, 2 * (wins + 1), 2 * (wins + 1)]


def test_the_list_of_arms_is_fixed(tmp_path):
    study = Study(["a", "b"], by="wins", log=tmp_path / "log.csv")
    study.tell(study.ask(), 1)
    with pytest.raises(ValueError, match="fixed list of arms"):
        study.add_arm("c")
    with pytest.raises(ValueError, match="fixed list of arms"):
        Study(["a", "b", "c"], log=tmp_path / "log.csv")
