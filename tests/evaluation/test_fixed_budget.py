import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import check_agent, evaluate, load_results
from bandit_envs.questions.registry import QUESTIONS
from support import ENV_IDS, new_game

TWO_ARMS = {"means": [1.0, 0.0], "distribution": "bernoulli", "episodes": 5, "jobs": 1}


class Endless:
    def reset(self, problem, rng):
        pass

    def act(self, stats):
        return Pull([0, 1])


class Contrary(Endless):
    def recommend(self, stats):
        return int(stats.means.argmin())


class Wrong(Endless):
    guarantee = "proved: it says so"

    def act(self, stats):
        return Answer(int(stats.means.argmin())) if stats.total else Pull([0, 1])


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_goal_sets_the_default_budget_and_cost(env_id):
    by_default, fixed, confident = (new_game(env_id, fixed_budget=each).problem for each in (None, True, False))
    assert by_default == (fixed if env_id == "TopK-v0" else confident)
    assert (fixed.fixed_budget, fixed.budget, fixed.cost) == (True, 20 * fixed.n_arms, 0)
    assert (confident.fixed_budget, confident.budget, confident.cost) == (False, 10**6, 0.001)


@pytest.mark.parametrize("env_id", [each for each in ENV_IDS if each not in ("Duel-v0", "Cheapest-v0")])
@pytest.mark.slow
def test_auto_follows_the_goal(env_id):
    (question,) = (each for each in QUESTIONS.values() if each.env_id == env_id)
    easy = {**question.easy_instance, "budget": None, "episodes": 2, "jobs": 1}
    fixed, confident = (evaluate(env_id, "auto", fixed_budget=each, **easy).summary.iloc[0] for each in (True, False))
    assert (fixed["guarantee"].split(":")[0], confident["guarantee"].split(":")[0]) == ("heuristic", "proved")
    assert fixed["undecided_rate"] == confident["undecided_rate"] == 0


@pytest.mark.usefixtures("blank_figures")
def test_an_agent_that_is_still_pulling_is_scored_on_its_recommendation_and_nobody_is_flagged(tmp_path):
    results = evaluate("BestArm-v0", [Endless, Contrary, Wrong], fixed_budget=True, out=tmp_path, **TWO_ARMS)
    assert results.summary["mean_regret"].tolist() == [0, 1, 1]
    assert results.summary["undecided_rate"].tolist() == [1, 1, 0]
    assert (results.leaderboard["flags"].tolist(), results.failures) == ([""] * 3, [])
    page = (tmp_path / "report.html").read_text()
    assert "--no-fixed-budget" in page
    assert "≥" not in page


@pytest.mark.filterwarnings("ignore::bandit_envs.evaluation.harness.AgentWarning")
def test_at_fixed_confidence_top_k_is_held_to_delta_and_ignores_a_recommendation():
    results = evaluate("TopK-v0", [Contrary, Wrong], k=1, fixed_budget=False, budget=40, **TWO_ARMS)
    flags = results.leaderboard.set_index("agent")["flags"]
    assert (flags["Contrary"], flags["Wrong"]) == (
        "no guarantee; undecided in 5 of 5 episodes",
        "error 1 is above delta",
    )
    assert results.summary["mean_regret"].tolist() == [0, 1]


@pytest.mark.parametrize(("env_id", "flag"), [("TopK-v0", "--no-fixed-budget"), ("BestArm-v0", "--fixed-budget")])
@pytest.mark.usefixtures("blank_figures")
def test_the_command_that_repeats_a_run_keeps_the_goal(env_id, flag, cli):
    out = cli(f"run {env_id} {flag} --agent auto --epsilon 0.2 --episodes 2 --jobs 1 --out out").out
    assert ("ranked by samples" in out, "Ranked by regret" in out) == (env_id == "TopK-v0", env_id != "TopK-v0")
    assert f" {flag} " in load_results("out").command


def test_a_suite_refuses_the_goal_as_it_does_any_argument():
    with pytest.raises(ValueError, match="leave out fixed_budget"):
        evaluate("top-k-v1", fixed_budget=False)


def test_a_check_at_fixed_confidence_has_the_large_budget():
    check_agent("optmai,proved=true", fixed_budget=False, delta=1e-30, epsilon=0.01)
