"""Who gets a place, and among whom."""

import pytest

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
