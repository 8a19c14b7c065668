"""Stable-Baselines3 with its default settings on the stopping ids: the risk of greedy play, and the speed."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from bandit_envs.evaluation import evaluate, exact_score
from timing import Figure, Work, relative_rate

_SEEDS = range(101, 106)  # Nothing was tuned on these.
_STEPS = 30_000
_BEST_ARM, _SIGN = "BestArmStopping-v0", "MeanSignStopping-v0"
_OTHER_INSTANCES = (({"means": "normal"}, 20_000), ({"n_arms": 100}, 4000))  # the arguments and the episodes
_HEIGHTS = (0.6, 0.9, 1.2, 1.5, 1.75, 2.1)


def risks() -> Iterator[Figure]:
    tuned = _tuned_risk(20_000)
    yield _median(f"PPO, {_BEST_ARM}: risk", _risks("PPO", 40_000), 0.095, f"; the tuned rule has {tuned:.3g}")
    for arguments, episodes in _OTHER_INSTANCES:
        tuned = _tuned_risk(episodes, **arguments)
        ratios = _risks("PPO", episodes, **arguments) / tuned
        yield _median(f"PPO, {_BEST_ARM}, {arguments}: risk / the tuned rule's", ratios, 1.1, f"; that is {tuned:.3g}")
    yield _median(f"PPO, {_SIGN}: risk / the least possible", _sign_ratios("PPO"), 1.2)


def other_algorithms() -> Iterator[Figure]:
    """These are reported, and held only to beating a blind guess."""
    for algorithm in ("A2C", "DQN"):
        yield _median(f"{algorithm}, {_BEST_ARM}: risk", _risks(algorithm, 20_000), 0.9)
        yield _median(f"{algorithm}, {_SIGN}: risk / the least possible", _sign_ratios(algorithm), 9.5)


def speed() -> Iterator[Figure]:
    for env_id in (_BEST_ARM, _SIGN, "MeanSignBetting-v0"):
        ratio = relative_rate(_training(env_id), _training("CartPole-v1"), repeats=7)
        yield Figure(f"PPO, {env_id}: its steps a second / those on CartPole-v1", ratio, 0.8)


def _model(algorithm: str, env_id: str, seed: int, **arguments: Any) -> Any:
    import stable_baselines3  # The other benchmarks need no torch.
    import torch

    torch.set_num_threads(1)
    return getattr(stable_baselines3, algorithm)("MlpPolicy", gym.make(env_id, **arguments), seed=seed, device="cpu")


def _training(env_id: str) -> Work:
    """Each call goes on with the same training, for one rollout and its update."""
    model = _model("PPO", env_id, _SEEDS[0])
    return lambda: float(model.learn(model.n_steps, reset_num_timesteps=False).n_steps)


def _risks(algorithm: str, episodes: int, **arguments: Any) -> Any:
    models = (_model(algorithm, _BEST_ARM, seed, **arguments).learn(_STEPS) for seed in _SEEDS)
    return np.array([_risk(model, episodes, **arguments) for model in models])


def _risk(model: Any, episodes: int, **arguments: Any) -> float:
    """Play one whole episode in each copy of the vector env, whose rewards add up to minus the risk."""
    envs = gym.make_vec(_BEST_ARM, episodes, **arguments)
    observations, _ = envs.reset(seed=0)
    playing = np.ones(episodes, bool)
    total = 0.0
    while playing.any():
        actions = np.ones(episodes, np.int64)
        actions[playing] = model.predict(observations[playing], deterministic=True)[0]
        observations, rewards, terminated, _, _ = envs.step(actions)
        total -= rewards[playing].sum()
        playing &= ~terminated
    return total / episodes


def _tuned_risk(episodes: int, **arguments: Any) -> float:
    """The threshold's height is chosen on other episodes than those that score it."""
    problem = {"budget": 1000, "jobs": 1, **arguments}
    rivals = [f"top-two,threshold=falling,height={height}" for height in _HEIGHTS]
    trial = evaluate("BestArm-v0", rivals, episodes=episodes // 8, seed=1, **problem).summary
    best = trial.loc[trial["risk"].idxmin(), "agent"]
    return float(evaluate("BestArm-v0", best, episodes=episodes, **problem).summary["risk"].iloc[0])


def _sign_ratios(algorithm: str) -> Any:
    least = exact_score("bayes-optimal", budget=1000).risk
    return np.array([exact_score(_model(algorithm, _SIGN, seed).learn(_STEPS)).risk / least for seed in _SEEDS])


def _median(work: str, values: Any, target: float, note: str = "") -> Figure:
    each = ", ".join(f"{value:.3g}" for value in values)
    return Figure(work, float(np.median(values)), target, True, f" (the median of {each}{note})")
