"""The baselines of Garivier and Kaufmann."""

import math

import pytest

from bandit_envs.evaluation import evaluate
from support import assert_mean, first, play

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("spec", "factor"), [("chernoff-racing", 4), ("kl-racing", 8)])
def test_a_race_drops_the_worst_arm_at_its_threshold(spec, factor):
    def rounds_for(gap, pulls_by):
        return first(lambda rounds: rounds * gap**2 / factor > math.log((1 + math.log(pulls_by(rounds))) / 0.05))

    early = rounds_for(1.0, lambda rounds: 3 * rounds)
    late = rounds_for(0.5, lambda rounds: early + 2 * rounds)
    counts = play(spec, "BestArm-v0", noise_free=True, means=[1, 0.5, 0], sigma=1).stats.counts
    assert counts.tolist() == [late, late, early]


def test_best_challenger_takes_the_published_pulls():
    arguments = {"means": [0.3, 0.21, 0.2, 0.19, 0.18], "distribution": "bernoulli", "delta": 0.1}
    results = evaluate("BestArm-v0", "best-challenger,threshold=heuristic", episodes=500, jobs=1, **arguments)
    assert_mean(results.episodes["samples"], 1370, 15)
