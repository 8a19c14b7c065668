"""Train a plain torch policy on the vector env, with no RL library, and rank it. `python torch_policy.py [UPDATES]`"""

import sys

import gymnasium as gym
import torch
from torch import nn

from bandit_envs import evaluate
from bandit_envs.agents import from_policy
from bandit_envs.wrappers import ArmFeatures, ExpectedGain, GeometricBatches, StopAction

PROBLEM = {"means": "normal", "n_arms": 5, "cost": 0.001, "budget": 1000}
UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
STEPS = 8  # of each copy, for one update


def wrap(env):
    return ArmFeatures(StopAction(ExpectedGain(GeometricBatches(env, growth=0.15))))


class Network(nn.Module):
    """It scores each arm alike. The stop and the value come from what the arms have in common."""

    def __init__(self, features):
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, 32), nn.Tanh())
        self.score = nn.Linear(32, 1)
        self.whole = nn.Sequential(nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 2))

    def forward(self, observations):
        arms = self.embed(torch.as_tensor(observations))
        stop, value = self.whole(arms.mean(dim=1)).unbind(dim=1)
        pulls = self.score(arms)[..., 0].log_softmax(dim=1)
        return torch.column_stack([pulls, 3 * stop - 3]), value  # at first it rarely stops


torch.manual_seed(0)
torch.set_num_threads(1)
envs = wrap(gym.make_vec("BestArm-v0", 256, autoreset_mode="SameStep", **PROBLEM))
network = Network(envs.single_observation_space.shape[1])
optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, UPDATES)
observations, _ = envs.reset(seed=0)
for _ in range(UPDATES):  # advantage actor-critic, with no discount
    steps = []
    for _ in range(STEPS):
        logits, values = network(observations)
        choices = torch.distributions.Categorical(logits=logits)
        actions = choices.sample()
        observations, rewards, ended, _, _ = envs.step(actions.numpy())
        steps.append((choices.log_prob(actions), values, 10 * torch.tensor(rewards), torch.tensor(~ended)))
    returns = network(observations)[1].detach()
    loss = 0
    for log_chances, values, rewards, goes_on in reversed(steps):
        returns = rewards + goes_on * returns
        advantages = returns - values
        loss += (advantages**2 / 2 - log_chances * advantages.detach()).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()


@torch.no_grad()
def act(observations):
    logits, _ = network(observations)
    stop = logits.shape[1] - 1
    return torch.where(logits[:, stop] > 0, stop, logits[:, :stop].argmax(dim=1))  # first whether to stop, then where


# docs/learning.md shows how to tune the height for a problem.
rivals = ["top-two,sampler=eb-tci,threshold=falling,height=1.45", "uniform,pulls=15"]
results = evaluate(
    "BestArm-v0", [from_policy(act, wrap, name="torch"), *rivals], episodes=3 * UPDATES, jobs=1, **PROBLEM
)
ranked = results.summary.sort_values("risk")
print(ranked[["agent", "risk", "risk_low", "risk_high", "error_rate", "mean_samples"]].to_string(index=False))
