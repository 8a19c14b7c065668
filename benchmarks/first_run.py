"""What a newcomer waits for: whole commands, with nothing compiled."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from timing import Figure

IMPORTS = [sys.executable, "-c", "import gymnasium, numba, pandas, scipy.stats"]
COMMAND = Path(sys.executable).with_name("bandit-envs")
RUN = "run BestArm-v0 --agent auto --agent top-two --agent ah-race --jobs 1"
EPISODE = """
import gymnasium as gym
from bandit_envs.agents import as_policy
env = gym.make("BestArm-v0", means=[0.9, 0.7, 0.5], distribution="bernoulli")
policy = as_policy("auto", env)
observation, info = env.reset(seed=0)
while not info:
    observation, _, _, _, info = env.step(policy.predict(observation)[0])
"""
STUDY = """
import random
from bandit_envs.evaluation import find_best
random.seed(0)
find_best({str(mean): lambda mean=mean: random.random() < mean for mean in (0.9, 0.7, 0.5)}, bounds=(0, 1))
"""


def first_runs() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "scores.csv")
        rewards = np.random.default_rng(0).random((200, 5)) < np.linspace(0.4, 0.6, 5)
        pd.DataFrame(rewards.astype(int), columns=list("abcde")).to_csv(table, index=False)
        for work, command, target in (
            (f"`{RUN}`", [COMMAND, *RUN.split()], 9),
            ("one episode of auto through Gymnasium", [sys.executable, "-c", EPISODE], 1.5),
            ("`advise` on 5 arms", [COMMAND, "advise", table, "--arms-in-columns"], 1.5),
            ("find_best on 3 arms", [sys.executable, "-c", STUDY], 1.5),
        ):
            ratio = statistics.median(_cold_seconds(command) / _cold_seconds(IMPORTS) for _ in range(3))
            yield Figure(f"{work}, nothing compiled: CPU time / the imports'", ratio, target, at_most=True)


def _cold_seconds(command: Sequence[str | Path]) -> float:
    before = _childrens_seconds()
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, env=environment, cwd=cache, check=True, capture_output=True)
    return _childrens_seconds() - before


def _childrens_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
