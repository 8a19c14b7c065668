import gymnasium as gym
import numpy as np
import pytest

from bandit_envs.agents import make_agent
from bandit_envs.evaluation import evaluate, exact_score, train
from bandit_envs.wrappers import StopOrContinue

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cli", "blank_figures")]  # `cli` gives each a folder

SMALL = {"cost": 0.02, "budget": 50}


def played(env_id, agent, **arguments):
    episodes = evaluate(env_id, [agent], episodes=12, jobs=1, **SMALL | arguments).episodes
    return episodes[["samples", "outcome"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("env_id", "base_id", "guarantee", "size"),
    [
        ("MeanSignBetting-v0", "MeanSign-v0", "proved", {}),
        ("BestArmStopping-v0", "BestArm-v0", "heuristic", {"n_arms": 4}),
    ],
)
def test_a_trained_file_plays_as_its_model_does_on_its_id_and_the_base(env_id, base_id, guarantee, size):
    from stable_baselines3 import PPO

    train(env_id, "model.zip", steps=1, **SMALL)
    expected = played(env_id, PPO.load("model.zip"), **size)
    assert played(env_id, "sb3,path=model.zip", **size) == played(base_id, "learned,path=model.zip", **size) == expected
    assert played(env_id, "sb3,path=model.zip,deterministic=false", **size) != expected
    assert make_agent("sb3,path=model.zip").guarantee.kind == guarantee
    with pytest.raises(ValueError, match=f"trained on {env_id}, and this is TopK-v0"):
        evaluate("TopK-v0", "sb3,path=model.zip")


def test_the_stop_is_learned():
    train("MeanSignStopping-v0", "model.zip", steps=40_000, **SMALL)
    assert exact_score("sb3,path=model.zip", **SMALL).risk < 1.1 * exact_score("bayes-optimal", **SMALL).risk


@pytest.mark.parametrize(
    ("algorithm", "env_id"),
    [
        ("A2C", "BestArmStopping-v0"),
        ("DQN", "MeanSignStopping-v0"),
        ("A2C", "MeanSignBetting-v0"),
        ("SAC", "MeanSignBetting-v0"),
    ],
)
def test_a_stock_models_file_plays_as_the_model_does(algorithm, env_id):
    import stable_baselines3

    options = {} if algorithm == "A2C" else {"buffer_size": 99}
    model = getattr(stable_baselines3, algorithm)("MlpPolicy", gym.make(env_id, **SMALL), seed=0, **options)
    model.learn(20).save("own.zip")
    assert played(env_id, "sb3,path=own.zip") == played(env_id, model)
    with pytest.raises(ValueError, match=f"trained on {env_id}, and this is TopK-v0"):
        evaluate("TopK-v0", "sb3,path=own.zip")


@pytest.mark.parametrize("env_id", ["MeanSignStopping-v0", "MeanSignBetting-v0"])
def test_a_normalized_model_needs_its_statistics(env_id):
    from stable_baselines3 import A2C
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    envs = VecNormalize(DummyVecEnv([lambda: gym.make(env_id, **SMALL)]))
    model = A2C("MlpPolicy", envs, seed=0).learn(20)
    model.save("own.zip"), envs.save("statistics.pkl")
    with pytest.raises(ValueError, match="trained on normalized observations"):
        played(env_id, "sb3,path=own.zip")
    assert played(env_id, "sb3,path=own.zip,normalize=statistics.pkl") == played(env_id, model)


def test_other_wrappers_than_those_of_an_id_are_named():
    from stable_baselines3 import A2C

    A2C("MlpPolicy", StopOrContinue(gym.make("MeanSign-v0"), growth=0.5)).save("own.zip")
    with pytest.raises(ValueError, match=r"trained on StopOrContinue\(MeanSign-v0, growth=0.5\).*from_policy"):
        make_agent("sb3,path=own.zip")
    rescaled = gym.wrappers.RescaleAction(gym.make("MeanSignBetting-v0"), np.float32(0), np.float32(1))
    A2C("MlpPolicy", rescaled).save("rescaled.zip")
    with pytest.raises(ValueError, match=r"its actions are Box\(0.0, 1.0"):
        played("MeanSignBetting-v0", "sb3,path=rescaled.zip")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("MeanSignBetting-v0 --algorithm dqn", "a bet is two numbers"),
        ("MeanSignBetting-v0 --distribution gaussian", "needs bounded rewards"),
        ("MeanSignBetting-v0 --shield", "train on MeanSign-v0"),
        ("BestArmStopping-v0 --sizes 2,3", "train on BestArm-v0"),
        ("BestArmStopping-v0 --cost 0", "give a cost above 0"),
    ],
)
def test_what_cannot_be_trained_is_named(command, message, cli):
    assert message in " ".join(cli(f"train {command}").err.split())
