import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from bandit_envs.evaluation import load_results
from support import COMMAND, untimed

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_figures")]

distributed = pytest.importorskip("distributed")

# On the worker that is doomed, it says that it has begun and then waits to be killed.
AGENT = """
import os, pathlib, time
from bandit_envs import Answer, Pull
from helper import TIMES

class Mine:
    def reset(self, problem, rng):
        if "DOOMED" in os.environ:
            pathlib.Path(os.environ["DOOMED"]).touch()
            time.sleep(600)
    def act(self, stats):
        return Answer(int(stats.means.argmax())) if stats.total else Pull(range(2), TIMES)
"""
CRASHING = """
import os

class Crashing:
    def reset(self, problem, rng):
        os._exit(3)
    def act(self, stats):
        pass
"""
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder that has neither the agent nor the data."""
    folder = tmp_path_factory.mktemp("workers")
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as scheduler, distributed.Client(scheduler) as client:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--nthreads", "1", "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [
            subprocess.Popen(command, cwd=folder, env=os.environ | extra, start_new_session=True)
            for extra in ({"DOOMED": str(folder / "begun")}, {})
        ]
        try:
            client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers[0], folder / "begun"
        finally:
            for worker in workers:
                with suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, cli, tmp_path):
    address, doomed, begun = cluster
    (tmp_path / "mine.py").write_text(AGENT)
    (tmp_path / "helper.py").write_text("TIMES = 3")
    (tmp_path / "scores.csv").write_text("arm,reward\na,0.1\na,0.9\nb,0.2\nb,0.4\n")
    run = "run BestArm-v0 --data scores.csv --agent mine.py:Mine --agent uniform --episodes 300 --out"
    with ThreadPoolExecutor() as pool:
        remote = pool.submit(subprocess.run, [*COMMAND, *run.split(), "remote", "--scheduler", address], timeout=240)
        while not begun.exists() and not remote.done():
            time.sleep(0.1)
        assert not remote.done()
        os.killpg(doomed.pid, signal.SIGKILL)
    assert remote.result().returncode == cli(f"{run} local").status == 0
    assert untimed(tmp_path / "remote/episodes.csv").equals(untimed(tmp_path / "local/episodes.csv"))


def test_a_worker_that_is_a_daemon_plays_and_survives_a_crash(cli, tmp_path):
    """Dask's workers are daemons by default."""
    (tmp_path / "mine.py").write_text(CRASHING)
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as scheduler,
        distributed.Client(scheduler) as client,
    ):
        assert list(client.run(lambda: multiprocessing.current_process().daemon).values()) == [True]
        agents = "--agent mine.py:Crashing --agent uniform"
        run = cli(f"run BestArm-v0 {agents} --episodes 3 --out out --scheduler {scheduler.scheduler_address}")
    assert run.status == 1
    assert "killed its worker process (EXIT(3))" in run.err
    assert load_results("out").episodes["agent"].tolist() == ["uniform"] * 3
