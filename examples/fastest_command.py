"""Find the fastest of some real commands, by timing them. Timings have no upper bound, so sigma is unknown.

The guarantee is approximate, and assumes that the machine's speed does not drift. The calls are made one at a time,
since commands that run together would slow one another.
"""

import subprocess
import sys
import time
from functools import partial

from bandit_envs.evaluation import find_best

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
print(find_best(timers, sigma="unknown", minimize=True, epsilon=0.5, budget=budget))
