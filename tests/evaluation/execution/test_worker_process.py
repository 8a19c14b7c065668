"""A worker keeps what it was sent, and no process outlives a run that is killed."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from bandit_envs.evaluation.execution.schedule import Work
from bandit_envs.evaluation.execution.worker import LocalWorker
from bandit_envs.evaluation.harness import make_plan
from support import Sweep

pytestmark = pytest.mark.slow

RUN = """
import ctypes, os
from bandit_envs.evaluation import evaluate

class Stuck:
    def reset(self, problem, rng):
        print("ready", flush=True)
        ctypes.PyDLL(None).sleep(600)  # which keeps the GIL
    def act(self, stats):
        pass

evaluate("BestArm-v0", [Stuck()], episodes=1, jobs=1, timeout=1000)
"""
# A worker's interpreter runs this first, and goes on only when its parent is dead.
SLOW_START = """
import os, sys, time
if "--process-name" in sys.orig_argv:
    parent = os.getppid()
    time.sleep(0.3)  # for the parent to send what the worker needs
    print("ready", flush=True)
    while os.getppid() == parent:
        time.sleep(0.01)
"""


@pytest.mark.parametrize("is_starting", [True, False], ids=["starting", "in one C call"])
def test_workers_end_with_a_killed_run(is_starting, tmp_path):
    if is_starting:
        (tmp_path / "sitecustomize.py").write_text(SLOW_START)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    run = subprocess.Popen(
        [sys.executable, "-c", RUN],
        env=os.environ | {"PYTHONPATH": path, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        assert run.stdout.readline() == "ready\n"
        run.kill()
        run.communicate(timeout=30)  # which waits for every process that holds the pipes
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)


@pytest.fixture
def worker():
    worker = LocalWorker()
    worker.wait_until_ready()
    yield worker
    worker.stop()


def packed(agent):
    (assignment,) = make_plan("BestArm-v0", [agent], 2, 0, {}).assignments
    return Work(assignment, 0, [range(2)]).pack()


def test_a_worker_that_grows_is_not_replaced(worker):
    """This needs a private setting of loky's, which a release of joblib could rename."""
    pytest.importorskip("psutil")  # without which loky looks for no leak

    class Hoarder(Sweep):
        def reset(self, problem, rng):
            if not hasattr(self, "hoard"):
                self.hoard = b"x" * 400_000_000  # loky allows 300 MB
                time.sleep(1.1)  # and looks at most once a second

    work = packed(Hoarder())
    assert [worker.play(work, range(episode, episode + 1)).fault for episode in range(2)] == [None, None]


def test_an_agent_that_cannot_be_loaded_never_gets_the_last_ones_episodes(worker):
    """On a cluster, a second chunk is on its way before the first one's fault is known."""

    class Unloadable(Sweep):
        def __setstate__(self, state):
            raise RuntimeError("not here")

    assert len(worker.play(packed(Sweep()), range(2)).rows) == 2
    work = packed(Unloadable())
    for episode in range(2):
        chunk = worker.play(work, range(episode, episode + 1))
        assert chunk.rows == []
        assert "could not be loaded" in chunk.fault.message


def test_a_worker_starts_without_pandas():
    script = "import sys, bandit_envs.evaluation.execution.worker; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
