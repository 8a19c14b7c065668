import io
import json
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

from bandit_envs.agents import from_policy, make_agent
from bandit_envs.agents.learned.model_file import describe_model
from bandit_envs.agents.learned.training_env import ABSENT
from bandit_envs.evaluation import check_agent, evaluate, train
from bandit_envs.wrappers import ArmFeatures, GeometricBatches, StopAction
from support import STORED, play

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cli")]  # which gives each a folder of its own

MODEL = STORED / "model-v2.zip"  # for the top 2 of 6
SPEC = f"learned,path={MODEL}"


def test_a_model_of_version_2_plays_as_it_did_with_no_torch_and_no_pickle():
    script = """
import sys
from bandit_envs.evaluation import evaluate
episodes = evaluate("TopK-v0", "learned,path=plain.zip", episodes=3, jobs=1, n_arms=9, k=3).episodes
print(episodes["answer"].tolist(), "torch" in sys.modules)
"""
    rewritten(MODEL, "plain.zip", {})
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True)
        == "['[1, 6, 8]', '[0, 3, 5]', '[2, 4, 8]'] False\n"
    )


def test_it_plays_far_more_arms_than_it_was_trained_on_and_keeps_the_protocol():
    results = evaluate("TopK-v0", [SPEC, "uniform"], episodes=6, jobs=1, n_arms=130, k=30)
    assert set(results.episodes["samples"]) == {2600}
    regrets = results.episodes.pivot(index="episode", columns="agent", values="regret")
    lead = regrets["uniform"] - regrets[SPEC]
    assert lead.mean() > 2 * lead.sem()
    alone = evaluate("TopK-v0", [SPEC], episodes=1, jobs=1, n_arms=130, k=30).episodes
    assert alone["answer"][0] == results.episodes["answer"][0]
    check_agent(make_agent(SPEC), "TopK-v0")
    assert play(SPEC, "TopK-v0", n_arms=3, k=3).stats.total == 0


def test_it_learns_on_a_mixture_and_plays_the_network_that_was_trained(cli):
    import torch
    from stable_baselines3 import PPO

    priced = {"means": "normal", "cost": 0.01}
    trained = cli("train BestArm-v0 --means normal --cost 0.01 --network set --sizes 2,4 --steps 200000 --out set.zip")
    assert "--agent learned,path=set.zip" in trained.out
    risks = pd.read_csv("set.curve.csv")["risk"]
    assert risks.iloc[-1] < 0.9 * risks.iloc[0]
    row = evaluate("BestArm-v0", "learned,path=set.zip", episodes=300, jobs=1, n_arms=3, **priced).summary.iloc[0]
    assert (row["guarantee"][:9], row["undecided_rate"]) == ("heuristic", 0)
    assert row["risk_high"] < 0.5  # a guess has 2/3

    envs = ArmFeatures(StopAction(gym.make_vec("BestArm-v0", 5, n_arms=2, **priced)))
    envs.reset(seed=0)
    observations = [envs.step(np.full(5, arm))[0] for arm in (0, 1, 1)][-1]
    padded = np.pad(observations, [(0, 0), (0, 2), (0, 0)], constant_values=ABSENT)
    logits = PPO.load("set.zip").policy.mlp_extractor.forward_actor(torch.tensor(padded)).detach().numpy()
    scores, stops = describe_model("set.zip").weights.rate(observations)
    np.testing.assert_allclose(logits[:, :2], log_softmax(scores, axis=1), atol=1e-4)
    np.testing.assert_allclose(logits[:, -1], stops, atol=1e-4)
    assert (logits[:, 2:4] < -1e6).all()


@pytest.mark.parametrize(("env_id", "sizes", "k"), [("BestArm-v0", [2, 3], 1), ("TopK-v0", [(3, 1), (4, 2)], 3)])
def test_under_the_shield_it_is_proved_and_ends_however_little_it_has_learned(env_id, sizes, k):
    problem = {"epsilon": 0.6, "fixed_budget": False, "budget": 3000}
    train(env_id, "model.zip", network="set", shield=True, sizes=sizes, steps=1, **problem)
    results = evaluate(env_id, "learned,path=model.zip", episodes=30, jobs=1, n_arms=7, k=k, **problem)
    row = results.summary.iloc[0]
    assert (row["guarantee"].startswith("proved"), row["undecided_rate"]) == (True, 0)
    assert row["error_rate"] <= 0.05
    assert (
        play("learned,path=model.zip", env_id, n_arms=7, k=k, **problem | {"budget": 9}).verdict.outcome == "undecided"
    )


