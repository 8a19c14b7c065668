"""Training settings that work, for each question. docs/learning.md says why they are as they are."""

from typing import NamedTuple

from bandit_envs.game.scenario import Scenario


class Recipe(NamedTuple):
    steps: int
    growth: float  # of the batches, as in GeometricBatches
    layers: list[int]  # the widths of the hidden ones
    gae_lambda: float
    reward_scale: float
    stop_bias: float  # the first policy must live long enough to see what samples are worth


RECIPES = {
    "sign": Recipe(steps=400_000, growth=0.1, layers=[32, 32], gae_lambda=0.9, reward_scale=10, stop_bias=0),
    "best_arm": Recipe(steps=4_000_000, growth=0.15, layers=[64, 64], gae_lambda=0.8, reward_scale=10, stop_bias=-3),
    "top_k": Recipe(steps=3_000_000, growth=0.15, layers=[64, 64], gae_lambda=0.8, reward_scale=100, stop_bias=-3),
}
SHIELDED = Recipe(steps=3_000_000, growth=0.05, layers=[64, 64], gae_lambda=0.8, reward_scale=3, stop_bias=0)


def recipe_for(scenario: Scenario, shield: bool) -> Recipe:
    return SHIELDED if shield else RECIPES[scenario.question.name]
