import hashlib
import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bandit_envs import Pull
from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.analysis.leaderboard import Contest, compare, rank
from bandit_envs.evaluation.harness import make_plan
from bandit_envs.evaluation.planning.suites import SUITES
from bandit_envs.evaluation.storage.records import EntryKey
from bandit_envs.game.guarantee import PROVED
from support import Sweep, assert_rate

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_figures")]

ENTRY = SimpleNamespace(guarantee=PROVED, claims_delta=True, failure=None, is_reference=True)
PROBLEM = SimpleNamespace(problem=SimpleNamespace(delta=0.05, epsilon=0, fixed_budget=False))
DIGESTS = {
    "bayes-best-arm-v1": "3c364c9cee046aff",
    "bayes-v1": "cf15814fa9421b53",
    "best-arm-v1": "8a59e3d804410671",
    "duels-v1": "297148d4aef5f613",
    "paired-v1": "c0ba9bc5b7e2af9e",
    "prices-v1": "745c813bf400c663",
    "sign-v1": "0287537c9949db2d",
    "threshold-v1": "56e76ca10a9fe892",
    "top-k-pac-v1": "c79738a1069ec64d",
    "top-k-v1": "2c7fac77c8fa596b",
    "fixed-budget-v1": "9b6891ae9635ce66",
    "linear-v1": "9a059fc7c2070c2f",
    "unknown-variance-v1": "9b8f508002649b10",
}
SUITE = """
env = "BestArm-v0"
budget = 100_000
episodes = 150
agents = ["champion-race", "esah-race", "top-two,threshold=heuristic"]

[[problems]]
name = "arms"
sweep = { n_arms = [2, 8] }
"""


class Never(Sweep):
    def act(self, stats):
        return Pull(0, 10**4)


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "mine.toml").write_text(SUITE)
    return tmp_path / "mine.toml"


def test_a_standard_suite_never_changes_under_its_name():
    assert {
        name: hashlib.sha256(path.read_text().encode()).hexdigest()[:16] for name, path in SUITES.items()
    } == DIGESTS


@pytest.mark.parametrize("name", SUITES)
def test_every_agent_of_a_standard_suite_may_play_it(name):
    plan = make_plan(name, [], None, 0, {})
    playing = {(assignment.entrant.label, assignment.task.label) for assignment in plan.assignments}
    entrants = {assignment.entrant.label: assignment.entrant for assignment in plan.assignments}
    entrants.pop("betting-race", None)  # which needs bounded rewards
    if name == "unknown-variance-v1":  # these two join for the fixed budgets
        del entrants["ocba"], entrants["uniform"]
    for (label, entrant), task in itertools.product(entrants.items(), plan.tasks):
        assert (label, task.label) in playing or task.scenario.problem.question not in entrant.agent.questions


@pytest.mark.filterwarnings("ignore::bandit_envs.evaluation.harness.AgentWarning")
def test_stopping_early_or_never_cannot_win(suite, tmp_path):
    results = evaluate(suite, [Sweep(1), Never()], out=tmp_path / "out")
    board = results.leaderboard.set_index("agent")
    assert board["score"].idxmin() == "Sweep"
    assert board["place"].dropna().to_dict() == {"champion-race": 1, "esah-race": 2}
    assert board["place_with_guarantee"]["champion-race"] == 1
    assert board["flags"]["top-two,threshold=heuristic"] == "no guarantee"
    assert "is above delta" in board["flags"]["Sweep"]
    assert "undecided in 300 of 300" in board["flags"]["Never"]
    ratios = results.summary.query("agent == 'esah-race'")["ratio_to_bound"]
    assert board["score"]["esah-race"] == pytest.approx(np.sqrt(ratios.prod()))
    assert results.comparisons.set_index(["agent", "rival"])["winner"]["champion-race", "esah-race"] == "champion-race"
    assert "| 1 | Champion race |" in (tmp_path / "out/leaderboard.md").read_text()
    assert "1 & Champion race &" in (tmp_path / "out/leaderboard.tex").read_text()
    assert "mean samples against arms" in (tmp_path / "out/report.html").read_text()


