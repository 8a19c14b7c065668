"""Any sampler with any stopping rule."""

import math

import numpy as np
import pytest
from scipy.special import rel_entr

from bandit_envs.agents import make_agent, with_stopping
from bandit_envs.evaluation import evaluate
from support import Sweep, first, new_game, play

pytestmark = pytest.mark.slow

GAUSSIAN = {"means": [1.0, 0.0]}
UNKNOWN = GAUSSIAN | {"deviations": 1}
BERNOULLI = GAUSSIAN | {"distribution": "bernoulli"}
LINEAR = {"features": np.eye(2), "theta": [1, 0]}


def round_robin(stats):
    return stats.counts.argmin()


def ten(pulls, delta):
    return 10.001


def guarantee_on(agent, env_id="BestArm-v0", **arguments):
    agent.reset(new_game(env_id, **arguments).problem, np.random.default_rng(0))
    return agent.guarantee


@pytest.mark.parametrize(
    ("threshold", "arguments", "kind", "assumptions"),
    [
        (None, GAUSSIAN, "proved", {"sub-Gaussian noise"}),
        (None, UNKNOWN, "proved", {"Gaussian rewards"}),
        (None, BERNOULLI | {"sigma": "unknown"}, "approximate", set()),
        (None, LINEAR, "proved", {"sub-Gaussian noise", "linear means"}),
        ("mixture", LINEAR, "proved", {"sub-Gaussian noise"}),
        ("ellipsoid", LINEAR, "proved", {"sub-Gaussian noise", "linear means"}),
        ("student", UNKNOWN, "proved", {"Gaussian rewards"}),
        ("student", GAUSSIAN, "approximate", set()),
        ("student", BERNOULLI, "approximate", set()),
        ("kaufmann-koolen", GAUSSIAN, "published", {"sub-Gaussian noise"}),
        ("heuristic", UNKNOWN, "heuristic", set()),
        ("falling", GAUSSIAN, "heuristic", set()),
        (ten, GAUSSIAN, "heuristic", set()),
    ],
)
def test_a_pairing_has_the_guarantee_of_its_rule(threshold, arguments, kind, assumptions):
    guarantee = guarantee_on(with_stopping("uniform", threshold), **arguments)
    assert (guarantee.kind, guarantee.assumptions, guarantee.is_told_more) == (kind, assumptions, False)


def test_a_sampler_that_is_told_more_keeps_the_pairing_a_reference():
    assert guarantee_on(with_stopping("ucb-e,h=5"), **GAUSSIAN).is_told_more


@pytest.mark.parametrize(
    ("threshold", "env_id", "arguments", "message"),
    [
        ("mixture", "BestArm-v0", UNKNOWN, "needs sigma"),
        ("kaufmann-koolen", "BestArm-v0", UNKNOWN, "needs sigma"),
        ("kaufmann-koolen", "Ranking-v0", GAUSSIAN, "is for BestArm-v0"),
        ("ellipsoid", "BestArm-v0", GAUSSIAN, "needs linear arms"),
        (ten, "BestArm-v0", {"paired": True, "n_items": 9}, "needs independent arms"),
        (lambda pulls, delta: None, "BestArm-v0", GAUSSIAN, "after 2 pulls it returned None"),
        ("mixtrue", "BestArm-v0", GAUSSIAN, "did you mean 'mixture'"),
        (3.0, "BestArm-v0", GAUSSIAN, "a function of"),
    ],
)
def test_a_rule_that_does_not_fit_is_refused(threshold, env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(env_id, with_stopping(round_robin, threshold), episodes=1, jobs=1, **arguments)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("BestArm-v0", GAUSSIAN),
        ("BestArm-v0", LINEAR),
        ("Ranking-v0", GAUSSIAN),
        ("TopK-v0", GAUSSIAN | {"k": 1, "fixed_budget": False}),
    ],
)
def test_a_function_is_the_threshold_of_the_likelihood_ratio(env_id, arguments):
    def ratio(pulls):
        return (1 + 0.25) ** 2 / (2 * 2**2 * (1 / (pulls // 2) + 1 / (pulls - pulls // 2))) if pulls > 1 else 0

    agent = with_stopping(round_robin, lambda pulls, delta: math.log(math.log(pulls) / delta))
    game = play(agent, env_id, noise_free=True, distribution="gaussian", sigma=2, epsilon=0.25, **arguments)
    assert game.stats.total == first(lambda pulls: pulls > 1 and ratio(pulls) > math.log(math.log(pulls) / 0.05))


@pytest.mark.parametrize("mean", [0.8, 0.3])
def test_a_side_has_the_likelihood_ratio_of_its_rewards(mean):
    null = 0.5 - math.copysign(0.1, mean - 0.5)
    divergences = {"bernoulli": rel_entr(mean, null) + rel_entr(1 - mean, 1 - null), "gaussian": 2 * (mean - null) ** 2}
    for family, divergence in divergences.items():
        arguments = {"means": mean, "threshold": 0.5, "epsilon": 0.1, "distribution": family, "noise_free": True}
        assert play(with_stopping(round_robin, ten), "MeanSign-v0", **arguments).stats.total == 10.001 // divergence + 1


@pytest.mark.parametrize("threshold", ["heuristic", "kaufmann-koolen"])
def test_a_built_in_sampler_keeps_sampling_its_own_way_under_another_rule(threshold):
    agents = [with_stopping("top-two,sampler=eb-tci", threshold), f"top-two,sampler=eb-tci,threshold={threshold}"]
    for seed in range(5):
        counts = [play(agent, "BestArm-v0", seed, means=[1, 0.7, 0.2]).stats.counts.tolist() for agent in agents]
        assert counts[0] == counts[1]


def test_the_sampler_that_was_lent_still_stops():
    sampler = make_agent("top-two")
    with_stopping(sampler, ten)
    assert play(sampler, "BestArm-v0", **GAUSSIAN).verdict.outcome == "correct"


def test_a_pairing_is_named_for_its_parts():
    agents = [with_stopping("eb-tc", "heuristic"), with_stopping(Sweep), with_stopping(round_robin, ten)]
    names = ["with_stopping(eb-tc, heuristic)", "with_stopping(Sweep)", "with_stopping(round_robin, ten)"]
    assert evaluate("BestArm-v0", agents, episodes=1, jobs=1, **GAUSSIAN).summary["agent"].tolist() == names


@pytest.mark.parametrize("threshold", [lambda pulls, delta, n_arms: 1.0, lambda stats, problem: stats.counts.min()])
def test_a_threshold_that_wants_other_arguments_is_told_what_it_gets(threshold):
    with pytest.raises(ValueError, match=r"called with two numbers.*Your own stopping rule"):
        play(with_stopping("top-two", threshold=threshold), "BestArm-v0")
