"""The base class of the wrappers, and the two adapters that run a wrapper on one env or on a vector env.

A wrapper is written once, as hooks on arrays that have a row for each episode. A single env has one row.
"""

from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.env import GameEnv, checked_action
from bandit_envs.episodes.actions import ANSWERED, BUDGET_USED, EXHAUSTED, WAIT, EpisodeView, charged_so_far
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review
from bandit_envs.vector import Charges, GameVectorEnv, checked_actions
from bandit_envs.wrappers.stack import EitherEnv, action_masks_of, layers

ONLY_ROW = np.zeros(1, np.int64)


class Endings(NamedTuple):
    """The episodes that end in one step. The picks of one that is not decided mean nothing."""

    rows: Ints
    picks: Ints
    decided: Bools


class BanditWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A subclass sets the spaces of one episode and overrides the hooks that it needs. Only those are called.

    Gymnasium's envs and vector envs share no base class. So a wrapper that is given a vector env returns a
    `VectorAdapter` in its own place, and from then on only serves that adapter's calls of its hooks.
    """

    _adapter: "SingleAdapter | VectorAdapter"
    _adapters: "ClassVar[tuple[type[SingleAdapter], type[VectorAdapter]] | None]" = None  # These replace the usual two.
    _n_actions = 0  # A wrapper that reads the actions sets this, and the adapter then checks them.

    def __new__(cls, env: EitherEnv = None, *arguments: Any, **settings: Any) -> Any:
        wrapper = super().__new__(cls)
        if not cls._runs_as_vector(env):
            return wrapper
        cls.__init__(wrapper, env, *arguments, **settings)
        return (cls._adapters[1] if cls._adapters else VectorAdapter)(wrapper)

    def __init__(self, env: EitherEnv, **settings: Any) -> None:
        self._base: Any = getattr(env, "unwrapped", None)
        if self._runs_as_vector(env):
            if not isinstance(self._base, GameVectorEnv):
                raise ValueError(
                    f"this package's wrappers need its own vector env, from gym.make_vec(id, num_envs), not {env!r}; "
                    "in any other, wrap each copy"
                )
            self.env = env
            self.action_space = env.single_action_space
            self.observation_space = env.single_observation_space
            self._n_rows = self._base.num_envs
        elif isinstance(self._base, GameEnv):
            RecordConstructorArgs.__init__(self, **settings)
            gym.Wrapper.__init__(self, env)
            self._adapter = (self._adapters[0] if self._adapters else SingleAdapter)(self)
            self._n_rows = 1
        else:
            raise ValueError(f"{type(self).__name__} wraps one of this package's environments, not {env!r}")
        self.problem = self._base.problem

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return self._adapter.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        return self._adapter.step(action)

    def action_masks(self) -> Bools:
        """Return whether each action is of any use now. MaskablePPO calls this."""
        return self._adapter.action_masks()

    @classmethod
    def _runs_as_vector(cls, env: EitherEnv) -> bool:
        """A user's subclass never does, since the adapter would skip its own `step` and `reset`."""
        return isinstance(env, VectorEnv) and cls.__module__.startswith("bandit_envs.")

    @classmethod
    def _overrides(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(BanditWrapper, hook)

    @property
    def _scenario(self) -> Scenario | None:
        """The scenario holds the prior of the means. It is None in the harness, which hides the truth."""
        return getattr(getattr(self._base, "games", self._base), "scenario", None)

    # The hooks follow, in the order of an episode. They read the episodes through `_adapter`.

    def _check_reset(self, options: dict[str, Any] | None) -> None:
        """Refuse options under which the wrapper would be wrong."""

    def _restart(self, rows: Ints) -> None:
        """Forget what is kept about these rows, in which new episodes have started."""

    def _masks(self) -> Bools:
        """Return whether each action is of any use now."""
        raise NotImplementedError

    def _inner_actions(self, actions: Ints) -> Ints:
        """Translate the wrapper's actions into those of the env inside, or into the stop of `_stop`."""
        raise NotImplementedError

    def _review(self, rows: Ints, view: EpisodeView) -> Review:
        """Apply a stopping rule to these rows, which have just started or pulled. All wrappers see the result."""
        raise NotImplementedError

    def _stop(self, rows: Ints) -> Endings:
        """Say how these episodes end. With this hook, action `n_arms` stops, and so does the budget's last pull."""
        raise NotImplementedError

    def _rewards(self, charges: Charges, endings: Endings | None) -> Floats:
        """Return the rewards of a step whose moves have these prices. It is called only if there is a scenario."""
        raise NotImplementedError

    def _observations(self, view: EpisodeView) -> Any:
        """Return the observations that replace the env's."""
        raise NotImplementedError

    def _blank_info(self) -> dict[str, Any]:
        """Return the entries that the info of an unfinished episode gains."""
        raise NotImplementedError

    def _outcomes(self, outcomes: Any) -> list[Any]:
        """Return what the info shows for the outcomes of finished episodes. This hook goes with `_blank_info`."""
        raise NotImplementedError


class _Adapter:
    """An adapter notes once which hooks its wrapper has, since every step asks."""

    def __init__(self, wrapper: BanditWrapper) -> None:
        self.wrapper = wrapper
        self._base = wrapper._base
        self._has_masks = wrapper._overrides("_masks")
        self._translates = wrapper._overrides("_inner_actions")
        self._reviews = wrapper._overrides("_review")
        self._stops = wrapper._overrides("_stop")
        self._pays = wrapper._overrides("_rewards") and wrapper._scenario is not None
        self._observes = wrapper._overrides("_observations")
        self._fills_info = wrapper._overrides("_blank_info")
        self._changes_results = self._pays or self._observes or self._fills_info


class SingleAdapter(_Adapter):
    """This adapter runs a wrapper's hooks on one env. It gives an answer by stepping the env once for each pick."""

    _charged: Any = 0  # The rewards so far have paid for moves of this price.

    def reset(self, *, seed: int | None, options: dict[str, Any] | None) -> Any:
        self.wrapper._check_reset(options)
        observation, info = self.wrapper.env.reset(seed=seed, options=options)
        self._restart()
        return self._shown(observation, info)

    def step(self, action: Any) -> Any:
        wrapper = self.wrapper
        if wrapper._n_actions:
            action = checked_action(action, wrapper._n_actions)
        if self._translates:
            action = int(wrapper._inner_actions(np.array([action]))[0])
        result = self._pull_or_stop(action) if self._stops else wrapper.env.step(action)
        if not self._changes_results:
            return result
        observation, reward, terminated, truncated, info = result
        if self._pays:
            reward = self._reward()
        observation, info = self._shown(observation, info)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Bools:
        return self.wrapper._masks()[0] if self._has_masks else action_masks_of(self.wrapper.env)

    def inner_masks(self) -> Bools:
        return action_masks_of(self.wrapper.env)[None]

    def view(self, rows: Ints | None = None) -> EpisodeView:
        return self._base.view()

    @property
    def counts(self) -> Ints:
        return self._base.episode.as_a_row[0].counts

    @property
    def true_means(self) -> Floats:
        return self._base.game.arms.means[None]

    @property
    def review(self) -> Review:
        if self._base.episode.review is None:  # The episode was started past this wrapper.
            self._restart()
        return self._base.episode.review

    def _restart(self) -> None:
        self.wrapper._restart(ONLY_ROW)
        self._charged = self._charged_so_far()
        if self._reviews:
            self._update_review()

    def _update_review(self) -> None:
        self._base.episode.review = self.wrapper._review(ONLY_ROW, self.view())

    def _pull_or_stop(self, action: int) -> Any:
        env = self.wrapper.env
        problem = self._base.problem
        paid = 0.0
        if action < problem.n_arms and self._base.episode.counters[BUDGET_USED] < problem.budget:
            result = env.step(action)
            if self._reviews and self._base.episode.review is None:  # A wrapper inside has started a new episode.
                self._restart()
            elif self._reviews:
                self._update_review()
            if result[2] or result[3] or self._base.episode.counters[BUDGET_USED] < problem.budget:
                return result
            paid = float(result[1])
        return self._end(paid)

    def _end(self, paid: float) -> Any:
        """End the episode as the wrapper says, in a step that has already earned `paid`."""
        env = self.wrapper.env
        problem = self._base.problem
        _, picks, decided = self.wrapper._stop(ONLY_ROW)
        # An episode is undecided only once its budget is spent, and then one more pull ends it.
        for last in QUESTIONS[problem.question].encoding.actions(problem, picks[0]).tolist() if decided[0] else [0]:
            observation, reward, terminated, truncated, info = env.step(last)
        return observation, paid + float(reward), terminated, truncated, info

    def _reward(self) -> float:
        game = self._base.game
        before, self._charged = self._charged, self._charged_so_far()
        endings = None
        if game.verdict is not None:
            endings = Endings(ONLY_ROW, game.verdict.picks[None], np.array([game.picks is not None]))
        return float(self.wrapper._rewards(self._charged - before, endings)[0])

    def _charged_so_far(self) -> Any:
        episode = self._base.episode
        return charged_so_far(self._base.problem, episode.tally.counts, episode.counters)

    def _shown(self, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        wrapper = self.wrapper
        if self._observes:
            observation = wrapper._observations(self.view())[0]
        if self._fills_info and "outcome" in info:
            info = info | {"outcome": wrapper._outcomes([info["outcome"]])[0]}
        elif self._fills_info:
            info = info | wrapper._blank_info()
        return observation, info


class VectorAdapter(_Adapter, VectorWrapper):
    """This adapter runs a wrapper's hooks on the native vector env.

    It cannot take extra steps in one copy, and a copy may start again in the step that ends it. So it acts inside the
    env's step, as the referee that ends episodes and as a listener.
    """

    def __init__(self, wrapper: BanditWrapper) -> None:
        envs: Any = wrapper.env
        _Adapter.__init__(self, wrapper)
        VectorWrapper.__init__(self, envs)
        wrapper._adapter = self
        vars(self).update({name: value for name, value in vars(wrapper).items() if not name.startswith("_")})
        if wrapper.action_space is not envs.single_action_space:
            self.single_action_space = wrapper.action_space
            self.action_space = batch_space(wrapper.action_space, self.num_envs)
        if wrapper.observation_space is not envs.single_observation_space:
            self.single_observation_space = wrapper.observation_space
            self.observation_space = batch_space(wrapper.observation_space, self.num_envs)
        if self._reviews:
            picks = np.zeros((self.num_envs, wrapper.problem.k), np.int64)
            self._base.review = Review(picks, needed=np.ones((self.num_envs, wrapper.problem.n_arms), bool))
            self._base.games.keep_cells()
        self._keeps_finals = self._observes and self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        if self._pays or self._keeps_finals or self._reviews or wrapper._overrides("_restart"):
            self._base.listeners.append(self)

    def __repr__(self) -> str:
        return f"<Vector{type(self.wrapper).__name__}, {self.env}>"

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        self.wrapper._check_reset(options)
        return self._shown(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> Any:
        wrapper = self.wrapper
        if wrapper._n_actions:
            actions = checked_actions(actions, self.num_envs, wrapper._n_actions)
        if self._translates:
            actions = wrapper._inner_actions(actions)
        result = self._pull_or_stop(actions) if self._stops else self.env.step(actions)
        if not self._changes_results:
            return result
        observations, rewards, terminated, truncated, info = result
        if self._observes and "final_obs" in info:
            for row, final in zip(info["_final_obs"].nonzero()[0], self._finals, strict=True):
                info["final_obs"][row] = final
        if self._fills_info and "final_info" in info:
            info["final_info"] = self._filled(info["final_info"])
        observations, info = self._shown(observations, info)
        return observations, self._paid if self._pays else rewards, terminated, truncated, info

    def action_masks(self) -> Bools:
        """Return whether each action is of any use now, with a row for each copy."""
        return self.wrapper._masks() if self._has_masks else self.inner_masks()

    def inner_masks(self) -> Bools:
        return action_masks_of(self.env)

    def view(self, rows: Ints | None = None) -> EpisodeView:
        return self._base.view() if rows is None else self._base.view(rows)

    @property
    def counts(self) -> Ints:
        return self._base.games.tally.counts

    @property
    def true_means(self) -> Floats:
        return self._base.games.means

    @property
    def review(self) -> Review:
        return self._base.review

    def note_restart(self, rows: Ints) -> None:
        self.wrapper._restart(rows)
        if self._reviews:
            self._update_review(rows)

    def note_step(self, events: Ints, charges: Charges, ended: Bools) -> None:
        if self._pays:
            rows = (events >= ANSWERED).nonzero()[0]
            endings = Endings(rows, self._base.games.picks[rows], events[rows] == ANSWERED) if len(rows) else None
            self._paid = self.wrapper._rewards(charges, endings)
        if self._keeps_finals and ended.any():
            self._finals = self.wrapper._observations(self.view(ended.nonzero()[0]))

    def _update_review(self, rows: Ints) -> None:
        if len(rows):
            self.review.picks[rows], self.review.needed[rows] = self.wrapper._review(rows, self.view(rows))

    def _pull_or_stop(self, actions: Ints) -> Any:
        self._base.referee = self._end_episodes
        try:
            return self.env.step(actions)
        finally:
            self._base.referee = None

    def _end_episodes(self, stops: Bools, events: Ints) -> None:
        games = self._base.games
        has_moved = events != WAIT
        if self._reviews:
            self._update_review(has_moved.nonzero()[0])
        rows = (stops | (has_moved & (games.counters[:, BUDGET_USED] == games.problem.budget))).nonzero()[0]
        if len(rows):
            _, games.picks[rows], decided = self.wrapper._stop(rows)
            events[rows] = np.where(decided, ANSWERED, EXHAUSTED)

    def _shown(self, observations: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if self._observes:
            observations = self.wrapper._observations(self.view())
        return observations, self._filled(info) if self._fills_info else info

    def _filled(self, info: dict[str, Any]) -> dict[str, Any]:
        blanks = self.wrapper._blank_info()
        columns = {key: np.full((self.num_envs, *np.shape(blank)), blank) for key, blank in blanks.items()}
        if "outcome" in info:  # The env has then filled in the other entries for every copy.
            ended = info["_outcome"]
            columns["outcome"][ended] = self.wrapper._outcomes(info["outcome"][ended])
            columns = {"outcome": columns["outcome"]}
        return info | columns | {f"_{key}": np.ones(self.num_envs, bool) for key in blanks}


def wrapper_of(layer: EitherEnv) -> Any:
    """Return the wrapper that a vector adapter runs, and any other layer as it is."""
    return layer.wrapper if isinstance(layer, VectorAdapter) else layer


def find_wrapper(env: EitherEnv, kind: type[BanditWrapper]) -> Any:
    """Return the outermost wrapper of this kind around an env or a vector env, or None."""
    return next((wrapper for wrapper in map(wrapper_of, layers(env)) if isinstance(wrapper, kind)), None)
