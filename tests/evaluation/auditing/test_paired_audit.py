import numpy as np
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.episodes.scenario import make_scenario
from bandit_envs.evaluation import AgentError, audit, check_agent, load_results
from bandit_envs.evaluation.auditing import trials
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.questions.registry import question_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_figures")]


@pytest.fixture(autouse=True)
def cost_of_an_episode(monkeypatch):
    monkeypatch.setattr(trials, "cost_of", lambda chunk: len(chunk.rows) * 2**-7)


class FirstItems:
    """Trusts the first items, whose scores only shared items give."""

    questions = ("best_arm", "top_k")
    requires = {"paired": True}  # noqa: RUF012

    def reset(self, problem, rng):
        self.problem = problem

    def act(self, stats):
        arms = np.arange(self.problem.n_arms)
        if not stats.total:
            return Pull(arms, 10)
        ranked = np.argsort([-stats.scores(arm).sum() for arm in arms])
        return Answer(ranked[0] if self.problem.k == 1 else ranked[: self.problem.k])


@pytest.mark.parametrize("env_id", ["BestArm-v0", "TopK-v0"])
@pytest.mark.parametrize("held", [{}, {"epsilon": 0.1}, {"n_items": 37}, {"n_arms": 2}, {"target": "population"}])
def test_on_every_hostile_table_one_wrong_pick_is_only_just_an_error(env_id, held):
    question = question_of(env_id)
    instances = hard_instances(question, {"paired": True, **held})
    assert {each["target"] for each in instances} == {held.get("target", "table"), "population"}
    assert {each["means"].partition(",")[0] for each in instances} == {
        "two-level",
        "opposed",
        "rare-wins",
        "near-copies",
    }
    for arguments in instances:
        assert arguments.items() >= held.items()
        scenario = make_scenario(question, arguments)
        problem = scenario.problem
        lead = question.margin(problem, scenario.instance.fixed) - problem.k * problem.epsilon
        assert 100 * scenario.rounding < lead < 1.001 / problem.n_items


@pytest.mark.parametrize("held", [{"n_items": 1}, {"epsilon": 2}, {"k": 30}])
def test_odd_held_arguments_still_make_tables(held):
    question = question_of("TopK-v0")
    for arguments in hard_instances(question, {"paired": True, **held}):
        problem = make_scenario(question, arguments).problem
        assert problem.k < problem.n_arms


@pytest.mark.parametrize("flags", ["", "--paired --target table"])
def test_it_catches_the_t_race_with_a_command_that_repeats_it(flags, cli):
    status, out, _ = cli(f"audit BestArm-v0 --agent t-race {flags} --seconds 6 --jobs 1")
    assert (status, "Held fixed: paired=True" in out) == (1, True)
    cli(out.partition("To repeat that instance: bandit-envs")[2] + " --out again")
    outcomes = load_results("again").episodes["outcome"]
    assert f"wrong in {(outcomes == 'wrong').sum():,} of {len(outcomes):,} episodes" in out


@pytest.mark.parametrize(
    ("env_id", "agent"), [("BestArm-v0", "paired-race"), ("TopK-v0", "paired-race"), ("BestArm-v0", "lockstep-race")]
)
def test_it_passes_the_proved_races(env_id, agent):
    assert not audit(env_id, agent, n_arms=3, n_items=40, seconds=6, jobs=1).violated


def test_it_catches_a_users_agent_on_top_k():
    finding = audit("TopK-v0", FirstItems, seconds=6, jobs=1)
    assert (finding.violated, finding.instance["k"] > 1) == (True, True)


def test_it_audits_a_users_own_table(cli, saved):
    rows = " / ".join(f"{arm},{item},{score}" for item in range(50) for arm, score in [("a", item < 2), ("b", 0.03)])
    table = saved(f"arm,item,score / {rows}".replace("True", "1").replace("False", "0"))
    line = f"audit BestArm-v0 --agent t-race --data {table} --arm-column arm --item-column item --reward-column score"
    assert cli(f"{line} --seconds 3 --jobs 1").status == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent ah-race --paired", "needs independent arms"),
        ("--agent t-race --n-items none", "n_items must be a whole number"),
        ("--agent t-race --target tabel", "did you mean 'table'"),
        ("--agent t-race --sigma 1", "has no use for sigma"),
    ],
)
def test_a_mistake_is_named(flags, message, cli):
    status, _, err = cli(f"audit BestArm-v0 {flags}")
    assert (status, message in err) == (2, True)


def test_check_agent_gives_an_agent_the_shared_items_that_it_requires():
    class Undeclared(FirstItems):
        requires = {}  # noqa: RUF012

    check_agent(FirstItems)
    check_agent(Undeclared, paired=True, target="population")
    check_agent("paired-race", n_arms=12)
    with pytest.raises(AgentError):
        check_agent(Undeclared)


def test_a_users_proof_has_to_say_that_it_covers_shared_items():
    agent = FirstItems()
    agent.guarantee = "proved: by me"
    with pytest.raises(ValueError, match=r'Guarantee\(text, "proved", \["shared items"\]\)'):
        check_agent(agent)
    agent.guarantee = Guarantee("proved: by me", "proved", ["shared items"])
    check_agent(agent)


def test_check_agent_sees_a_pull_of_a_finished_arm():
    class Greedy(FirstItems):
        def act(self, stats):
            return Pull(0, 100)

    with pytest.raises(AgentError, match="scored on all 300 items"):
        check_agent(Greedy)
