"""Evaluations whose rewards depend on the request alone, so that two studies can be compared."""

import csv

import numpy as np

RATES = {"=a, with a comma": 0.8, "b\nover two lines": 0.5, "ç": 0.2}


def reward_of(name, pull, rates=RATES, seed=0):
    return float(np.random.default_rng([seed, list(rates).index(name), pull]).random() < rates[name])


class Evaluator:
    def __init__(self, crash_at=None, error=RuntimeError):
        self.calls, self.crash_at, self.error = dict.fromkeys(RATES, 0), crash_at, error
        self.arms = {name: lambda name=name: self.score(name) for name in RATES}

    def score(self, name):
        if sum(self.calls.values()) == self.crash_at:
            self.crash_at = None
            raise self.error
        self.calls[name] += 1
        return reward_of(name, self.calls[name] - 1)


def successes_first(study, batch, **instance):
    """Rewards of 1 come back at once, and those of 0 only when nothing else will."""
    while not study.done:
        study.ask(batch - len(study.pending) or 1)
        request = max(study.pending, key=lambda each: reward_of(*each, **instance))
        study.tell(request, reward_of(*request, **instance))
    return study


def finish(study, **instance):
    while request := study.ask():
        study.tell(request, reward_of(*request, **instance))
    return study.result


def logged_rewards(log):
    """The rows that hold one."""
    with open(log, newline="") as file:
        return [row for row in csv.DictReader(file) if row["event"] == "reward" and row["format"]]
