import math
import re

import numpy as np
import pytest
from scipy import stats

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import audit, load_results
from bandit_envs.evaluation.auditing import trials

pytestmark = pytest.mark.slow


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
    ("line", "held"), [("MeanSign-v0 --agent sprt,gap=0.01", "epsilon=0.01"), ("BestArm-v0 --agent ah-race", "nothing")]
)
def test_it_passes_a_proved_agent_and_says_what_it_could_have_seen(line, held, cli):
    status, out, _ = cli(f"audit {line} --seconds 2 --jobs 1")
    assert status == 0
    assert all(words in out for words in ("no violation found", "would have been caught", f"Held fixed: {held}."))
    assert "proved" not in out


def test_with_fixed_costs_an_audit_repeats_exactly():
    first, second = (audit("MeanSign-v0", "ah-test", means=0.6, seconds=1, jobs=1) for _ in range(2))
    assert first == second
