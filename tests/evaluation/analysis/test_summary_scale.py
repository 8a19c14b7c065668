"""The harness measures the same in any units."""

import warnings

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import advise, evaluate, lower_bound

MEANS = np.array([3.0, 2.0, 1.0, 0.0])


def test_a_tiny_gap_is_no_tie():
    tiny = {"means": MEANS * 1e-13, "sigma": 1e-13}
    assert lower_bound("BestArm-v0", **tiny) == pytest.approx(lower_bound("BestArm-v0", means=MEANS, sigma=1))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ResourceWarning)
        episodes = evaluate("BestArm-v0", ["auto"], episodes=1, **tiny).episodes
    assert episodes["h1"].item() == pytest.approx((1 + 1 / 4 + 1 / 9) * 1e26)


def test_top_k_is_scored_alike_at_a_tiny_scale():
    shared = {"episodes": 50, "k": 2, "budget": 4, "distribution": "gaussian"}
    plain, tiny = (
        evaluate("TopK-v0", ["uniform"], means=MEANS * scale, sigma=3 * scale, **shared).summary for scale in (1, 1e-13)
    )
    for measure in ("precision", "explore_k_rate"):
        assert tiny[measure].item() == plain[measure].item() < 1


def test_a_table_far_from_zero_keeps_its_means():
    rewards = np.tile([0.0, 1.0, 1.0, 0.5], 5000)
    table = pd.DataFrame({"arm": ["a", "b"] * 10_000, "reward": 9e13 + rewards})
    assert (advise(table, sigma=1).arms["mean"] - 9e13).tolist() == [0.75, 0.5]
