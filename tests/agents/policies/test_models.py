"""The harness takes a trained model itself."""

import gymnasium as gym
import numpy as np
import pytest

from bandit_envs import evaluate
from bandit_envs.agents import as_policy, from_policy
from bandit_envs.evaluation import exact_score, replay
from bandit_envs.wrappers import Bet, StopOrContinue

pytestmark = pytest.mark.slow
FEW = {"episodes": 6, "jobs": 1}


class StopsWhenSure:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        return (observation[..., 1] > 1).astype(int), None


class BetsOnTheLeader:
    def predict(self, observations):
        return np.tile([0.3, -1], (len(observations), 1))


def untrained(env):
    from stable_baselines3 import PPO

    return PPO("MlpPolicy", env, seed=0, device="cpu")


def test_a_model_stops_where_it_would_in_the_env_beside_agents_that_play_the_game():
    certain = {"means": [0, 1, 0], "distribution": "bernoulli"}
    env = gym.make("BestArmStopping-v0", **certain)
    observation, info = env.reset(seed=0)
    while not info:
        observation, *_, info = env.step(StopsWhenSure().predict(observation, deterministic=True)[0])
    results = evaluate("bandit_envs:BestArmStopping-v0", [StopsWhenSure(), "uniform,pulls=7"], **certain, **FEW)
    samples = results.summary.set_index("agent")["mean_samples"]
    assert samples.to_dict() == {"StopsWhenSure": info["samples"], "uniform,pulls=7": 21}
    assert "risk" in str(results)


@pytest.mark.parametrize(
    ("env_id", "model"), [("BestArmStopping-v0", StopsWhenSure), ("MeanSignBetting-v0", BetsOnTheLeader)]
)
def test_a_replay_makes_the_pulls_of_the_batch(env_id, model):
    samples = evaluate(env_id, model, **FEW).episodes["samples"]
    assert sum(move.times for move in replay(env_id, model, episode=2)[:-1]) == samples[2]


def test_a_bettor_is_proved_and_is_not_told_the_truth():
    rewards = []

    def spied_on(env):
        return gym.wrappers.TransformReward(Bet(env), rewards.append)

    agents = {"together": BetsOnTheLeader(), "singly": from_policy(BetsOnTheLeader().predict, spied_on)}
    results = evaluate("MeanSignBetting-v0", agents, means=0.8, cost=1, **FEW)
    assert results.summary["guarantee"].str.startswith("proved").all()
    together, singly = (group["samples"].tolist() for _, group in results.episodes.groupby("agent"))
    assert together == singly
    assert set(rewards) <= {-1, -2, -3, -4, -5, -6}


def test_a_wrapper_cannot_answer_past_the_gamblers():
    class Hasty(gym.Wrapper):
        def step(self, action):
            return self.unwrapped.step(2)

    with pytest.raises(ValueError, match="has not proved"):
        evaluate("MeanSign-v0", from_policy(BetsOnTheLeader().predict, lambda env: Hasty(Bet(env))), **FEW)


def test_a_stopping_policy_has_an_exact_score():
    def after_three_pulls(observations):
        return (observations[:, 3] > 2 * 2.5 / 1000 - 1).astype(int)

    score = exact_score(from_policy(after_three_pulls, StopOrContinue, memoryless=True), means=0.7)
    assert (score.error_rate, score.mean_samples) == pytest.approx((0.3**3 + 3 * 0.3**2 * 0.7, 3))


def test_a_model_that_has_just_been_trained_has_an_exact_score():
    from stable_baselines3 import A2C

    model = A2C("MlpPolicy", gym.make("MeanSignStopping-v0"), seed=0, device="cpu").learn(1)
    model.policy.action_net.bias.data[1] = 100  # It stops after the first pull.
    score = exact_score(model, means=0.7)
    assert (score.error_rate, score.mean_samples) == pytest.approx((0.3, 1))


def test_a_saved_model_knows_its_id_and_its_results_are_kept(tmp_path):
    model = untrained(gym.make("MeanSignStopping-v0"))
    model.save(tmp_path / "model.zip")
    loaded = type(model).load(tmp_path / "model.zip")
    for other in ("BestArmStopping-v0", "MeanSignBetting-v0", "BestArm-v0"):
        with pytest.raises(ValueError, match=f"PPO: it was trained on MeanSignStopping-v0, and this is {other}"):
            evaluate(other, loaded, **FEW)
    from bandit_envs.evaluation.harness import make_plan, run_plan

    def run(agent):
        return run_plan(make_plan("MeanSignStopping-v0", agent, 6, 0, {}), report=False, out=tmp_path / "run", jobs=1)

    assert run(model).episodes.equals(run(loaded).episodes)
    loaded.policy.action_net.bias.data += 1
    with pytest.raises(ValueError, match="its parameters"):
        run(loaded)


def test_a_model_of_other_wrappers_is_refused():
    with pytest.raises(ValueError, match=r"trained on StopOrContinue\(BestArm-v0, growth=0.5\).*from_policy"):
        evaluate("BestArmStopping-v0", untrained(StopOrContinue(gym.make("BestArm-v0"), growth=0.5)), **FEW)
    with pytest.raises(ValueError, match="trained on another env than this BestArmStopping-v0"):
        evaluate("BestArmStopping-v0", untrained(gym.make("CartPole-v1")), **FEW)


def test_as_policy_names_the_env_that_an_agent_can_play():
    with pytest.raises(ValueError, match=r"chooses the pulls itself.*BestArm-v0"):
        as_policy("auto", gym.make("BestArmStopping-v0"))
