"""A paper's experimental section: a new agent, three baselines, two instances, a sweep, a table and two figures."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from bandit_envs import Problem, Pull, Stats, evaluate
from bandit_envs.agents import with_stopping


class PerturbedDuel:
    """The new method: perturb the means more as time goes on, and pull the less sampled of the top two."""

    def reset(self, problem: Problem, rng: Generator) -> None:
        self.problem = problem
        self.rng = rng

    def act(self, stats: Stats) -> Pull:
        if stats.total == 0:
            return Pull(np.arange(self.problem.n_arms))
        errors = self.problem.sigma * np.sqrt(np.log(stats.total) / stats.counts)
        pair = self.rng.normal(stats.means, errors).argsort()[-2:]
        arm = pair[stats.counts[pair].argmin()]
        return Pull(arm, times=1 + stats.counts[arm] // 20)


agents = {
    "Ours": with_stopping(PerturbedDuel),  # the proved stopping rule, which the baselines use too
    "Track-and-Stop": "track-and-stop",
    "EB-TCI": "top-two,sampler=eb-tci",
    "KL-LUCB": "kl-lucb",
}
instances = {"spread": [1, 0.8, 0.6, 0.4, 0.2], "flat": [1, 0.7, 0.7, 0.7, 0.7]}
sweep = {"means": instances, "delta": [0.1, 0.01, 0.001, 0.0001]}
results = evaluate("BestArm-v0", agents, sweep=sweep, checkpoints=range(10, 101, 10), episodes=200, out="results/paper")

print(results.table("mean_samples", "markdown"))
Path("results/paper/pulls.tex").write_text(results.table("mean_samples", "latex"))

figure = results.figure("sweep-delta", "means=spread")
figure.axes[0].set_ylabel("pulls")
figure.savefig("results/paper/pulls-against-delta.pdf")
results.figure("error-curve", "means=flat, delta=0.01").savefig("results/paper/error-against-pulls.pdf")
