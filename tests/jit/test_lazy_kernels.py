"""A small job is interpreted, and gives the very bits that compiled code gives."""

import ast
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bandit_envs.jit import lazy_kernel
from bandit_envs.jit.entries import LazyEntry
from support import ROOT

pytestmark = pytest.mark.slow
SMALL_JOBS = Path(__file__).with_name("small_jobs.py")


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(LazyEntry, "patience_seconds", math.inf)
    monkeypatch.setattr("bandit_envs.jit.entries.cache_on_disk", lambda dispatcher: None)


def test_a_kernel_is_compiled_once_it_meets_a_large_array_or_has_used_up_its_patience(patient, monkeypatch):
    first = lazy_kernel(most_numbers=3)(lambda numbers: numbers[0])
    assert (first(np.ones(3)), len(first.signatures)) == (1, 0)
    assert (first(np.ones(4)), len(first.signatures)) == (1, 1)
    assert (first(np.ones(3, int)), len(first.signatures)) == (1, 1)
    monkeypatch.setattr(LazyEntry, "patience_seconds", 1e-9)
    assert (first(np.ones(3, int)), len(first.signatures)) == (1, 2)


def test_where_python_raises_the_call_is_undone_and_made_by_compiled_code(patient):
    @lazy_kernel()
    def count_and_log(state, number):
        state[0][0] += 1
        return math.log(number)

    calls = np.zeros(1)
    assert count_and_log((calls,), 0.0) == -math.inf
    assert calls[0] == 1


def test_draws_cannot_be_undone_so_a_kernel_that_draws_is_compiled(patient):
    draw = lazy_kernel()(lambda rng: rng.random())
    assert draw(np.random.default_rng(0)) == np.random.default_rng(0).random()
    assert len(draw.signatures) == 1


def test_every_agent_and_all_advice_give_the_same_bits_both_ways(tmp_path):
    from small_jobs import results

    import_path = os.pathsep.join(map(str, (ROOT, ROOT / "tests")))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": import_path}
    with subprocess.Popen([sys.executable, SMALL_JOBS], env=environment, stdout=subprocess.PIPE) as process:
        compiled = results()
        interpreted = pickle.load(process.stdout)
    assert len(compiled) > 40
    assert [job for job in compiled if compiled[job] != interpreted[job]] == []
    assert not list(tmp_path.rglob("compiled._decide_once*")), "an agent fell back on compiled code"


def test_no_kernel_that_python_may_run_rounds_differently_there():
    """Python's `x ** 2` is not always `x * x`, and NumPy's sums are not made in order."""
    found = []
    for path in [*(ROOT / "bandit_envs" / "stopping").glob("*.py"), *(ROOT / "agents").rglob("*.py")]:
        for function in ast.walk(ast.parse(path.read_text())):
            marks = {ast.unparse(each).split("(")[0] for each in getattr(function, "decorator_list", [])}
            if marks & {"kernel", "lazy_kernel"} or getattr(function, "name", "") == "decide":
                found += [ast.unparse(part) for part in ast.walk(function) if rounds_differently(part)]
    assert found == ["before.sum()"]  # of integers


def rounds_differently(part):
    if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Pow):
        return isinstance(getattr(part.right, "value", None), int)
    return isinstance(part, ast.Call) and getattr(part.func, "attr", "") in ("sum", "mean", "var", "std", "dot")
