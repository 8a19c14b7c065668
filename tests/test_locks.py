"""File systems without flock, and locks whose holder never lets go."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest
from filelock import SoftFileLock

from bandit_envs.evaluation import load_results
from bandit_envs.evaluation.harness import make_plan, run_plan
from support import Sweep

pytestmark = pytest.mark.slow

KERNEL = """
import errno, fcntl, pathlib, sys, time

def unsupported(*arguments):
    raise OSError(getattr(errno, sys.argv[1]), "no locks here")

if sys.argv[1] != "held":
    fcntl.flock = unsupported
from bandit_envs.jit import hot_kernel

@hot_kernel
def double(number):
    return 2 * number

if sys.argv[1] == "held":
    clock = time.perf_counter
    time.perf_counter = time.monotonic = lambda: 100 * clock()  # so that its patience ends soon
    holder = open(pathlib.Path(double.stats.cache_path, "lock"), "w")
    fcntl.flock(holder, fcntl.LOCK_EX)
print(double(21))
"""


@pytest.mark.parametrize("trouble", ["ENOSYS", "held"])
def test_kernels_go_on_without_their_cache(trouble, tmp_path):
    (tmp_path / "script.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    command = [sys.executable, tmp_path / "script.py", trouble]
    assert subprocess.check_output(command, env=environment, text=True, timeout=120) == "42\n"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_run_is_stored_and_a_second_one_turned_away(code, tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(code, os.strerror(code))

    def run(episodes):
        plan = make_plan("BestArm-v0", [Sweep(1)], episodes, 0, {})
        return run_plan(plan, out=tmp_path, report=False)

    run(1)
    monkeypatch.setattr(fcntl, "flock", unsupported)
    run(2)
    assert len(load_results(tmp_path).episodes) == 2
    with SoftFileLock(tmp_path / ".running"), pytest.raises(ValueError, match=r"another run.*delete .*\.running"):
        run(3)
