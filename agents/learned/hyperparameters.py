"""Training settings that work, for each question. docs/learning.md says why they are as they are."""

from typing import NamedTuple

from bandit_envs.agents.learned.wrapping import ARMS, FEATURES

FIRST_RATE = 3e-3


class Recipe(NamedTuple):
    steps: int
    growth: float  # This is the argument of GeometricBatches. An id with a wrapper has its own.
    layers: list[int]  # These are the widths of the hidden layers.
    gae_lambda: float
    reward_scale: float
    stop_bias: float  # The first policy must live long enough to see what samples are worth.
    epochs: int = 4
    first_rate: float = FIRST_RATE  # The learning rate falls from this to 0.
    longest_gradient: float = 0.5


RECIPES = {
    "sign": Recipe(steps=400_000, growth=0.1, layers=[32, 32], gae_lambda=0.9, reward_scale=10, stop_bias=0),
    "best_arm": Recipe(steps=4_000_000, growth=0.15, layers=[64, 64], gae_lambda=0.8, reward_scale=10, stop_bias=-3),
    "top_k": Recipe(steps=3_000_000, growth=0.15, layers=[64, 64], gae_lambda=0.8, reward_scale=100, stop_bias=-3),
}
SHIELDED = Recipe(steps=3_000_000, growth=0.05, layers=[64, 64], gae_lambda=0.8, reward_scale=3, stop_bias=0)
# A set network's pass is slow and its rewards are noisy, so it sees each step once, and learns fast.
_SET = Recipe(
    steps=3_000_000,
    growth=0.5,
    layers=[24],
    gae_lambda=0.94,  # A pull that changes no answer yet pays only through those that follow.
    reward_scale=300,
    stop_bias=-3,
    epochs=1,
    first_rate=1e-2,
    longest_gradient=100,  # Otherwise the critic's large early errors would scale the actor's gradient away.
)
SET_RECIPES = {"best_arm": _SET._replace(growth=0.15, gae_lambda=0.85, reward_scale=10), "top_k": _SET}
# Without a prior, the reward is the true loss, whose noise drowns the worth of a small batch.
_SET_WITHOUT_PRIOR = SET_RECIPES["best_arm"]._replace(steps=1_000_000, growth=0.8, gae_lambda=0.95)
SHIELDED_SET = _SET._replace(growth=0.1, gae_lambda=0.85, reward_scale=3, stop_bias=0)


class Network(NamedTuple):
    observation: str
    recipes: dict[str, Recipe]  # The keys are the questions' names.
    without_prior: dict[str, Recipe]  # These take their place where the expected loss is not known.
    shielded: Recipe
    agent: str  # This is the name of the agent that plays it.

    def recipe_for(self, question: str, shield: bool, has_prior: bool) -> Recipe:
        recipes = self.recipes if has_prior else self.recipes | self.without_prior
        return self.shielded if shield else recipes[question]


NETWORKS = {
    "flat": Network(FEATURES, RECIPES, {}, SHIELDED, agent="sb3"),
    "set": Network(ARMS, SET_RECIPES, {"best_arm": _SET_WITHOUT_PRIOR}, SHIELDED_SET, agent="learned"),
}
_STOPPING = RECIPES["sign"]._replace(stop_bias=-2)
# These are for the ids whose own wrapper does the sampling. Their networks are flat.
ID_RECIPES = {
    "MeanSignStopping-v0": _STOPPING,
    "BestArmStopping-v0": _STOPPING._replace(steps=600_000),
    "MeanSignBetting-v0": _STOPPING._replace(steps=1_000_000, gae_lambda=0.8, reward_scale=1),
}
BETTING_BUDGET = 5000  # Without it, a few near ties would take most of the training's time.
FIRST_LOG_DEVIATION = -1.2  # A bet starts with this much noise, since a wild stake loses far more than it can win.
