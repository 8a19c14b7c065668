import gymnasium as gym
import pytest
import torch
from stable_baselines3 import PPO

from bandit_envs import evaluate

pytestmark = pytest.mark.slow
PROBLEM = {"means": [0, 10], "budget": 50}


@pytest.fixture
def stubborn(tmp_path):
    """This model likes its first action a little better than the others, whatever it sees."""
    model = PPO("MultiInputPolicy", gym.make("BestArm-v0", **PROBLEM))
    with torch.no_grad():
        model.policy.action_net.weight.zero_()
        model.policy.action_net.bias.copy_(torch.tensor([0.1, 0, -9, 0]))
    model.save(tmp_path / "model.zip")
    return f"sb3,path={tmp_path / 'model.zip'}"


def test_greedy_play_that_never_answers_is_pointed_out(stubborn, cli):
    advice = "played greedily, and gave no answer in 100% of its episodes"
    assert advice in str(evaluate("BestArm-v0", stubborn, episodes=4, jobs=1, **PROBLEM))
    out = cli(f"run BestArm-v0 --means 0,10 --budget 50 --agent {stubborn} --episodes 4 --jobs 1").out
    assert (advice in out, "deterministic=false" in out) == (True, True)
    sampled = evaluate("BestArm-v0", f"{stubborn},deterministic=false", episodes=4, jobs=1, **PROBLEM)
    assert "greedily" not in str(sampled)