def test_sb3_plays_it_as_learned_does_or_samples_its_actions():
    agents = [SPEC, f"sb3,path={MODEL}", f"sb3,path={MODEL},deterministic=false"]
    episodes = evaluate("TopK-v0", agents, episodes=8, jobs=1, n_arms=9, k=3).episodes
    learned, greedy, sampled = (episodes[episodes["agent"] == each]["max_pulls"].tolist() for each in agents)
    assert learned == greedy != sampled
    assert set(episodes["samples"]) == {180}


def test_a_users_own_set_policy_plays_as_its_predict_does_and_at_any_size():
    from stable_baselines3 import PPO

    from bandit_envs.agents.learned.set_policy import SetPolicy

    def wrap(env):
        return ArmFeatures(StopAction(GeometricBatches(env, 0.5), posterior=True))

    model = PPO(SetPolicy, wrap(gym.make("BestArm-v0", n_arms=3, budget=30)), n_steps=64, n_epochs=1, seed=0).learn(64)
    model.save("own.zip")
    agents = {"file": "sb3,path=own.zip,growth=0.5", "predict": from_policy(model.predict, wrap, recurrent=True)}
    episodes = evaluate("BestArm-v0", agents, episodes=8, jobs=1, n_arms=3, budget=30).episodes.set_index("agent")
    played = episodes[["samples", "max_pulls", "answer"]]
    assert played.loc["file"].to_numpy().tolist() == played.loc["predict"].to_numpy().tolist()
    assert play(agents["file"], "BestArm-v0", n_arms=7, budget=30).verdict.outcome != "undecided"
    with pytest.raises(ValueError, match="wrap the env as ArmFeatures"):
        PPO(SetPolicy, ArmFeatures(gym.make("BestArm-v0")))
    with pytest.raises(ValueError, match="one width"):
        PPO(SetPolicy, model.get_env(), policy_kwargs={"net_arch": [64, 64]})


def rewritten(source, target, entries):
    """A model's two plain entries, of which some are replaced."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in ("bandit_envs.json", "weights.npz"):
            if (content := entries.get(name, old.read(name))) is not None:
                new.writestr(name, content)


def weights_with(**changes):
    file = io.BytesIO()
    np.savez(file, **describe_model(str(MODEL)).weights._asdict() | changes)
    return file.getvalue()


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"weights.npz": None}, "is damaged"),
        ({"weights.npz": b"text"}, "is damaged"),
        ({"weights.npz": weights_with(own=np.zeros((3, 3)))}, "is damaged"),
        ({"weights.npz": weights_with(stop_bias=np.array([np.nan]))}, "not all finite"),
        ({"weights.npz": weights_with(own=np.array([{}]))}, "allow_pickle=False"),
        ({"bandit_envs.json": "{"}, "is damaged"),
        ({"bandit_envs.json": json.dumps({"version": 4})}, "format version 4"),
    ],
    ids=range(7),
)
def test_a_damaged_model_is_named(entries, message):
    rewritten(MODEL, "model.zip", entries)
    with pytest.raises(ValueError, match=message):
        make_agent("learned,path=model.zip")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"run BestArm-v0 --agent '{SPEC}'", "trained for TopK-v0, and this is BestArm-v0"),
        (f"run MeanSign-v0 --agent '{SPEC}'", "and this is MeanSign-v0"),
        (f"run TopK-v0 --no-fixed-budget --agent '{SPEC}'", "cannot stop"),
        (f"run MeanSign-v0 --agent 'learned,path={STORED / 'model-v1.zip'}'", "play it with sb3"),
        ("run TopK-v0 --agent learned,path=none.zip", "no model file"),
        ("train MeanSign-v0 --network set", "train on BestArm-v0 or TopK-v0"),
        ("train TopK-v0 --network set --algorithm dqn", "trained with ppo"),
        ("train TopK-v0 --network sets", "network"),
        ("train TopK-v0 --network flat --sizes 20:5", "give --network set"),
        ("train TopK-v0 --network set --sizes 20x5", "as in 20:5,100:10"),
        ("train TopK-v0 --network set --sizes 20:5:1", "as in 20:5,100:10"),
        ("train TopK-v0 --network set --sizes 20:5,999:5", "number of arms to train on"),
        ("train TopK-v0 --network set --sizes 20:5 --n-arms 20", "takes the place of n_arms"),
    ],
)
def test_what_does_not_fit_is_named(command, message, cli):
    assert message in " ".join(cli(command).err.split())
