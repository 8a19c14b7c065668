import pandas as pd
import pytest

from bandit_envs.evaluation import exact_score
from bandit_envs.evaluation.reproduce import PAPERS, learned_bets
from bandit_envs.evaluation.reproduce.claims import Claim, beats_all
from support import DATA, needs_data


@pytest.mark.slow
def test_a_figure_is_saved_for_print_and_for_the_page(cli, tmp_path):
    assert cli("reproduce walks --quick --jobs 1 --out papers").status == 0
    assert (tmp_path / "papers/walks-1.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "papers/walks-1.svg").read_text()


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.slow
def test_a_quick_run_draws_everything_but_rte_and_says_where_to_get_that(cli, tmp_path):
    status, out, _ = cli("reproduce --quick --jobs 1 --out papers")
    assert (status, "SpectralMethodsMeetEM" in out) == (0, True)
    for name in PAPERS.keys() - {"rte"}:
        assert len(pd.read_csv(f"papers/{name}.csv")) > 1
        assert {path.suffix for path in tmp_path.glob(f"papers/{name}-1.*")} == {".pdf", ".svg"}
    assert "DOES NOT HOLD: The AH bound is very tight" in out
    assert "HOLDS: The AH race beats" in out
    assert "HOLDS: Table 1 of Garivier and Kaufmann is reproduced" in out
    assert pd.read_csv("papers/fixed-budget.csv").groupby("agent")["budget"].sum().tolist() == [34_600] * 5
    assert "Distribution-based elimination is orders" in (tmp_path / "papers/report.html").read_text()


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.slow
def test_the_modern_races_are_drawn(cli):
    assert "HOLDS: The champion race" in cli("reproduce modern-races --quick --jobs 1").out


@needs_data
@pytest.mark.slow
def test_rte_is_drawn_given_its_data(cli, tmp_path):
    assert "On RTE" in cli(f"reproduce rte --quick --jobs 1 --data-dir '{DATA}' --out papers").out
    assert (tmp_path / "papers/rte-3.svg").exists()


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ([True, True], "holds"),
        ([True, None], "partly"),
        ([False, None], "does not hold"),
        ([None], "too close to call"),
    ],
)
def test_a_verdict_follows_from_its_checks(checks, verdict):
    assert Claim("", "", checks).verdict == verdict


def test_a_difference_within_the_noise_is_no_win():
    rows = pd.DataFrame({"k": [1, 1, 2, 2, 3, 3], "agent": list("ababab"), "cost": [1, 2.5, 1, 2.3, 3, 1]})
    assert beats_all(rows.assign(cost_high=rows["cost"] + 1), ["k"], "a", ["b"], "cost") == [True, None, False]


@pytest.mark.parametrize(
    ("low", "high", "undecided", "check"),
    [(0.8, 0.9, 0, True), (0.8, 0.9, 0.3, None), (0.9, 1.1, 0, None), (1.1, 1.2, 0.3, False)],
)
def test_pulls_that_the_budget_has_capped_can_lose_but_not_win(low, high, undecided, check):
    assert (
        learned_bets._is_quicker(pd.Series({"ratio_low": low, "ratio_high": high, "undecided_rate": undecided}))
        is check
    )


@pytest.mark.slow
def test_one_pass_scores_both_the_prior_and_the_near_tie():
    figures = learned_bets._exact_figures("betting-test,prior=gap", {"budget": 40})
    for prefix, means in (("", "gap"), ("tie_", 0.5001)):
        score = exact_score("betting-test,prior=gap", budget=40, means=means)
        found = (figures[f"{prefix}error_rate"], figures[f"{prefix}undecided_rate"])
        assert found == pytest.approx((score.error_rate, score.undecided_rate))
