import html
import re
import shlex

import pandas as pd
import pytest

from bandit_envs.agents.registry import AGENTS
from support import DATA, needs_data, untimed

OWN_AGENT = """
from bandit_envs import Answer, Pull

class Sweep:
    def __init__(self, rounds=1):
        self.rounds = rounds
    def reset(self, problem, rng):
        pass
    def act(self, stats):
        return Pull(stats.counts.argmin()) if stats.counts.min() < self.rounds else Answer(stats.means.argmax())
"""


@pytest.mark.slow
def test_a_run_prints_a_table_and_its_report_has_the_command_that_repeats_it(cli, tmp_path):
    (tmp_path / "agents.py").write_text(OWN_AGENT)
    run = cli(
        "run BestArm-v0 --means 0.9,0.7,0.5 --agent ah-race --agent agents.py:Sweep,rounds=3 --episodes 20 --out a"
    )
    assert run.status == 0
    assert all(
        words in run.out for words in ("With a guarantee", "Without a guarantee", "Lower bound", "a/report.html")
    )
    assert pd.read_csv("a/summary.csv").set_index("agent")["mean_samples"]["agents.py:Sweep,rounds=3"] == 9
    page = (tmp_path / "a/report.html").read_text()
    assert not re.search(r'(src|href)="(?!data:)', page)
    command = html.unescape(re.search("<pre>bandit-envs (.*?)</pre>", page)[1])
    assert cli(command + " --out b").status == 0
    assert untimed(tmp_path / "a/episodes.csv").equals(untimed(tmp_path / "b/episodes.csv"))


@needs_data
@pytest.mark.slow
def test_a_run_on_real_data_says_what_it_read_and_names_the_winner(cli):
    table = f"--data {shlex.quote(str(DATA / 'llm/lcb_codegen.jsonl'))} --arm-column model --reward-column pass1"
    out = cli(f"run BestArm-v0 {table} --agent esah-race --episodes 20 --jobs 1").out
    assert "Read 58 arms and 23,200 rewards, from 0 to 1" in out
    assert "answered GPT-4O-2024-05-13 in 100.0%" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run BestArm-v0 --agent ah-race --delta 1.5", "delta must lie strictly between 0 and 1"),
        ("run BestArm-v0 --agent ah-race --delta abc", "delta must be a finite number"),
        ("run BestArm-v0 --agent ah-race --means 1,nan", "finite number"),
        ("run BestArm-v0 --agent ah-rase", "did you mean 'ah-race'"),
        ("run BestArm-v0 --agent ah-race,bonsu=fixed", "choose from: bonus"),
        ("run BestArm-v0 --agent ah-race,bonus=big", "choose from: fixed, shrinking"),
        ("run BestArm-v0 --agent optmai", "it plays TopK-v0, not BestArm-v0; for that, choose from: auto"),
        ("run BestArm-v0 --agent betting-race", "needs bounded rewards"),
        ("run BestArm-v0 --agent ah-race --agent ah-race", "given twice"),
        ("run BestArm-v0 --agent nowhere.py:Mine", "no file nowhere.py"),
        ("run BestArm-v0", "at least one agent"),
        ("run BestArm-v0 --agent auto --data nowhere.csv", "nowhere.csv: there is no such file"),
        ("run BestArm-v0 --agent auto --episodes 100000000", "at most 10,000,000"),
        ("run BestArm-v0 --agent auto --episodes many", "--episodes"),
        ("run BestArm-v0 --agent auto --jobs 0", "jobs must be at least 1"),
        ("run BestArm-v0 --agent auto --armz 3", "--armz"),
        ("run BestArm --agent auto", "did you mean 'BestArm-v0'"),
        ("run MeanSign-v0 --agent sprt", "needs its parameter gap"),
        ("run TopK-v0 --agent optmai --budget 50", "needs at least 100 pulls"),
        ("run TopK-v0 --agent optmai,beta=0.5", "beta must lie strictly between 0.75 and 1"),
        ("run sign-v1 --delta 0.1", "a suite sets its own arguments"),
        ("report nowhere", "holds no results"),
        ("reproduce race", "did you mean 'races'"),
        ("reproduce --data-dir nowhere", "SpectralMethodsMeetEM"),
        ("train Ranking-v0", "no recipe"),
        ("train MeanSign-v0 --cost 0", "never stops"),
        ("train BestArm-v0 --shield --algorithm dqn", "no action masks"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_before_any_work(line, message, cli, tmp_path):
    status, out, err = cli(line + " --out out" * line.startswith("run"))
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("race", "race"),
        ("run", "problems"),
        ("run BestArm-v0 TopK-v0", "topk-v0"),
        ("run BestArm-v0 --agent", "--agent"),
        ("run BestArm-v0 --overwrite=yes", "--overwrite"),
        ("run BestArm-v0 --armz 3", "--armz"),
        ("run BestArm-v0 --episodes 2.5", "--episodes"),
        ("audit BestArm-v0", "--agent"),
    ],
)
def test_every_kind_of_the_parsers_errors_gets_one_line(line, culprit, cli):
    status, out, err = cli(line)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert culprit in err.lower()


