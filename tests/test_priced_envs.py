import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize

from bandit_envs.evaluation import evaluate, lower_bound, optimal_weights
from bandit_envs.wrappers import ExpectedGain, GeometricBatches, NumericInfo

EVIDENCE = 0.9 * np.log(19)  # This is kl(0.95, 0.05).


def episode(env, actions, seed=0):
    """Play the actions, and then the last one until the end. Return the first copy's rewards and last info."""
    is_vector = isinstance(env, gym.vector.VectorEnv)
    env.reset(seed=seed)
    rewards = []
    for action in [*actions, *[actions[-1]] * 1000]:
        _, reward, terminated, _, info = env.step(np.array([action] * env.num_envs) if is_vector else action)
        rewards.append(np.ravel(reward)[0])
        if np.ravel(terminated)[0]:
            return rewards, {key: value[0] for key, value in info.items()} if is_vector else info
    raise AssertionError("the episode did not end")


@pytest.fixture(params=[gym.make, gym.make_vec])
def make(request):
    return request.param


def test_a_pull_costs_its_price_and_a_wasted_move_the_mean_price(make):
    env = make("TopK-v0", means=[1, 1, 0], k=2, prices=[1, 2, 6], cost=0.5)
    rewards, info = episode(NumericInfo(env), [2, 0, 3, 3, 1, 4])
    assert rewards == [-3, -0.5, 0, -1.5, -1, 0]
    assert (info["spent"], info["samples"]) == (9, 3)


def test_the_expected_gain_pays_the_same_prices(make):
    free, priced = (
        episode(ExpectedGain(make("TopK-v0", n_arms=3, k=2, prices=[1, 2, 6], cost=cost)), [2, 0, 3, 3, 1, 4])[0]
        for cost in (0, 0.5)
    )
    assert np.subtract(priced, free) == pytest.approx([-3, -0.5, 0, -1.5, -1, 0])


def test_a_stopping_id_pays_for_all_that_it_spends(make):
    rewards, info = episode(make("BestArmStopping-v0", means=[9, 0, 0], prices=[5, 1, 1], cost=0.001), [0, 0, 0, 1])
    assert info["spent"] > info["samples"] > 3
    assert sum(rewards) == pytest.approx(-0.001 * info["spent"])


def test_the_betting_id_counts_its_waste_in_money(make):
    plain, priced = (episode(make("MeanSignBetting-v0", means=0.9, prices=each), [[0, -1]]) for each in (None, [3]))
    assert priced[0] == pytest.approx(3 * np.array(plain[0]))
    assert priced[1]["spent"] == 3 * plain[1]["samples"]


def test_a_named_instance_is_shuffled_among_arms_of_one_price(make):
    env = make("BestArm-v0", means="linear,high=4,low=1", prices=[7, 1, 7, 1])
    orders = {tuple(episode(env, [4], seed)[1]["true_means"]) for seed in range(20)}
    assert orders == {(4, 3, 2, 1), (2, 3, 4, 1), (4, 1, 2, 3), (2, 1, 4, 3)}
    assert env.unwrapped.problem.prices.tolist() == [7, 1, 7, 1]


def test_equal_prices_give_the_same_episodes_as_none(make):
    (plain, truth), (priced, info) = (episode(make("BestArm-v0", prices=each), [0, 5, 13]) for each in (None, [1] * 10))
    assert priced == plain
    assert info["true_means"].tolist() == truth["true_means"].tolist()
    assert "spent" not in truth


@pytest.mark.parametrize(
    ("means", "prices", "family", "money"),
    [
        ([0.6, 0.5], [100, 1], "gaussian", 6050),
        ([0.7, 0.6, 0.5], [10, 1, 3], "gaussian", 912.51),
        ([0.5, 0.7, 0.6], [3, 10, 1], "bernoulli", 838.06),
    ],
)
def test_the_lower_bound_has_its_known_values(means, prices, family, money):
    arguments = {"means": means, "prices": prices, "distribution": family}
    assert lower_bound("BestArm-v0", **arguments) / EVIDENCE == pytest.approx(money, rel=1e-4)
    # The linear programme of the top k is another way to the same bound.
    assert lower_bound("TopK-v0", k=1, **arguments) / EVIDENCE == pytest.approx(money, rel=1e-3)


