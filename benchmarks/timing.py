"""Clocks, yardsticks and the form of a result. Every figure is a ratio of two things that are timed in one run."""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from bandit_envs.evaluation import evaluate
from bandit_envs.jit.clock import CLOCK

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
Work = Callable[[], float]  # returns how many things it did


class Figure(NamedTuple):
    work: str
    value: float
    target: float
    at_most: bool = False
    note: str = ""

    @property
    def is_met(self) -> bool:
        return self.value <= self.target if self.at_most else self.value >= self.target


def relative_rate(work: Work, yardstick: Work, repeats: int = 5) -> float:
    """The median ratio of two rates, after one warm-up each."""
    work()
    yardstick()
    return compare(work, yardstick, repeats)[1]


def compare(work: Work, yardstick: Work, repeats: int) -> tuple[float, float]:
    """The work's median rate, and its median ratio to the other. They take turns, so that a busy machine slows both."""
    rates, others = np.array([(_rate(work), _rate(yardstick)) for _ in range(repeats)]).T
    return float(np.median(rates)), float(np.median(rates / others))


def _rate(work: Work) -> float:
    started = time.process_time()
    return work() / (time.process_time() - started)


def lasting(work_of: Callable[[int], Work], seconds: float = 0.25) -> Work:
    """The work, warmed up, in a size that takes about `seconds`, so that what a call costs once hardly counts."""
    size, is_warm = 1, False
    while True:
        work, started = work_of(size), CLOCK.seconds()
        work()
        took = CLOCK.seconds() - started
        if took > (seconds / 4 if is_warm else 8 * seconds):  # A first call may spend a second on imports.
            return work_of(math.ceil(size * seconds / took))
        size, is_warm = math.ceil(size * seconds / 2 / took), True


def normal_draws() -> float:
    rng, array = np.random.default_rng(0), np.empty(10**5)
    for _ in range(200):
        rng.standard_normal(out=array)
    return 200 * len(array)


def steps_of(env_id: str, choices: int, steps: int = 30_000) -> Work:
    """Random actions among the first `choices`, with a reset whenever an episode ends."""
    return stepping(gym.make(env_id), np.random.default_rng(0).integers(choices, size=steps).tolist())


def stepping(env: Any, actions: list[Any]) -> Work:
    def work() -> float:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def vector_steps(
    env_id: str,
    choices: int,
    length: int = 10**9,
    copies: int = 1024,
    steps: int = 1000,
    wrap: Callable[[Any], Any] = lambda envs: envs,
) -> Work:
    """Random actions among the first `choices` and, once in `length` steps, the one after them."""
    env = wrap(gym.make_vec(env_id, copies, vectorization_mode="vector_entry_point"))
    rng, shape = np.random.default_rng(0), (steps, copies)
    batches = np.where(rng.integers(length, size=shape) == 0, choices, rng.integers(choices, size=shape))
    stepped = stepping_copies(env, batches)

    def work() -> float:
        env.reset(seed=0)
        return stepped()

    return work


def stepping_copies(envs: Any, batches: np.ndarray) -> Work:
    """Each call goes on from where the copies stand."""

    def work() -> float:
        for actions in batches:
            envs.step(actions)
        return len(batches) * envs.num_envs

    return work


def cart_pole() -> Work:
    return steps_of("CartPole-v1", 2, steps=10_000)


class Row(NamedTuple):
    """A row of `survey.py`. Its work is made only if the row is chosen, and must come warmed up, as from `lasting`."""

    name: str
    work: Callable[[], Work]
    target: float  # The work's rate must be this many times the yardstick's.
    at_most: bool = False  # If so, the target limits the work's time instead, in times of the yardstick.
    yardstick: Callable[[], Work] = cart_pole


def pulls_of(env_id: str, agent: Any, episodes: int, **arguments: Any) -> Work:
    def work() -> float:
        return float(evaluate(env_id, [agent], episodes=episodes, jobs=1, **arguments).episodes["samples"].sum())

    return work


def unpack_commit(commit: str, folder: str) -> None:
    """Write an earlier commit's files, so that its code can be the yardstick."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def in_new_process(code: str, setup: str = "", clock: str = "perf_counter") -> Usage:
    """The time of `code` on that clock, and the peak memory of its process, which has run `setup` first."""
    script = (
        f"import time\n{setup}\nstarted = time.{clock}()\n{code}\n"
        # Linux's own account, since getrusage would report this process's peak if that is higher.
        f"print(time.{clock}() - started, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    seconds, peak = subprocess.check_output([sys.executable, "-c", script], text=True).split()[-2:]
    return Usage(float(seconds), int(peak) / 1000)
