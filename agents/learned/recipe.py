"""Training a policy with Stable-Baselines3."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from bandit_envs.agents.learned.hyperparameters import FIRST_RATE, Network, Recipe
from bandit_envs.agents.learned.migrations import falling_rate
from bandit_envs.agents.learned.network import one_thread
from bandit_envs.agents.learned.set_policy import MaskableSetPolicy, SetPolicy
from bandit_envs.agents.learned.training_env import TrainingEnv
from bandit_envs.agents.learned.wrapping import ARMS, Answers, Wrapping
from bandit_envs.arrays import Floats
from bandit_envs.episodes.scenario import Scenario

_TRAINING = 2  # The harness's streams end in 0 and 1, so no test episode is trained on.
_COPIES = 256  # This many games are played at once.
_CURVE_POINTS = 40
_falling_rate = falling_rate  # Stored models name this path, so it must stay.


def fit(
    scenarios: Sequence[Scenario],
    network: Network,
    algorithm: str,
    shield: bool,
    steps: int,
    seed: int,
    report: Callable[[int, Floats], None],
) -> tuple[BaseAlgorithm, Wrapping]:
    """Train a model. `report` is given the steps so far, and the loss and samples of each newly ended episode."""
    problem = scenarios[0].problem
    recipe = network.recipe_for(problem.question, shield)
    answers: Answers = "budget" if problem.fixed_budget and problem.cost == 0 and not shield else "stop"
    wrapping = Wrapping(network.observation, answers, growth=recipe.growth, shield=shield, horizon=problem.budget)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0, _TRAINING)))
    env = TrainingEnv(scenarios, wrapping, _COPIES, rng)
    env.scale = recipe.reward_scale / _samples_by_chance(env, rng) if shield else recipe.reward_scale
    reported = 0

    def watch(*_: Any) -> bool:
        nonlocal reported
        if env.ended and model.num_timesteps >= reported + steps / _CURVE_POINTS:
            reported = model.num_timesteps
            report(reported, np.concatenate(env.ended))
            env.ended.clear()
        return True

    model_seed = int(rng.integers(2**31))
    with one_thread():
        model = _dqn(env, model_seed) if algorithm == "dqn" else _ppo(env, recipe, wrapping, model_seed)
        model.learn(steps, callback=watch, log_interval=None)
    return model, wrapping


def _ppo(env: TrainingEnv, recipe: Recipe, wrapping: Wrapping, seed: int) -> Any:
    kind = MaskablePPO if wrapping.shield else PPO
    policy: Any = "MlpPolicy"
    options: dict[str, Any] = {"net_arch": recipe.layers}
    if wrapping.observation == ARMS:
        policy = MaskableSetPolicy if wrapping.shield else SetPolicy
        options["stop_bias"] = recipe.stop_bias
    model = kind(
        policy,
        env,
        n_steps=32,
        batch_size=4 * env.num_envs,
        n_epochs=recipe.epochs,
        gamma=1.0,  # A discount would reward putting the loss off.
        gae_lambda=recipe.gae_lambda,
        learning_rate=_falling_from(recipe.first_rate),
        max_grad_norm=recipe.longest_gradient,
        policy_kwargs=options,
        seed=seed,
        device="cpu",
    )
    if wrapping.answers == "stop" and wrapping.observation != ARMS:
        with torch.no_grad():
            model.policy.action_net.bias[-1] = recipe.stop_bias
    return model


def _dqn(env: TrainingEnv, seed: int) -> Any:
    return DQN(
        "MlpPolicy",
        env,
        buffer_size=200_000,
        learning_starts=5_000,
        batch_size=512,
        gamma=1.0,
        train_freq=1,
        gradient_steps=2,
        target_update_interval=4_000,
        exploration_fraction=0.2,
        exploration_final_eps=0.02,
        learning_rate=_falling_from(FIRST_RATE),
        policy_kwargs={"net_arch": [64, 64]},
        seed=seed,
        device="cpu",
    )


def _falling_from(rate: float) -> LinearSchedule:
    """Saving pickles the schedule, and this one opens without our package."""
    return LinearSchedule(start=rate, end=0.0, end_fraction=1.0)


def _samples_by_chance(env: TrainingEnv, rng: np.random.Generator) -> float:
    """Return the median samples of a random policy under the shield, which sets the scale of the rewards."""
    env.reset()
    while sum(map(len, env.ended)) < env.num_envs:
        masks = env.action_masks()
        draws = rng.random(masks.shape)
        env.step(np.where(masks, draws + 1, draws).argmax(axis=1))
    samples = np.concatenate(env.ended)[:, 1]
    env.ended.clear()
    return max(float(np.median(samples)), 1.0)
