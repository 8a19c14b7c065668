"""The survey's rows for every env and wrapper, alone and as a vector env, and for agents in a Gymnasium loop."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from bandit_envs import wrappers
from bandit_envs.agents import as_policy
from bandit_envs.questions.registry import QUESTIONS
from timing import Row, Work, lasting, stepping, stepping_copies, vector_steps

Input = dict[str, Any]
Stack = tuple[str, ...]  # These are the names of wrappers, innermost first.

_COPIES = 1024
_LENGTH = 200  # A random policy that can stop does so once in this many steps.
_LARGE: dict[str, Input] = {"sign": {}, "duel": {"n_arms": 14}}  # Any other question gets 100 arms.
_PAIRED = {"paired": True, "n_items": 300}
# Each stack has a target on one env, and one on a vector env. A larger input is held to a tenth of them.
_BARE = (1, 1)
_STACKS: dict[Stack, tuple[float, float]] = {
    ("Shield",): (0.5, 0.2),
    ("StopAction", "ScaledFeatures"): (0.4, 0.15),
    ("Shield", "ScaledFeatures"): (0.2, 0.075),
    ("StopAction",): (0.5, 0.2),
    ("StopAction", "ArmFeatures"): (0.4, 0.15),
    ("ExpectedGain", "StopAction"): (0.4, 0.15),
    ("GeometricBatches",): (0.5, 0.2),
    ("NumericInfo",): (0.5, 0.2),
}
# These ids are a question's env under `StopOrContinue` or `Bet`. A step makes several pulls.
_WRAPPED_IDS = ("MeanSignStopping-v0", "BestArmStopping-v0", "MeanSignBetting-v0")


def rows() -> Iterator[Row]:
    for name, question in QUESTIONS.items():
        yield from _alone_and_in_copies(question.env_id, "default", {}, (), _BARE)
        if large := _LARGE.get(name, {"n_arms": 100}):
            yield from _alone_and_in_copies(question.env_id, "large", large, (), _tenth_of(_BARE))
    yield from _alone_and_in_copies("BestArm-v0", "paired", _PAIRED, (), (1, 0.2))
    for stack, targets in _STACKS.items():
        yield from _alone_and_in_copies("BestArm-v0", "default", {}, stack, targets)
        yield from _alone_and_in_copies("BestArm-v0", "large", {"n_arms": 100}, stack, _tenth_of(targets))
    for env_id in _WRAPPED_IDS:
        yield from _alone_and_in_copies(env_id, "default", {}, (), (0.1, 0.04))
    for size, arguments in (("default", {}), ("large", {"n_arms": 300}), ("paired", _PAIRED)):
        work = partial(lasting, partial(_steps_of_a_policy, arguments))
        yield Row(f"as_policy(auto) in a Gymnasium loop, {size}: steps", work, 0.5 if size == "default" else 0.1)


def _tenth_of(targets: tuple[float, float]) -> tuple[float, float]:
    return targets[0] / 10, targets[1] / 10


def _alone_and_in_copies(
    env_id: str, size: str, arguments: Input, stack: Stack, targets: tuple[float, float]
) -> Iterator[Row]:
    name = f"{env_id}, {size}" + (f", under {' and '.join(stack)}" if stack else "")
    one = partial(_wrapped, stack, gym.make, env_id, **arguments)
    many = partial(_wrapped, stack, gym.make_vec, env_id, _COPIES, "vector_entry_point", **arguments)
    yield Row(f"one env of {name}: steps", partial(lasting, partial(_steps, one)), targets[0])
    work = partial(lasting, partial(_steps_of_copies, many))
    yardstick = partial(vector_steps, "CartPole-v1", 2, steps=500)
    yield Row(f"1,024 copies of {name}: steps", work, targets[1], yardstick=yardstick)


def _wrapped(stack: Stack, make: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
    env = make(*arguments, **settings)
    for name in stack:
        env = getattr(wrappers, name)(env)
    return env


def _random_actions(space: Any, n_arms: int, shape: tuple[int, ...]) -> Any:
    """Mostly pulls, and now and then any other action."""
    rng = np.random.default_rng(0)
    if isinstance(space, gym.spaces.Box):
        return rng.uniform(space.low, space.high, (*shape, *space.shape)).astype(space.dtype)
    pulls = min(n_arms, space.n - 1)
    is_pull = rng.integers(_LENGTH, size=shape) > 0
    return np.where(is_pull, rng.integers(pulls, size=shape), rng.integers(pulls, space.n, size=shape))


def _steps(make: Callable[[], Any], steps: int) -> Work:
    env = make()
    drawn = _random_actions(env.action_space, env.unwrapped.problem.n_arms, (steps,))
    return stepping(env, drawn.tolist() if drawn.ndim == 1 else list(drawn))


def _steps_of_copies(make: Callable[[], Any], steps: int) -> Work:
    envs = make()
    batches = _random_actions(envs.single_action_space, envs.unwrapped.problem.n_arms, (steps, _COPIES))
    envs.reset(seed=0)
    return stepping_copies(envs, batches)


def _steps_of_a_policy(arguments: Input, steps: int) -> Work:
    env = gym.make("BestArm-v0", **arguments)
    policy = as_policy("auto", env)

    def work() -> float:
        observation, _ = env.reset(seed=0)
        for _ in range(steps):
            observation, _, terminated, truncated, _ = env.step(policy.predict(observation)[0])
            if terminated or truncated:
                observation, _ = env.reset()
        return steps

    return work
