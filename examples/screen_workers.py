"""Hire the 5 most accurate of 60 crowd workers with 1,200 golden tasks, whose answers come back late and out of order.

The workers are simulated here. In real use, `answer_task` is your crowdsourcing platform.
"""

import numpy as np

from bandit_envs import Study

rng = np.random.default_rng(0)
accuracy = {f"worker {number}": rng.beta(5, 2) for number in range(1, 61)}


def answer_task(worker: str) -> bool:
    return bool(rng.random() < accuracy[worker])


# OptMAI spends a fixed budget well and promises nothing. Without `agent`, the study samples until it has a proof.
study = Study(accuracy, k=5, bounds=(0, 1), budget=1200, agent="optmai")
while requests := study.ask(20):
    for place in rng.permutation(len(requests)):
        study.tell(requests[place], answer_task(requests[place].arm))

result = study.result
hired, best = [accuracy[worker] for worker in result.leader], sorted(accuracy.values())[-5:]
print(f"{result.outcome} after {result.samples:,} tasks: hire {', '.join(result.leader)}.")
print(f"The busiest worker did {max(result.counts.values())} tasks.")
print(f"Their true accuracy is {np.mean(hired):.3f}; that of the best five is {np.mean(best):.3f}.")
