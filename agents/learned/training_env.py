"""The wrapped vector env as `train` plays it, at one size or at several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorWrapper
from numpy.typing import NDArray

from bandit_envs.agents.learned.vec_env import SharedCopies
from bandit_envs.agents.learned.wrapping import ARMS, Wrapping
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes.actions import BUDGET_USED
from bandit_envs.episodes.batch import GameBatch
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.vector import Charges, GameVectorEnv
from bandit_envs.wrappers import ExpectedGain
from bandit_envs.wrappers.expected_gain import RealisedGain
from bandit_envs.wrappers.expected_loss import has_posterior

ABSENT = -100.0  # Every feature has this value in the arms that pad a smaller size to the largest.


class _EpisodeLog(VectorWrapper):
    """This wrapper logs the true loss and samples of finished episodes. Under a shield, it pays minus the pulls."""

    def __init__(self, env: GameVectorEnv, shield: bool, ended: list[Floats]) -> None:
        super().__init__(env)
        self._games = env.games
        self._shield = shield
        self._ended = ended
        env.listeners.append(self)

    def note_restart(self, rows: Ints) -> None:
        pass

    def note_step(self, events: Ints, charges: Charges, ended: Bools) -> None:
        self._charges = charges
        self._samples = self._games.counters[ended, BUDGET_USED]

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, _ = self.env.step(actions)
        if terminated.any():
            losses = -(rewards + self._games.problem.cost * self._charges)[terminated]
            self._ended.append(np.column_stack([losses, self._samples]))
        return observations, -1.0 * self._charges if self._shield else rewards, terminated, truncated, {}


class TrainingEnv(SharedCopies):
    """An episode's rewards add up to `scale` times minus its risk, but for a constant.

    Under a shield its samples take the place of its risk, and `Bet` pays in its own way. The copies are shared evenly
    among the scenarios. The stop, if there is one, is the last action at every size.
    """

    render_mode = None

    def __init__(self, scenarios: Sequence[Scenario], wrapping: Wrapping, count: int, rng: np.random.Generator) -> None:
        self._owner = self
        self.ended: list[Floats] = []  # Each row holds the true loss and the samples of a finished episode.
        self.scale = 1.0
        self._rng = rng
        self._staggers = wrapping.observation == ARMS and wrapping.answers == "budget"
        self._envs = [self._wrapped(each, wrapping, count // len(scenarios)) for each in scenarios]
        largest = max(self._envs, key=lambda env: env.problem.n_arms)
        self._most_arms = largest.problem.n_arms
        self._n_actions = self._most_arms + (wrapping.answers == "stop")
        copies = sum(env.num_envs for env in self._envs)
        self._names_arms = wrapping.wrapped_id is None
        actions = spaces.Discrete(self._n_actions) if self._names_arms else largest.single_action_space
        super().__init__(copies, largest.single_observation_space, actions)

    def reset(self) -> Any:
        observations = self._joined([self._staggered(env) if self._staggers else env.reset()[0] for env in self._envs])
        self.ended.clear()
        return observations

    def step_wait(self) -> Any:
        parts = np.split(np.asarray(self._actions), len(self._envs))
        steps = [
            env.step(np.minimum(part, env.problem.n_arms) if self._names_arms else part)
            for env, part in zip(self._envs, parts, strict=True)
        ]
        observations, rewards, done, _, _ = zip(*steps, strict=True)
        scaled = (self.scale * np.concatenate(rewards)).astype(np.float32)
        return self._joined(observations), scaled, np.concatenate(done), [{} for _ in scaled]

    def action_masks(self) -> Bools:
        masks = np.zeros((len(self._envs), self._envs[0].num_envs, self._most_arms + 1), bool)
        for padded, env in zip(masks, self._envs, strict=True):
            padded[:, [*range(env.problem.n_arms), -1]] = env.action_masks()
        return np.concatenate(masks)[:, : self._n_actions]

    def _wrapped(self, scenario: Scenario, wrapping: Wrapping, count: int) -> Any:
        if scenario.problem.features is not None:  # A batch could not shuffle each copy's features with its means.
            raise ValueError("train cannot learn on linear arms, since its networks see no features; give plain means")
        if scenario.problem.past is not None:
            raise ValueError("train cannot learn from a past, since its networks see none; leave past out")
        if scenario.problem.prices is not None:
            raise ValueError("train cannot learn with prices, since its networks do not see them; give cost alone")
        base = GameVectorEnv(GameBatch(scenario, count, shuffle=True), AutoresetMode.SAME_STEP)
        base.np_random = self._rng
        env: Any = _EpisodeLog(base, wrapping.shield, self.ended)
        is_set = wrapping.observation == ARMS
        if not wrapping.is_proved and (is_set or has_posterior(scenario)):
            env = ExpectedGain(env) if is_set else RealisedGain(env)
        return wrapping.wrap(env)

    def _staggered(self, env: Any) -> Any:
        """Start the copies at different stages. In step, they would show each update only one stage of an episode."""
        problem = env.problem
        spent = env.unwrapped.games.counters[:, BUDGET_USED]
        # Each copy starts again when the first has made this many pulls.
        turns = np.linspace(0, problem.budget, env.num_envs, endpoint=False)
        env.reset()
        while True:
            before = spent[0]
            observations, _, has_ended, _, _ = env.step(self._rng.integers(problem.n_arms, size=env.num_envs))
            if has_ended[0]:
                return observations
            env.reset(options={"reset_mask": (before < turns) & (turns <= spent[0])})

    def _joined(self, observations: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
        assert self.observation_space.shape is not None
        joined = np.full((len(observations), len(observations[0]), *self.observation_space.shape), ABSENT, np.float32)
        for padded, own in zip(joined, observations, strict=True):
            padded[:, : own.shape[1]] = own
        return np.concatenate(joined)