def test_arms_of_one_mean_and_two_prices_have_the_bound_of_a_direct_search():
    least = optimize.minimize_scalar(lambda n: 4 * n + 10 / (0.5 - 1 / n), bounds=(2.001, 100), method="bounded").fun
    bound = lower_bound("TopK-v0", k=1, means=[1, 0, 0], sigma=1, distribution="gaussian", prices=[4, 1, 9])
    assert bound == pytest.approx(EVIDENCE * least, rel=1e-3)


def test_the_optimal_weights_are_shares_of_the_pulls():
    assert optimal_weights("BestArm-v0", means=[1, 0], prices=[9, 1]) == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("BestArm-v0", {"epsilon": 0.15}), ("Ranking-v0", {}), ("Threshold-v0", {"threshold": 0.55})],
)
def test_equal_prices_scale_every_lower_bound(env_id, arguments):
    plain, priced = (lower_bound(env_id, means=[0.7, 0.6, 0.4], prices=each, **arguments) for each in (None, [2] * 3))
    assert priced == pytest.approx(2 * plain)


def test_a_run_has_the_bound_of_its_own_prices_whatever_the_shuffle():
    arguments = {"means": lambda rng, n_arms: [0.7, 0.6, 0.5], "prices": [10, 1, 3]}
    played = evaluate("BestArm-v0", "uniform,pulls=1", episodes=6, jobs=1, references=False, **arguments)
    assert played.summary["lower_bound"][0] / EVIDENCE == pytest.approx(912.51, rel=1e-4)


@pytest.mark.parametrize("sampling", [{}, {"paired": True, "n_items": 50}])
def test_a_pull_beyond_max_spend_ends_the_episode_undecided(make, sampling):
    arms = {"means": [0.6, 0.5], "distribution": "bernoulli", "prices": [0.1, 0.7]}
    env = make("BestArm-v0", max_spend=1.0, cost=1, **arms, **sampling)
    rewards, info = episode(env, [1, 0])
    assert rewards[:-1] == pytest.approx([-0.7, -0.1, -0.1, -0.1])
    assert (info["outcome"], info["samples"], info["spent"]) == ("undecided", 4, pytest.approx(1))
    rewards, info = episode(env, [1])
    assert (len(rewards), info["outcome"], info["spent"]) == (2, "undecided", 0.7)
    assert episode(env, [1, 0, 0, 0, 2])[1]["outcome"] == "correct"


def test_a_batch_is_cut_to_max_spend_and_the_mask_hides_what_is_too_dear(make):
    env = GeometricBatches(make("BestArm-v0", means=[0.6, 0.5], prices=[1, 3], max_spend=62), growth=1)
    assert episode(env, [1])[1]["spent"] == 60
    env.reset(seed=0)
    for _ in range(6):
        env.step(np.array([1]) if isinstance(env, gym.vector.VectorEnv) else 1)
    assert np.ravel(env.unwrapped.action_masks()).tolist() == [True, False, True, True]


@pytest.mark.parametrize("sampling", [{}, {"paired": True, "n_items": 20}])
def test_max_spend_changes_only_the_episodes_of_a_run_that_pass_it(sampling):
    arms = {"means": [0.9, 0.4, 0.3], "distribution": "bernoulli", "prices": [5, 1, 2.5], "episodes": 20, "jobs": 1}
    free = evaluate("BestArm-v0", "auto", **arms, **sampling).episodes
    limit = free["spent"].median()
    held = evaluate("BestArm-v0", "auto", max_spend=limit, **arms, **sampling).episodes
    fits = free["spent"] <= limit
    assert 0 < fits.sum() < len(fits)
    assert held[fits][["spent", "outcome"]].equals(free[fits][["spent", "outcome"]])
    assert (held["outcome"][~fits] == "undecided").all()
    assert held["spent"][~fits].between(limit - 5, limit).all()


@pytest.mark.parametrize(
    ("env_id", "money", "message"),
    [
        ("BestArm-v0", {"max_spend": 9}, "max_spend needs prices"),
        ("BestArm-v0", {"prices": [1, 9], "max_spend": 9}, "less than one round"),
        ("BestArm-v0", {"prices": [1, 9], "max_spend": 0}, "max_spend must be above 0"),
        ("BestArmStopping-v0", {"prices": [1, 9], "max_spend": 99}, "give budget"),
    ],
)
def test_a_bad_max_spend_is_refused(env_id, money, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, means=[0.6, 0.5], **money)
