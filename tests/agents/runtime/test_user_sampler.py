"""A user's own sampler, compiled, and the pairings that the compiled loop plays."""

import copy
import random
from random import randrange

import cloudpickle
import numpy as np
import pytest

from bandit_envs import Pull
from bandit_envs.agents import compiled, with_stopping
from support import play

pytestmark = pytest.mark.slow

ARMS = {"means": [0.0, 0.6, 1.0]}
WEIGHTS = np.ones(3)
GENERATOR = np.random.default_rng(0)


def bonus(counts, scale):
    return scale * WEIGHTS / np.sqrt(counts)


def optimistic(stats, rng, scale=3.0):
    """This has a helper, a global, a default, a draw and a division by 0. On four arms it names a fifth."""
    if len(stats.counts) == 4:
        return 4
    return (stats.means + bonus(stats.counts, scale) * (1 + rng.random())).argmax()


class Plain:
    def reset(self, problem, rng):
        self.rng = rng

    def act(self, stats):
        with np.errstate(divide="ignore"):
            return Pull(optimistic(stats, self.rng))


@pytest.fixture(scope="module")
def sampler():
    return compiled(optimistic)


def assert_same_episode(one, other):
    np.testing.assert_equal((one.tally, one.verdict), (other.tally, other.verdict))
    assert one.progress.rounds == other.progress.rounds


@pytest.mark.parametrize(("budget", "outcome"), [(10, "undecided"), (10**5, "correct")])
def test_a_compiled_sampler_plays_the_episodes_of_the_plain_function(sampler, budget, outcome):
    for seed in range(3):
        fast, plain = (
            play(with_stopping(each), "BestArm-v0", seed, budget=budget, **ARMS) for each in (sampler, Plain())
        )
        assert_same_episode(fast, plain)
        assert fast.verdict.outcome == outcome


def test_copies_play_alike_and_a_later_change_to_a_global_is_not_seen(sampler, monkeypatch):
    agent = with_stopping(sampler)
    before = play(agent, "BestArm-v0", **ARMS)
    assert agent.program() is not None
    monkeypatch.setitem(globals(), "WEIGHTS", np.zeros(3))
    for twin in (copy.deepcopy(agent), cloudpickle.loads(cloudpickle.dumps(agent))):
        assert_same_episode(play(twin, "BestArm-v0", **ARMS), before)


def test_an_arm_that_does_not_exist_is_an_illegal_move(sampler):
    with pytest.raises(ValueError, match="there is no arm 4"):
        play(with_stopping(sampler), "BestArm-v0", n_arms=4)


def writes(stats):
    stats.counts[0] = 1
    return 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("top-two", "takes a plain function"),
        (lambda stats, problem: 0, r"must take \(stats\) or \(stats, rng\)"),
        (lambda stats: stats.means[0], "must always return one arm"),
        (writes, "numba cannot compile writes"),
        (lambda stats: np.random.randint(2), "global generator"),  # noqa: NPY002
        (lambda stats: random.randrange(2), "global generator"),
        (lambda stats: randrange(2), "global generator"),
        (lambda stats: GENERATOR.integers(2), "global generator"),
    ],
)
def test_what_cannot_be_compiled_or_repeated_is_refused_at_once(function, message):
    with pytest.raises(ValueError, match=message):
        compiled(function)


@pytest.mark.parametrize("threshold", [None, "kaufmann-koolen"])
def test_both_loops_pair_a_built_in_sampler_alike_also_after_it_has_answered(threshold):
    agent = with_stopping("top-two,threshold=falling", threshold)
    for seed in range(3):
        fast, plain = (play(agent, "BestArm-v0", seed, compiled=each, **ARMS) for each in (True, False))
        assert agent.program() is not None
        assert_same_episode(fast, plain)
