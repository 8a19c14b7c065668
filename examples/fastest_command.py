"""Find the command that is usually the fastest, by timing them side by side.

Timings have no upper bound, so the commands are compared by who wins more rounds. That holds while the machine's speed
wanders. The calls are made one at a time, since commands that run together would slow one another.
"""

import subprocess
import sys
import time
from functools import partial

from bandit_envs import find_best

PYTHON = [sys.executable, "-I", "-S", "-c"]
COMMANDS = {
    "formula": [*PYTHON, "n = 100_000; print(n * (n - 1) // 2)"],
    "sum": [*PYTHON, "print(sum(range(100_000)))"],
    "generator": [*PYTHON, "print(sum(number for number in range(100_000)))"],
}


def milliseconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - started)


timers = {name: partial(milliseconds, command) for name, command in COMMANDS.items()}
budget = int(sys.argv[1]) if sys.argv[1:] else 2000  # the most commands to run
print(find_best(timers, by="wins", minimize=True, epsilon=0.5, budget=budget))
