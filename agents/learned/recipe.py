"""Training a policy with Stable-Baselines3."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.utils import LinearSchedule, configure_logger

from bandit_envs.agents.learned.hyperparameters import FIRST_LOG_DEVIATION, FIRST_RATE, Recipe
from bandit_envs.agents.learned.migrations import falling_rate
from bandit_envs.agents.learned.model_file import blaming_damage
from bandit_envs.agents.learned.network import one_thread
from bandit_envs.agents.learned.set_policy import MaskableSetPolicy, SetPolicy
from bandit_envs.agents.learned.training_env import TrainingEnv
from bandit_envs.agents.learned.wrapping import ARMS, Wrapping
from bandit_envs.arrays import Floats
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.inputs import checks
from bandit_envs.inputs.user_code import load_object

_TRAINING = 2  # The harness's streams end in 0 and 1, so no test episode is trained on.
_COPIES = 256  # This many games are played at once.
_CURVE_POINTS = 40
_falling_rate = falling_rate  # Stored models name this path, so it must stay.


class Trainer:
    """A trainer holds a new model and its envs. After `done` steps of an earlier call, it meets other episodes."""

    def __init__(
        self, scenarios: Sequence[Scenario], wrapping: Wrapping, recipe: Recipe, algorithm: str, seed: int, done: int
    ) -> None:
        rng = _stream(seed, 0)
        self.env = env = TrainingEnv(scenarios, wrapping, _COPIES, rng)
        env.scale = recipe.reward_scale / _samples_by_chance(env, rng) if wrapping.shield else recipe.reward_scale
        if done:  # The scale comes first, since the critic has learned it.
            rng.bit_generator.state = _stream(seed, done).bit_generator.state
        model_seed = int(rng.integers(2**31))
        with one_thread():
            self.model = _dqn(env, model_seed) if algorithm == "dqn" else _ppo(env, recipe, wrapping, model_seed)
        self.model.num_timesteps = done

    def restore(self, checkpoint: Path) -> None:
        """Take the networks and the optimizer's state. Unlike `load`, this runs no code from the file."""
        with blaming_damage(str(checkpoint)):
            self.model.set_parameters(str(checkpoint), device="cpu")

    def learn(self, steps: int, callbacks: list[BaseCallback], tensorboard_log: str | None, name: str) -> None:
        """Train until there have been `steps` in all, or a callback returns False."""
        model = self.model
        done = model.num_timesteps
        model.set_logger(logger := configure_logger(0, tensorboard_log, name, reset_num_timesteps=not done))
        try:
            with one_thread():
                model.learn(steps - done, callbacks, log_interval=None, reset_num_timesteps=not done)
        finally:
            logger.close()


class Watcher(BaseCallback):
    """This callback reports the points of the learning curve, and the moments at which a checkpoint would be whole.

    `report` is given the steps so far, and the loss and samples of each newly ended episode. It returns what to log.
    """

    def __init__(
        self,
        ended: list[Floats],
        steps: int,
        report: Callable[[int, Floats], dict[str, float]],
        between_updates: Callable[[], None],
    ) -> None:
        super().__init__()
        self._ended = ended
        self._spacing = steps / _CURVE_POINTS
        self._report = report
        self._between_updates = between_updates

    def _on_training_start(self) -> None:
        self._first = self._reported = self.model.num_timesteps

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > self._first:
            self._between_updates()

    def _on_step(self) -> bool:
        if self._ended and self.num_timesteps >= self._reported + self._spacing:
            self._reported = self.num_timesteps
            for name, value in self._report(self.num_timesteps, np.concatenate(self._ended)).items():
                self.logger.record(f"rollout/{name}", value)
            self.model.dump_logs()
            self._ended.clear()
        return True


def checked_callbacks(given: Any) -> list[BaseCallback]:
    """Make callbacks of None, one or a list. Each is a callback, its class, a function, or the name of one of these."""
    callbacks = []
    for each in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        found = load_object(each) if isinstance(each, str) else each
        if isinstance(found, type):
            checks.keywords(found.__name__, found, {})
            found = found()
        if not (isinstance(found, BaseCallback) or callable(found)):
            raise ValueError(f"a callback must be a BaseCallback or a function of (locals, globals), not {each!r}")
        callbacks.append(found if isinstance(found, BaseCallback) else ConvertCallback(found))
    return callbacks


def _stream(seed: int, done: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(done, _TRAINING)))


def _ppo(env: TrainingEnv, recipe: Recipe, wrapping: Wrapping, seed: int) -> Any:
    kind = MaskablePPO if wrapping.shield else PPO
    policy: Any = "MlpPolicy"
    options: dict[str, Any] = {"net_arch": recipe.layers}
    if wrapping.observation == ARMS:
        policy = MaskableSetPolicy if wrapping.shield else SetPolicy
        options["stop_bias"] = recipe.stop_bias
    if wrapping.answers == "bet":
        options["log_std_init"] = FIRST_LOG_DEVIATION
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
