"""With NUMBA_DISABLE_JIT=1, for a debugger, the kernels run as plain Python."""

import json
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from bandit_envs.evaluation import evaluate

pytestmark = pytest.mark.slow


def played():
    race = evaluate("BestArm-v0", "ah-race", means=[0.9, 0.1], episodes=3, jobs=1)
    envs = gym.make_vec("BestArm-v0", 2, n_arms=3)
    envs.reset(seed=0)
    steps = [envs.step(np.full(2, action))[0]["means"].tolist() for action in (0, 1, 3, 0, 2)]
    return [steps, race.episodes[["samples", "rounds", "max_pulls"]].to_dict("list")]


def spent_on_the_top():
    """This agent takes logs of 0. Compiled code reorders its sums, so near ties may fall otherwise there."""
    top = evaluate("TopK-v0", "auto", means=[0.9, 0.1, 0.2, 0.8], k=2, budget=400, episodes=2, jobs=1)
    return top.episodes["samples"].tolist()


def test_runs_and_vector_envs_give_what_compiled_code_gives():
    printed = subprocess.check_output([sys.executable, __file__], env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert json.loads(printed) == [played(), [400, 400]]


if __name__ == "__main__":
    print(json.dumps([played(), spent_on_the_top()]))
