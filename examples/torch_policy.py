"""PPO in plain torch learns when to stop, and is ranked beside analytic rules. `python torch_policy.py [UPDATES]`"""

import sys

import gymnasium as gym
import torch
from torch import nn

from bandit_envs import evaluate

ENV_ID = "BestArmStopping-v0"
UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 60
COPIES, STEPS, EPOCHS, BATCHES = 256, 16, 4, 4
GAE_LAMBDA, CLIP = 0.9, 0.2  # There is no discount, since the risk has none.


class Agent(nn.Module):
    def __init__(self, n_inputs):
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(n_inputs, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, n_outputs))
            for n_outputs in (2, 1)
        )

    def forward(self, observations):
        return torch.distributions.Categorical(logits=self.actor(observations)), self.critic(observations)[:, 0]

    @torch.no_grad()
    def predict(self, observations, state=None, episode_start=None, deterministic=True):
        """The harness plays anything that has this method of Stable-Baselines3's."""
        return self.actor(torch.as_tensor(observations)).argmax(dim=-1).numpy(), None


@torch.no_grad()
def roll_out(agent, envs, observations):
    """Return the steps of all copies as one batch, and the observations from which to go on."""
    steps, results = [], []
    for _ in range(STEPS):
        choices, values = agent(observations)
        actions = choices.sample()
        following, rewards, ended, _, _ = envs.step(actions.numpy())
        steps.append((observations, actions, choices.log_prob(actions), values))
        results.append((torch.tensor(rewards).float(), torch.tensor(~ended), values))
        observations = torch.tensor(following)
    advantages, advantage, next_values = [], 0, agent(observations)[1]
    for rewards, goes_on, values in reversed(results):
        advantage = rewards + goes_on * (next_values + GAE_LAMBDA * advantage) - values
        advantages.insert(0, advantage)
        next_values = values
    return [*map(torch.cat, zip(*steps, strict=True)), torch.cat(advantages)], observations


def loss_on(agent, observations, actions, old_log_chances, old_values, advantages):
    choices, values = agent(observations)
    ratios = (choices.log_prob(actions) - old_log_chances).exp()
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratios * scaled, ratios.clamp(1 - CLIP, 1 + CLIP) * scaled)
    return (0.5 * (values - old_values - advantages) ** 2 - gain - 0.01 * choices.entropy()).mean()


torch.manual_seed(0)
torch.set_num_threads(1)
envs = gym.make_vec(ENV_ID, COPIES, autoreset_mode="SameStep")
agent = Agent(envs.single_observation_space.shape[0])
optimizer = torch.optim.Adam(agent.parameters(), lr=0.003)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, UPDATES)
observations = torch.tensor(envs.reset(seed=0)[0])
for _ in range(UPDATES):
    batch, observations = roll_out(agent, envs, observations)
    for _ in range(EPOCHS):
        for rows in torch.randperm(COPIES * STEPS).chunk(BATCHES):
            optimizer.zero_grad()
            loss_on(agent, *(column[rows] for column in batch)).backward()
            optimizer.step()
    schedule.step()

print(evaluate(ENV_ID, [agent, "top-two,threshold=falling", "uniform,pulls=15"], episodes=50 * UPDATES, jobs=1))
