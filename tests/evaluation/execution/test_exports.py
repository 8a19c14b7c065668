"""The harness's names are imported when they are first used."""

import subprocess
import sys


def test_a_worker_starts_without_pandas():
    script = "import sys, bandit_envs.evaluation.execution.worker; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
