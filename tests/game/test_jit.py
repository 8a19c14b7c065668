"""What the kernels need of numba's private parts. Run these before raising the upper bound on its version."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from bandit_envs.jit import allocating_kernel, kernel

DOUBLE = """
from bandit_envs.jit import kernel

@kernel
def double(number):
    return 2 * number

print(double(21), double.stats.cache_hits.total())
"""


@pytest.fixture
def run(tmp_path):
    """Runs a script in a new process, with a cache in `tmp_path`, and gives the words that it prints."""

    def run_script(source, *arguments, **variables):
        script = tmp_path / "script.py"
        if not script.exists():
            script.write_text(source)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        return subprocess.check_output([sys.executable, script, *arguments], env=environment, text=True).split()

    return run_script


def test_a_second_process_loads_a_kernel_from_the_folder_that_the_source_names(run, tmp_path):
    assert run(DOUBLE) == ["42", "0"]
    assert run(DOUBLE) == ["42", "1"]
    (index,) = tmp_path.glob("cache/kernels-*/*/*.nbi")
    assert index.with_name("lock").exists()


def test_only_an_allocating_kernel_may_allocate():
    def zeros(size):
        return np.zeros(size).sum()

    with pytest.raises(numba.TypingError, match="zeros"):
        kernel(zeros)(3)
    assert allocating_kernel(zeros)(3) == 0


def test_a_users_own_cache_folder_is_left_as_it_was(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(lambda: 1)
    assert str(tmp_path) == numba.config.CACHE_DIR
