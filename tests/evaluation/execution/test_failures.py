"""Users' agents fail, and the run goes on."""

import gc
import io
import linecache
import os
import re
import subprocess
import sys
import threading

import numpy as np
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import AgentError, check_agent, evaluate, load_results
from bandit_envs.evaluation.harness import AgentWarning
from support import Sweep

pytestmark = pytest.mark.slow

FAULTY = """
import ctypes, os, sys
from bandit_envs import Answer, Pull

class Faulty:
    def __init__(self, fault):
        self.fault = fault
    def reset(self, problem, rng):
        self.is_unlucky = rng.random() < 0.2 or self.fault == "silent"
    def act(self, stats):
        return getattr(self, self.fault)(stats) if self.is_unlucky else Answer(0)
    def raises(self, stats):
        return 1 / 0
    def illegal(self, stats):
        return Pull(99)
    def silent(self, stats):
        return Pull(0, 100)
    def writes(self, stats):
        stats.means[0] = 1
    def quits(self, stats):
        sys.exit(0)
    def loops(self, stats):
        while True:
            pass
    def dies(self, stats):
        os._exit(3)
    def crashes(self, stats):
        ctypes.string_at(0)
"""


@pytest.mark.parametrize(
    ("fault", "message", "frame"),
    [
        ("raises", "ZeroDivisionError", "in raises"),
        ("illegal", "there is no arm 99", ""),
        ("silent", "never answered", ""),
        ("writes", "may not write to stats", "in writes"),
        ("quits", "SystemExit", "in quits"),
        ("loops", "timeout of 2 seconds", "in loops"),
        ("dies", "killed its worker process (EXIT(3))", ""),
        ("crashes", "killed its worker process (SIGSEGV(-11))", "in crashes"),
    ],
)
@pytest.mark.usefixtures("blank_figures")
def test_a_failure_is_reported_and_the_others_results_are_kept(fault, message, frame, cli, tmp_path):
    (tmp_path / "mine.py").write_text(FAULTY)
    spec = f"mine.py:Faulty,fault={fault}"
    options = "--episodes 30 --seed 4 --budget 1000 --jobs 2 --out out" + " --timeout 2" * (fault == "loops")
    status, _, err = cli(f"run BestArm-v0 --agent {spec} --agent uniform {options}")
    results = load_results("out")
    (failure,) = results.failures
    unlucky = [
        np.random.default_rng(np.random.SeedSequence(4, spawn_key=(each, 1))).random() < 0.2 for each in range(30)
    ]
    assert (status, failure.agent, failure.seed) == (1, spec, 4)
    assert failure.episode == (0 if fault == "silent" else unlucky.index(True))
    assert all(words in err for words in (message, frame, f"episode {failure.episode}, seed 4"))
    assert (results.episodes["agent"] == "uniform").sum() == 30
    assert "Failures" in (tmp_path / "out/report.html").read_text()
    if fault in ("raises", "illegal"):
        again = cli(re.search("replay that episode: bandit-envs (.*)", err)[1])
        assert (again.status, message in again.err) == (1, True)


@pytest.mark.usefixtures("blank_figures")
def test_a_mended_agent_takes_the_failed_ones_place(cli, tmp_path):
    run = "run BestArm-v0 --agent mine.py:Faulty,fault=raises --episodes 30 --out out"
    (tmp_path / "mine.py").write_text(FAULTY)
    assert cli(run).status == 1
    (tmp_path / "mine.py").write_text(FAULTY.replace("1 / 0", "Answer(1)"))
    assert (cli(run).status, len(load_results("out").episodes)) == (0, 30)


def broken(act):
    agent = Sweep()
    agent.act = act
    return agent


def test_in_python_a_failure_warns_or_if_nothing_is_left_raises():
    with pytest.warns(AgentWarning, match="illegal move"):
        assert evaluate("BestArm-v0", [broken(lambda stats: 3), "random"], episodes=3).summary["agent"].tolist() == [
            "random"
        ]
    with pytest.raises(AgentError, match=r"replay\('BestArm-v0', <Sweep>, episode=0"):
        evaluate("BestArm-v0", [broken(lambda stats: 3)], episodes=3)


