"""Who gets a place, and among whom."""

import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import evaluate
from support import Sweep


def suite(folder, track, agents):
    path = folder / "mine.toml"
    path.write_text(f'env = "BestArm-v0"\ntrack = "{track}"\nagents = {agents}\nbudget = 60\n[[problems]]')
    return path


@pytest.mark.parametrize(("track", "measure"), [("budget", "regret"), ("bayes", "risk")])
@pytest.mark.usefixtures("blank_figures")
def test_a_track_without_delta_holds_nobody_to_it(track, measure, tmp_path):
    results = evaluate(suite(tmp_path, track, ["uniform,pulls=1"]), [Sweep(6)], jobs=1, out=tmp_path)
    assert results.summary.set_index("agent").loc["Sweep", "error_rate_low"] > 0.05
    assert results.leaderboard.set_index("agent")["place"].to_dict() == {"Sweep": 1, "uniform,pulls=1": 2}
    page = (tmp_path / "report.html").read_text()
    assert (f"<h3>Ranked by {measure}</h3>" in page, 'flagged">' in page) == (True, False)


def test_the_sprt_has_no_place_where_it_is_told_the_gap(cli, tmp_path):
    agents = ["sprt,gap=0.1", "ah-test"]
    (tmp_path / "mine.toml").write_text(f'env = "MeanSign-v0"\ntrack = "bayes"\nagents = {agents}\n[[problems]]')
    board = evaluate("mine.toml", episodes=20, jobs=1).leaderboard.set_index("agent")
    assert board["score"]["sprt,gap=0.1"] < board["score"]["ah-test"] == 1
    assert board["place"].dropna().to_dict() == board["place_with_guarantee"].dropna().to_dict() == {"ah-test": 1}
    assert board["flags"]["sprt,gap=0.1"] == "told more than the problem says"
    out = cli("run MeanSign-v0 --agent sprt,gap=0.1 --agent ah-test --episodes 5 --jobs 1").out
    ranked, apart = out.split("Brackets")[0].split("For reference: told more")
    assert ("sprt" in ranked, "sprt" in apart, "ah-test" in apart) == (False, True, False)


@pytest.mark.parametrize(
    ("guarantee", "has_place"), [("proved, but told the gap: by Wald", False), ("proved: if told the true sigma", True)]
)
def test_a_users_agent_declares_that_it_is_told_more(guarantee, has_place):
    agent = Sweep()
    agent.guarantee = guarantee
    assert evaluate("BestArm-v0", [agent], episodes=2).leaderboard["place"].notna().all() == has_place


class Boastful(Sweep):
    guarantee = "proved: or so it says"


def test_only_a_proof_that_stands_has_a_place_or_a_win():
    agents = {"hasty": Sweep(40), "boastful": Boastful(1), "careful": Boastful(50)}
    results = evaluate("BestArm-v0", agents, means=[0.5, 0], sweep={"delta": [0.05]}, episodes=60, jobs=1)
    board = results.leaderboard.set_index("agent")
    assert board["place"].dropna().to_dict() == {"careful": 1}
    assert board["worst_error_rate"].to_dict() == results.table("error_rate").iloc[0].to_dict()
    assert results.summary["caveat"].tolist() == ["no guarantee", "wrong too often", ""]
    assert set(results.comparisons["winner"]) == {""}


def test_heuristics_are_placed_by_their_risk_only_where_no_agent_promises_delta():
    places = [
        evaluate("BestArm-v0", [Sweep(2), rival], means=[9, 0], episodes=2, jobs=1).leaderboard["place"].count()
        for rival in (Sweep(3), Boastful(3))
    ]
    assert places == [2, 1]


@pytest.mark.usefixtures("blank_figures")
def test_with_prices_agents_are_ranked_by_money(tmp_path):
    class Thrifty(Boastful):
        def reset(self, problem, rng):
            self.cheapest = 0 if problem.prices is None else int(problem.prices.argmin())

        def act(self, stats):
            is_best = stats.means[self.cheapest] > 5
            return Answer(self.cheapest if is_best else 1 - self.cheapest) if stats.total else Pull(self.cheapest, 5)

    sweep = {"prices": {"unequal": [1, 99], "none": None}}
    results = evaluate(
        "BestArm-v0", [Boastful(2), Thrifty], means=[9, 0], sweep=sweep, episodes=2, jobs=1, out=tmp_path
    )
    assert results.table().to_numpy().tolist() == [[200, 5], [4, 5]]
    assert results.leaderboard["agent"].tolist() == ["Thrifty", "Boastful"]
    assert results.comparisons["ratio"].tolist() == pytest.approx([(5 / 200 * 5 / 4) ** 0.5])
    assert "ranked by money spent" in (tmp_path / "report.html").read_text()
