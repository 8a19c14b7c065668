"""Find the prompt whose answers no other prompt's beat, with a judge that compares two answers at a time.

The judge is simulated here. It favours the answer that it reads first, and often sees no difference. In real use,
`judge` draws a question, has both prompts answer it, and asks a model or a person which answer is better.
"""

import asyncio
import random

from bandit_envs import find_winner

QUALITY = {"terse": 0.0, "polite": 0.3, "step by step": 0.9, "with examples": 0.5}
BIAS_FOR_THE_FIRST, NOTICEABLE = 0.4, 0.3


async def judge(first: str, second: str) -> float:
    await asyncio.sleep(0.001)
    lead = QUALITY[first] - QUALITY[second] + BIAS_FOR_THE_FIRST + random.gauss(0, 1)
    return 0.5 if abs(lead) < NOTICEABLE else float(lead > 0)


# With log="duels.csv", the same call would go on after a crash, and pay for no duel twice.
print(find_winner(QUALITY, judge, concurrency=16, retries=2, timeout=60))
