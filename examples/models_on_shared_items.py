"""Find the best of eight models on 1,000 shared questions, with 16 slow and flaky calls in flight.

The API is simulated here. In real use, `ask` asks a model and grades its answer. Run it twice: the second
run finds every score in the log, and pays for nothing.
"""

import asyncio
from functools import partial

import numpy as np

from bandit_envs import find_best

SKILLS = {f"model {letter}": skill for letter, skill in zip("ABCDEFGH", np.linspace(1.5, -1, 8), strict=True)}
rng = np.random.default_rng(0)
difficulties = {f"question {number}": rng.normal() for number in range(1000)}
is_right = {
    (model, question): skill + rng.normal(0, 0.5) > difficulty
    for model, skill in SKILLS.items()
    for question, difficulty in difficulties.items()
}


async def ask(model: str, question: str) -> bool:
    await asyncio.sleep(rng.uniform(0.005, 0.02))
    if rng.random() < 0.01:
        raise ConnectionError("the server is busy")
    return is_right[model, question]


models = {model: partial(ask, model) for model in SKILLS}
calls = {"concurrency": 16, "timeout": 30, "retries": 5}
result = find_best(models, items=list(difficulties), bounds=(0, 1), log="results/cells.csv", **calls)
print(result)
