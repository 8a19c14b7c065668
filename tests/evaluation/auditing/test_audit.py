import math
import re

import numpy as np
import pytest
from scipy import stats

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import audit, load_results
from bandit_envs.evaluation.auditing import trials
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.questions.registry import question_of
from support import new_game

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_figures")]


def charge(monkeypatch, seconds_for):
    """An episode costs by its samples and not by the clock. Powers of two add up exactly, however chunks are cut."""
    monkeypatch.setattr(trials, "cost_of", lambda chunk: sum(seconds_for(row.samples) for row in chunk.rows))


@pytest.fixture(autouse=True)
def cost_of_single_pulls(monkeypatch):
    charge(monkeypatch, lambda samples: 2**-11 + samples * 2**-25)


class Peeker:
    """Checks a fixed-sample Hoeffding interval after every batch."""

    def reset(self, problem, rng):
        self.problem = problem

    def act(self, stats):
        lead = stats.means[0] - self.problem.threshold
        if stats.total and abs(lead) > self.problem.sigma * math.sqrt(
            2 * math.log(2 / self.problem.delta) / stats.total
        ):
            return Answer(1 if lead > 0 else -1)
        return Pull(0, max(10, stats.total // 10))


class DeafToSigma:
    """Right for rewards in [0, 1], whatever it is told."""

    def reset(self, problem, rng):
        self.problem = problem

    def act(self, stats):
        n, (second, best) = stats.counts[0], np.sort(stats.means)[-2:]
        if n and best - second > 2 * math.sqrt(
            math.log(4 * len(stats.means) * float(n) ** 2 / self.problem.delta) / (2 * n)
        ):
            return Answer(int(stats.means.argmax()))
        return Pull(np.arange(len(stats.means)), max(n, 1))


@pytest.mark.parametrize(("env_id", "agent"), [("MeanSign-v0", Peeker()), ("BestArm-v0", DeafToSigma())])
def test_it_catches_a_users_faulty_agent(env_id, agent, monkeypatch):
    charge(monkeypatch, lambda samples: samples.bit_length() * 2**-14)  # their batches grow geometrically
    finding = audit(env_id, agent, seconds=20, jobs=1)
    assert finding.violated
    wrong, episodes = (int(each.replace(",", "")) for each in re.search(r"in (\S+) of (\S+)", str(finding)).groups())
    # At least two instances are tested in each of four stages, and all share a level of 1%.
    assert finding.delta < finding.error[1] <= stats.beta.ppf(0.01 / 8, wrong, episodes - wrong + 1) + 1e-12


def test_it_catches_the_halved_boundary_with_a_command_that_repeats_it(cli):
    status, out, _ = cli("audit MeanSign-v0 --agent ah-test,scale=0.5 --delta 0.05 --seconds 12 --jobs 1")
    assert (status, "Held fixed: delta=0.05." in out) == (1, True)
    cli(out.partition("To repeat that instance: bandit-envs")[2] + " --out again")
    outcomes = load_results("again").episodes["outcome"]
    assert f"wrong in {(outcomes == 'wrong').sum():,} of {len(outcomes):,} episodes" in out


@pytest.mark.parametrize(
    ("line", "held"),
    [("MeanSign-v0 --agent sprt,gap=0.01", "epsilon=0.01"), ("MeanSign-v0 --agent ah-test", "nothing")],
)
def test_it_passes_a_proved_agent_and_says_what_it_could_have_seen(line, held, cli):
    status, out, _ = cli(f"audit {line} --seconds 2 --jobs 1")
    assert status == 0
    assert all(words in out for words in ("no violation found", "would have been caught", f"Held fixed: {held}."))
    assert "proved" not in out


def test_with_fixed_costs_an_audit_repeats_exactly():
    first, second = (audit("MeanSign-v0", "ah-test", means=0.6, seconds=1, jobs=1) for _ in range(2))
    assert first == second


class BlindToTheNumberOfArms:
    """Takes the pulls that would settle one arm, or one pair."""

    questions = ("top_k", "threshold")
    guarantee = "proved: by Hoeffding's inequality"

    def reset(self, problem, rng):
        if not problem.epsilon:
            raise ValueError("it needs an epsilon")
        self.problem = problem

    def act(self, stats):
        problem = self.problem
        is_top_k = problem.question == "top_k"
        if not stats.total:
            margin = problem.epsilon * (problem.k if is_top_k else 1)
            pulls = 2 * math.log(1 / problem.delta) * (problem.sigma / margin) ** 2
            return Pull(np.arange(problem.n_arms), math.ceil(pulls))
        if is_top_k:
            return Answer(np.argsort(-stats.means)[: problem.k])
        return Answer(np.flatnonzero(stats.means > problem.threshold))


@pytest.mark.parametrize("env_id", ["TopK-v0", "Threshold-v0"])
def test_it_catches_wrong_answers_that_lie_just_beyond_epsilon(env_id):
    finding = audit(env_id, BlindToTheNumberOfArms(), seconds=8, jobs=1)
    assert finding.violated
    assert ("fixed_budget=False" in finding.command) == (env_id == "TopK-v0")


@pytest.mark.parametrize("env_id", ["TopK-v0", "Threshold-v0"])
def test_its_instances_have_an_answer_that_misses_epsilon_by_next_to_nothing(env_id):
    misses = []
    for instance in hard_instances(question_of(env_id), {"n_arms": 8, "epsilon": 0.05}):
        game = new_game(env_id, **instance)
        picks = game.question.leaders(game.problem, np.ones(8), game.arms.means, np.zeros(8))
        picks[-1] = 7 if env_id == "TopK-v0" else 1 - picks[-1]
        misses.append(game.question.regret(game.problem, game.arms.means[None], picks[None])[0] - 0.05)
    assert any(0 < miss < 1e-7 for miss in misses)


@pytest.mark.parametrize(("budget", "showed_nothing"), [("--budget 50", True), ("", False)])
def test_an_audit_that_is_mostly_undecided_says_that_it_showed_nothing(budget, showed_nothing, cli):
    line = f"audit TopK-v0 --agent auto --means 0.6,0.6,0.4,0.4 --k 2 --epsilon 0.09 {budget} --seconds 0.05 --jobs 1"
    status, out, _ = cli(line)
    assert status == (3 if showed_nothing else 0)
    assert ("showed nothing" in out, "no violation found" in out) == (showed_nothing, not showed_nothing)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("BestArm-v0 --sigma abc", "sigma"),
        ("BestArm-v0 --epsilon abc", "epsilon"),
        ("BestArm-v0 --n-arms 2.5", "n_arms"),
        ("BestArm-v0 --n-arms 1 --features any", "n_arms"),
        ("TopK-v0 --k x", "k"),
        ("Threshold-v0 --threshold x", "threshold"),
    ],
)
def test_a_mistyped_argument_is_a_mistake_and_no_violation(line, name, cli):
    status, _, err = cli(f"audit {line} --agent random")
    assert (status, f"{name} must" in err) == (2, True)
