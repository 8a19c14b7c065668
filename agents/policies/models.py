"""The agent that plays a trained model, or anything else with Stable-Baselines3's `predict`, on an id."""

import copy
import inspect
from typing import Any

from gymnasium import spaces
from numpy.random import Generator

from bandit_envs.agents.policies.agent import GivenPolicy, bare
from bandit_envs.game.problem import Problem
from bandit_envs.questions.registry import QUESTIONS, WRAPPED_IDS, WrappedId, wrapped_id
from bandit_envs.wrappers.sampling import known_as

_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")


def is_model(thing: object) -> bool:
    """Our own `Policy` is none: it follows one env step by step, and the harness takes its agent instead."""
    is_ours = type(thing).__module__.startswith("bandit_envs.")
    return callable(getattr(thing, "predict", None)) and not hasattr(thing, "act") and not is_ours


def trained_on(model: Any) -> str | None:
    """Return the env that a model was trained on, if that was under `StopOrContinue` or `Bet`."""
    return known_as(getattr(model, "observation_space", None))


class ModelAgent(GivenPolicy):
    """This agent plays a model greedily, under the wrapper of `env_id`.

    If that is a question's own id, or None, it takes the wrapper of the id that the model was trained on, since the
    game behind both is the same. It refuses a model that was trained on any other id.
    """

    def __init__(self, model: Any, env_id: str | None = None) -> None:
        self.name = type(model).__name__
        self._trained_on = trained_on(model)
        self._wrapped: WrappedId | None = (wrapped_id(env_id) if env_id else None) or WRAPPED_IDS.get(
            self._trained_on or ""
        )
        self._spaces = [getattr(model, name, None) for name in ("observation_space", "action_space")]
        self._greedy = greedy = _Greedy(model)
        act = greedy.act_with_masks if "action_masks" in greedy.keywords else greedy.act
        super().__init__(act, self._wrapped.wrap if self._wrapped else bare, recurrent=True)
        self.memoryless = greedy.is_stateless

    @property
    def parameters(self) -> Any:
        """All that decides how it plays. A stored run is resumed only if this is the same."""
        return self._wrapped and self._wrapped.env_id, self._greedy.parameters()

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        played = QUESTIONS[problem.question].env_id
        if self._wrapped and self._wrapped.base_id == played:
            played = self._wrapped.env_id
        if self._trained_on not in (None, played):
            is_id = self._trained_on in WRAPPED_IDS
            advice = "evaluate it on that id, or train another" if is_id else "give that wrapper to from_policy"
            raise ValueError(f"it was trained on {self._trained_on}, and this is {played}; {advice}")
        super().reset_many(problem, rngs)
        episodes = self._wrapped_episodes()
        shown = (episodes.observation_space, episodes.action_space)
        describe = str if self._wrapped else _outline  # Other bounds betray a wrapper that rescaled the features.
        for what, space, ours in zip(("observations", "actions"), self._spaces, map(describe, shown), strict=True):
            if space is not None and (its := describe(space)) != ours:
                raise ValueError(
                    f"it was trained on another env than this {played}: its {what} are {its}, and these are {ours}. "
                    "Evaluate it on its own id and arms, or give the wrappers of its training to from_policy"
                )


class _Greedy:
    """This class keeps what `predict` needs. A whole model holds its env and buffers, which no worker needs."""

    def __init__(self, model: Any) -> None:
        self._is_stock = is_stock = getattr(model.predict, "__module__", "").startswith(_LIBRARIES)
        self._policy = getattr(model, "policy", model) if is_stock else model
        self.is_stateless = is_stock and not hasattr(self._policy, "lstm_actor")
        parameters = inspect.signature(self._policy.predict).parameters
        self.keywords = list(parameters)
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
        self._normalizer = copy.deepcopy(normalizer)  # A copy has the statistics, and no env.

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Greedy":
        """Copies of an agent share its model. Torch cannot copy one that has just been trained."""
        return self

    def parameters(self) -> Any:
        """Leave out a stock policy's optimizer and generators, which differ once it has been saved and loaded."""
        policy = self._policy
        if self._is_stock:
            policy = (type(policy), repr(policy), list(policy.state_dict().items()))
        return policy, getattr(self._normalizer, "obs_rms", None)

    def act(self, observations: Any, state: Any, episode_start: Any) -> Any:
        return self.act_with_masks(observations, state, episode_start, None)

    def act_with_masks(self, observations: Any, state: Any, episode_start: Any, action_masks: Any) -> Any:
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        offered = {"state": state, "episode_start": episode_start, "deterministic": True}
        given = {name: value for name, value in offered.items() if self._takes_any or name in self.keywords}
        if action_masks is not None:
            given["action_masks"] = action_masks
        returned = self._policy.predict(observations, **given)
        return returned if isinstance(returned, tuple) else (returned, None)


def _outline(space: Any) -> str:
    """Describe a space without its bounds, which change with the budget."""
    if isinstance(space, spaces.Dict):
        return str({key: part.shape for key, part in space.items()})
    if isinstance(space, spaces.Box):
        return f"numbers in shape {space.shape}"
    return str(space)