def test_a_tie_is_warned_of_and_marked(cli):
    status, out, err = cli("run BestArm-v0 --means 1,1 --agent ah-race --episodes 3 --budget 1000")
    assert (status, "--epsilon" in err, "≥ 1,000" in out) == (0, True, True)


def test_list_names_everything(cli):
    names = {line.split()[0] for line in cli("list").out.splitlines() if re.match(r"  \S", line)}
    assert names >= {*AGENTS, "Ranking-v0", "two-level", "best-arm-v1", "learned-vs-analytic"}


def raising(error):
    def raise_it(*arguments, **keywords):
        raise error

    return raise_it


@pytest.mark.parametrize(
    ("line", "work", "kept"),
    [
        ("run BestArm-v0 --agent random", "harness.run_plan", " With --out, the same command resumes."),
        ("train MeanSign-v0", "training.Task", " The same command resumes."),
        ("audit BestArm-v0 --agent random", "auditing.search.Auditor", ""),
        ("merge one --out all", "merging.merged_run", ""),
    ],
)
def test_ctrl_c_promises_a_resume_only_where_there_is_one(line, work, kept, cli, monkeypatch):
    monkeypatch.setattr(f"bandit_envs.evaluation.{work}", raising(KeyboardInterrupt))
    status, _, err = cli(line)
    assert (status, err.strip()) == (130, f"Interrupted.{kept}")


def test_a_file_that_ends_early_is_no_interruption(cli, monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.harness.run_plan", raising(EOFError("Ran out of input")))
    status, _, err = cli("run BestArm-v0 --agent random")
    assert (status, "ended too early: EOFError('Ran out of input')" in err) == (2, True)


@pytest.mark.parametrize("line", ["advise {} --bounds 0,1", "run BestArm-v0 --agent random --episodes 1 --data {}"])
def test_a_pattern_that_no_shell_has_expanded_names_its_files(line, cli, saved):
    for name in ("a.csv", "b.csv", "c.csv"):
        saved("reward / 1 / 0", name)
    saved("arm,reward / x,1 / y,0", "[abc].tsv")
    saved("arm,reward / x,1 / y,0 / z,0", "a.tsv")
    assert "Read 3 arms and 6 rewards" in cli(line.format("*.csv")).out
    assert "Read 2 arms and 2 rewards" in cli(line.format("[abc].tsv")).out
    assert "*.json: there is no such file" in cli(line.format("*.json")).err


def test_a_pattern_of_columns_is_not_matched_against_files(cli, saved):
    saved("arm,split1,split2,time / a,1,0,9 / b,0,0,9", "splits.csv")
    out = cli("run BestArm-v0 --agent random --episodes 1 --data splits.csv --wide --columns split*").out
    assert "Read 2 arms and 4 rewards" in out