def test_a_newcomer_does_not_move_the_yardstick(suite):
    suite.write_text('env = "TopK-v0"\nagents = ["uniform", "random"]\nepisodes = 20\n[[problems]]')
    board = evaluate(suite, ["optmai"], jobs=1).leaderboard.set_index("agent")
    assert board["score"]["optmai"] < board["score"]["uniform"] == 1


def test_equal_agents_tie():
    comparison = evaluate("BestArm-v0", {"one": "ah-race", "other": "ah-race"}, episodes=9, jobs=1).comparisons.iloc[0]
    assert (comparison["ratio"], comparison["winner"]) == (1, "")


def test_a_scores_interval_covers_the_truth_although_problems_share_their_seeds():
    rng, covered = np.random.default_rng(0), []
    problems = dict.fromkeys("pq", PROBLEM)
    for _ in range(600):
        shared = rng.gamma(4, size=200)
        samples = {EntryKey("p", "agent"): shared, EntryKey("q", "agent"): shared * rng.gamma(8, size=200)}
        played = {
            key: pd.DataFrame({"samples": each, "outcome": "correct", "lower_bound": bound})
            for (key, each), bound in zip(samples.items(), (2.0, 4.0), strict=True)
        }
        score = rank(Contest("guaranteed", problems, dict.fromkeys(played, ENTRY), played)).iloc[0]
        covered.append(score["score_low"] < 4 < score["score_high"])
    assert_rate(covered, 0.95)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget", "budgte", "did you mean 'budget'"),
        ("[[problems]]", "[[problems", "cannot read it as TOML"),
        ("[2, 8]", "2", "a list of values"),
        ("[2, 8]", "[2, 0]", "arms, n_arms=0: n_arms must be at least 1"),
        ("[2, 8]", f"{list(range(2, 50))}, sigma = {list(range(1, 50))}", "at most 1,000"),
        ('env = "BestArm-v0"', "", "needs an env"),
        ('env = "BestArm-v0"', "version = 2", "format version 2"),
        ("esah-race", "optmai", "it plays TopK-v0"),
    ],
)
def test_a_mistake_in_a_suite_is_named(old, new, message, suite):
    suite.write_text(SUITE.replace(old, new))
    with pytest.raises(ValueError, match=f"mine.toml: .*{message}"):
        evaluate(suite)


def contest_of(**agents):
    played = {EntryKey("p", agent): pd.DataFrame({"lower_bound": 1.0, **columns}) for agent, columns in agents.items()}
    return Contest("guaranteed", {"p": PROBLEM}, dict.fromkeys(played, ENTRY), played)


def test_an_error_is_flagged_from_the_one_percent_level():
    most = int(stats.binom.isf(0.01, 1000, 0.05))
    counts = {"kept": most, "broken": most + 1}
    outcomes = {agent: ["wrong"] * wrong + ["correct"] * (1000 - wrong) for agent, wrong in counts.items()}
    contest = contest_of(**{agent: {"samples": 5, "outcome": each} for agent, each in outcomes.items()})
    assert (contest.flags["kept"], len(contest.flags["broken"])) == ([], 1)


def test_a_win_has_to_stand_among_all_the_pairs():
    level = {"samples": np.full(400, 100.0), "outcome": "correct"}
    ahead = level | {"samples": 100 - 2.2 * 10 / 20 + np.resize([10, -10], 400)}  # by 2.2 standard errors
    assert compare(contest_of(a=ahead, b=level), ["a", "b"])["winner"].tolist() == ["a"]
    assert compare(contest_of(a=ahead, b=level, c=level), ["a", "b", "c"])["winner"].tolist() == [""] * 3