def test_an_agent_from_a_notebook_or_an_unguarded_script_runs_on_several_jobs(tmp_path):
    script = FAULTY + (
        "from bandit_envs.evaluation import evaluate\n"
        "runs = [evaluate('BestArm-v0', [Faulty('silent'), 'random'], episodes=9, budget=500, jobs=n)"
        " for n in (1, 2)]\n"
        "one, two = (run.episodes.drop(columns='seconds') for run in runs)\n"
        "print(one.equals(two))\n"
    )
    (tmp_path / "script.py").write_text(script)
    for source in (["-c", script], ["script.py"]):
        assert subprocess.check_output([sys.executable, "-W", "ignore", *source], cwd=tmp_path, text=True) == "True\n"


class Forgetful(Sweep):
    episodes = 0

    def reset(self, problem, rng):
        self.episodes += 1
        self.times = self.episodes


class Locked(Sweep):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Forgetful(), "same seed gave other moves"),
        (Locked(), "cannot be sent to a worker"),
        (broken(lambda stats: Pull(0, 10**5)), "had not answered"),
        (broken(lambda stats: Answer([0, 1])), "must be one arm"),
        (broken(lambda stats: stats.counts.fill(0)), "read-only"),
    ],
)
def test_check_agent_names_the_fault(agent, message):
    with pytest.raises(AgentError, match=message):
        check_agent(agent)


def test_a_traceback_from_a_worker_has_the_users_file_line_and_source(cli, tmp_path):
    (tmp_path / "mine.py").write_text(FAULTY)
    err = cli("run BestArm-v0 --agent mine.py:Faulty,fault=raises --agent mine.py:Faulty,fault=crashes --jobs 1").err
    lines = [line.strip() for line in FAULTY.splitlines()]
    assert f'mine.py", line {lines.index("return 1 / 0") + 1}, in raises\n    return 1 / 0\n' in err
    assert f'mine.py", line {lines.index("ctypes.string_at(0)") + 1} in crashes\n' in err
    assert "worker_process.py" not in err


def test_a_traceback_has_the_source_of_a_notebooks_cell(monkeypatch):
    monkeypatch.setitem(linecache.cache, "<cell 3>", (0, None, FAULTY.splitlines(keepends=True), "<cell 3>"))
    names = {"__name__": "__main__"}
    exec(compile(FAULTY, "<cell 3>", "exec"), names)
    with pytest.raises(AgentError, match=r'"<cell 3>", line \d+, in raises\n    return 1 / 0'):
        evaluate("BestArm-v0", [names["Faulty"]("raises")], timeout=100, jobs=1)


def test_a_crash_is_traced_although_more_follows_pythons_stack():
    """Python 3.14 goes on with C's stack. This agent writes such a dump where faulthandler would."""
    dump = (
        "Fatal Python error: Segmentation fault\n\n"
        'Thread 0x02 [watch] (most recent call first):\n  File "other.py", line 1 in wait\n\n'
        'Current thread 0x01 [python] (most recent call first):\n  File "mine.py", line 7 in act\n\n'
        "Current thread's C stack trace (most recent call first):\n"
        '  Binary file "libc.so.6", at +0x3c050 [0x7f]\n\nExtension modules: numpy (total: 1)\n'
    )

    def crash(stats):
        (box,) = [each for each in gc.get_objects() if type(each) is io.BufferedRandom and not each.closed]
        os.write(box.fileno(), dump.encode())
        os._exit(1)

    with pytest.raises(AgentError, match=r'call last\):\n  File "mine.py", line 7 in act\nTo replay'):
        evaluate("BestArm-v0", [broken(crash)], episodes=1, timeout=100, jobs=1)


@pytest.mark.parametrize("options", ["--episodes 9", "--replay 0"])
def test_an_agents_words_cannot_drive_the_terminal(options, cli, tmp_path):
    loud = FAULTY.replace("return 1 / 0", r"raise RuntimeError('\x1b[2J\rgone')").replace("< 0.2", "< 1")
    (tmp_path / "mi\x1bne.py").write_text(loud)
    _, out, err = cli(f"run BestArm-v0 --agent mi\x1bne.py:Faulty,fault=raises --jobs 1 {options}")
    assert r"RuntimeError: \x1b[2J\rgone" in err
    assert (out + err).replace("\n", "").isprintable()
