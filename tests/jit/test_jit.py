"""What the kernels need of numba's private parts. Run these before raising the upper bound on its version."""

import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.caching import FunctionCache

from bandit_envs.jit import allocating_kernel, cache, hot_kernel, kernel

pytestmark = pytest.mark.slow

DOUBLE = """
from bandit_envs.jit import hot_kernel

@hot_kernel
def double(number):
    return 2 * number

print(double(21), double.stats.cache_hits.total())
"""
ONE = """
from bandit_envs.jit import allocating_kernel

@allocating_kernel
def one(anything):
    return 1
"""
# With "foreign", it first specialises the kernel on a class that the other runs cannot import.
NESTED = """
import sys
from typing import NamedTuple
from numba.typed import List
from bandit_envs.arms.distributions import Gaussian
from kernels import one

if "foreign" in sys.argv:
    class Mine(NamedTuple):
        scale: float

    class Heir(Gaussian):
        pass

    mine = Mine(1.0)
    for argument in (mine, Heir(1.0), (mine, mine), Gaussian((1, (2.0, mine))), List([mine])):
        one(argument)
one((1, Gaussian(1.0)))
print(one.stats.cache_hits.total(), one.stats.cache_misses.total())
"""


@pytest.fixture
def run(tmp_path):
    """Runs a script in a new process, with a cache in `tmp_path`, and gives the words that it prints."""

    def run_script(source, *arguments):
        script = tmp_path / "script.py"
        if not script.exists():  # some versions of numba take a new date for an edit
            script.write_text(source)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, script, *arguments], env=environment, text=True).split()

    return run_script


def test_a_second_process_loads_a_kernel_from_the_folder_that_the_source_names(run, tmp_path):
    assert run(DOUBLE) == ["42", "0"]
    assert run(DOUBLE) == ["42", "1"]
    (index,) = tmp_path.glob("cache/kernels-*/*/*.nbi")
    assert index.with_name("lock").exists()


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-20], lambda data: bytes(len(data))])
def test_a_damaged_cache_is_compiled_again_and_mended(files, damage, monkeypatch, tmp_path):
    def call_as_a_new_process_would():
        double = hot_kernel(lambda number: 2 * number)
        return len(cache.signatures_on_disk(double)), double(21), double.stats.cache_hits.total()

    monkeypatch.setattr(cache, "_cache_folder", lambda: tmp_path)
    call_as_a_new_process_would()
    (path,) = tmp_path.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    assert call_as_a_new_process_would()[1:] == (42, 0)
    assert call_as_a_new_process_would() == (1, 42, 1)


def test_a_kernel_is_not_saved_for_a_class_from_outside_the_package(run, tmp_path):
    (tmp_path / "kernels.py").write_text(ONE)
    assert run(NESTED, "foreign") == ["0", "6"]
    assert len(list(tmp_path.rglob("kernels.one-*.nbc"))) == 1
    assert run(NESTED) == ["1", "0"]
    assert run(NESTED, "foreign") == ["1", "5"]


def test_a_kernel_is_not_looked_up_for_a_class_from_outside_the_package(monkeypatch):
    class Mine(NamedTuple):
        scale: float

    looked_up = []
    monkeypatch.setattr(FunctionCache, "load_overload", lambda cache, signature, context: looked_up.append(signature))
    monkeypatch.setattr(FunctionCache, "save_overload", lambda cache, signature, compiled: None)
    one = hot_kernel(lambda anything: 1)
    one((1, Mine(1.0)))
    one(2.0)
    assert looked_up == [(numba.float64,)]


def test_only_an_allocating_kernel_may_allocate():
    @allocating_kernel
    def allowed(size):
        return np.zeros(size)

    @hot_kernel
    def refused(size):
        return np.zeros(size)

    assert allowed(2).tolist() == [0, 0]
    with pytest.raises(numba.NumbaError, match="returning of array"):
        refused(2)


def test_a_users_own_cache_folder_is_left_as_it_was(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    hot_kernel(lambda: 1)
    assert str(tmp_path) == numba.config.CACHE_DIR


def test_a_kernel_stays_plain_for_python_and_gets_no_specialisation_for_a_constant():
    @kernel
    def scaled(number, factor):
        return number * factor

    @allocating_kernel
    def caller(number):
        return scaled(number, 2) + scaled(number, 3)

    with event.install_recorder("numba:compile") as recorder:
        assert caller(1.5) == 7.5
    assert [each.data["dispatcher"].py_func for _, each in recorder.buffer if each.is_start] == [caller.py_func, scaled]
    assert scaled("ab", 2) == "abab"


def test_a_process_says_once_that_it_compiles_and_says_nothing_when_it_need_not(tmp_path):
    (tmp_path / "script.py").write_text(ONE + "one(1)\none(1.0)\n")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, tmp_path / "script.py"]
    first, second = (subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2))
    assert (first.stdout, first.stderr.count("Compiling"), second.stderr) == ("", 1, "")
