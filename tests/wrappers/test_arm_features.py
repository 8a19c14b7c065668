import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.stats import StatArrays
from bandit_envs.wrappers import ArmFeatures, Shield, arm_features
from bandit_envs.wrappers.arm_features import ArmEncoder
from support import new_game


def features(env_id, counts, means, variances=None, **arguments):
    problem = new_game(env_id, n_arms=len(counts), **arguments).problem
    blank = np.zeros((1, len(counts)))
    seen = StatArrays(
        np.array([counts]), np.array([means], float), blank if variances is None else np.array([variances])
    )
    return ArmEncoder(problem).features(EpisodeView(seen, blank, None, blank))[0]


def test_the_columns_are_what_the_manual_says():
    rows = features("TopK-v0", [8, 3, 0], [0.75, 0.0, 0.0], k=1, budget=44)
    posteriors = stats.beta([7, 1, 1], [3, 4, 1])
    deviations = posteriors.std()
    expected = {
        "OWN_Z": np.array([0.2, 0.5, 0.2]) / deviations - 1.5,
        "PAIR_Z": np.array([0.2, 0.5, 0.2]) / np.hypot(deviations, deviations[[2, 0, 0]]) - 1.5,
        "PULLS": [-0.2, 0.6, 3],
        "DEVIATION": 6 * (deviations / 0.5) ** 0.25 - 4.5,
        "SKEW": posteriors.stats("s") * [-1, 1, 1] * np.array([12 / 22, 7 / 12, 4 / 6]),  # about half the skewness
        "MEAN": (posteriors.mean() - 0.5) / 0.5,
        "SIDE": [1, -1, -1],
        "OPEN": 0,
        "BORDER": 0.2,
        "SPENT": -0.5,
        "LEFT": np.log(11.5) - 2,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(rows[:, getattr(arm_features, name)], values, atol=1e-5, err_msg=name)
    tails = 2 * stats.norm.sf(expected["PAIR_Z"] + 1.5).sum()
    assert rows[0, arm_features.DOUBT] == pytest.approx(np.log(tails) / 2, abs=0.05)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("BestArm-v0", {}), ("BestArm-v0", {"deviations": 1}), ("TopK-v0", {"k": 2}), ("Threshold-v0", {})],
)
def test_the_rows_follow_their_arms_also_through_ties(env_id, arguments):
    given = np.array([[4, 4, 0, 9, 4], [0.5, 0.5, 0.0, 1.0, 0.25], [0.25, 0.25, 0.0, 0.0, 0.2]])

    def in_order(order):
        counts, means, variances = given[:, order]
        return features(env_id, counts.astype(int), means, variances, **arguments)

    order = [3, 1, 4, 2, 0]
    np.testing.assert_allclose(in_order(order), in_order(range(5))[order], atol=1e-6)


def test_a_problem_ten_times_the_size_gives_the_same_rows():
    counts, means = [9, 5, 5, 2], [0.9, 0.6, 0.4, 0.0]
    large = features("TopK-v0", counts * 10, means * 10, k=20)
    np.testing.assert_allclose(large[:4], features("TopK-v0", counts, means, k=2), atol=1e-6)


def test_in_a_ranking_an_arm_is_measured_against_its_nearest_neighbour():
    rows = features("Ranking-v0", [1, 1, 1], [3.0, 0.0, 1.0], sigma=1)
    np.testing.assert_allclose(rows[:, arm_features.OWN_Z] + 1.5, [2, 1, 1])


def test_an_unknown_noise_is_estimated_in_any_unit():
    def in_units(unit):
        return features("BestArm-v0", [20, 20], [unit, 0], [unit**2, 9 * unit**2], deviations=1)

    np.testing.assert_allclose(in_units(1000.0), in_units(1.0), atol=1e-5)
    quiet, noisy = (in_units(1.0)[:, arm_features.DEVIATION] + 4.5) ** 4
    assert noisy / quiet == pytest.approx(2.5, abs=0.1)


def test_an_arm_is_closed_once_it_is_picked_or_the_proof_is_done_with_it():
    picking = ArmFeatures(gym.make("TopK-v0", n_arms=3, k=2))
    picking.reset(seed=0)
    assert picking.step(4)[0][:, arm_features.OPEN].tolist() == [0, -1, 0]
    proving = ArmFeatures(Shield(gym.make("BestArm-v0", means=[0, -99, 0])))
    proving.reset(seed=0)
    assert [proving.step(arm)[0] for arm in range(3)][-1][:, arm_features.OPEN].tolist() == [0, -1, 0]
