"""The agent that plays a function from observations to actions."""

import inspect
import reprlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED, Agent, BuiltIn, EveryQuestion, Playable
from bandit_envs.agents.policies.pausing import RepeatedCall, SuspendedCall
from bandit_envs.agents.policies.stand_ins import Exchange
from bandit_envs.agents.policies.wrapped import Wrap, WrappedEpisodes, wrap_episodes
from bandit_envs.arrays import Ints
from bandit_envs.game.guarantee import Guarantee, Kind, heuristic
from bandit_envs.game.moves import Move
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.inputs import checks
from bandit_envs.wrappers.stack import EitherEnv

LEARNED = heuristic("learned for its training prior and cost")
LEARNED_OR_PROVED = Guarantee("heuristic, or proved under a shield", Kind.HEURISTIC)


def from_policy(
    act: Callable[..., Any],
    wrap: Wrap | None = None,
    *,
    name: str | None = None,
    recurrent: bool = False,
    memoryless: bool = False,
) -> Agent:
    """Turn a policy of any library into an agent, under the wrappers that it was trained with.

    The wrappers run around an env that has the rules of the real one, and holds only the problem and the samples. The
    policy is called once for each step of a batch of episodes. It is proved under `Shield` or `Bet`, and otherwise
    heuristic.

    - A wrapper that takes a vector env wraps a whole batch of episodes, so it must not let one copy affect another.
    - Running statistics start afresh, so give a normalising wrapper the frozen ones of its training.
    - The reward is only minus the cost of the pulls, since any other could show the truth.
    - An episode that a wrapper cuts off counts as undecided, with its whole budget spent.

    Args:
        act: From a batch of observations to an action for each. If it has a parameter `action_masks`, it is given
            them. If it has `rngs`, it is given each episode's generator, which must be its only source of chance.
            Otherwise a parameter `deterministic` is set to True, unless `functools.partial` has given it a value. A
            torch module's parameters are those of its `forward`.
        wrap: From an env to that env inside its wrappers. It is given a vector env or, if it refuses that, one env for
            each episode. By default the policy plays the bare env.
        name: Its label in the results. Default: the function's name.
        recurrent: Whether `act` takes (observations, state, episode_start) and returns (actions, state), as
            Stable-Baselines3's `predict` does. The first state is None.
        memoryless: Whether its action depends on the statistics alone, which `exact_score` needs.

    Returns:
        An agent for every problem that its wrappers take.

    Raises:
        ValueError: If `act` or `wrap` is no function. In play: if an action is outside the space, or a wrapper changes
            the problem.

    Example:
        >>> import numpy as np
        >>> from bandit_envs.agents import from_policy
        >>> from bandit_envs import evaluate
        >>> from bandit_envs.wrappers import StopAction
        >>> def five_each(observations):
        ...     counts = observations["counts"]
        ...     return np.where(counts.min(axis=1) < 5, counts.argmin(axis=1), counts.shape[1])
        >>> agent = from_policy(five_each, wrap=StopAction)
        >>> evaluate("BestArm-v0", agent, n_arms=4, episodes=2, jobs=1).episodes["samples"].tolist()
        [20, 20]
    """
    for role, function in (("act", act), ("wrap", wrap or bare)):
        if not callable(function):
            raise ValueError(f"{role} must be a function, not {function!r}")
    agent = GivenPolicy(act, wrap or bare, checks.flag("recurrent", recurrent))
    agent.name = name or getattr(act, "__name__", type(act).__name__)
    agent.memoryless = checks.flag("memoryless", memoryless)
    return agent


class PolicyCaller:
    """This class calls a policy for one batch of episodes, with the arguments that it takes, and checks its actions."""

    def __init__(self, act: Callable[..., Any], rngs: list[Generator], *, recurrent: bool) -> None:
        self._act = act
        self._rngs = rngs
        self._recurrent = recurrent
        self._parameters = _open_parameters(act)
        self._state: Any = None
        self._is_first = True

    def actions(self, episodes: WrappedEpisodes, rows: Ints) -> NDArray[Any]:
        """Return the actions of these rows. A recurrent policy sees all rows, since its state has no known layout."""
        shown = np.arange(len(self._rngs)) if self._recurrent else rows
        observations = episodes.observations(shown)
        extras: dict[str, Any] = {}
        if "action_masks" in self._parameters:
            extras["action_masks"] = episodes.masks(shown)
        if "rngs" in self._parameters:
            extras["rngs"] = [self._rngs[row] for row in shown]
        elif "deterministic" in self._parameters:  # It would draw from a generator that no seed of ours reaches.
            extras["deterministic"] = True
        returned = self._act_with_state(observations, extras) if self._recurrent else self._act(observations, **extras)
        actions = _shaped(returned, len(shown), episodes.action_space)
        return _checked(actions[rows] if self._recurrent else actions, episodes.action_space)

    def _act_with_state(self, observations: Any, extras: dict[str, Any]) -> Any:
        returned = self._act(observations, self._state, np.full(len(self._rngs), self._is_first), **extras)
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise ValueError(f"a recurrent policy must return (actions, state), not a {type(returned).__name__}")
        actions, self._state = returned
        self._is_first = False
        return actions


class PolicyAgent(BuiltIn):
    """A subclass's `reset_many` hands its policy and its wrappers to `start_episodes`."""

    questions = EveryQuestion()
    designs = INDEPENDENT_OR_SHARED
    guarantee = LEARNED_OR_PROVED
    memoryless = False
    _episodes: WrappedEpisodes | None = None
    _paused: RepeatedCall | SuspendedCall | None = None  # This step waits for the rewards of `act`'s last move.

    @abstractmethod
    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None: ...

    def start_episodes(self, caller: PolicyCaller, wrap: Wrap, exchange: Exchange, rngs: list[Generator]) -> None:
        self._paused = None
        self._caller = caller
        self._episodes = wrap_episodes(wrap, exchange, rngs, is_memoryless=self.memoryless)
        self.guarantee = self._episodes.proof or LEARNED
        self.claims_delta = self._episodes.proof is not None
        self.memoryless = self.memoryless and not self._episodes.has_memory

    def start(self, problem: Problem, rng: Generator) -> None:
        self.reset_many(problem, [rng])

    def play_many(self, games: Sequence[Playable]) -> None:
        """Step the wrapped envs, which play their pulls in the games as they go."""
        episodes = self._wrapped_episodes()
        self._episodes = None  # Otherwise the agent would keep the games alive.
        exchange = episodes.exchange
        exchange.show(list(range(len(games))), [game.stats for game in games])
        exchange.wait_for_pulls = partial(exchange.make_moves, games)
        while not exchange.is_over.all():
            episodes.finish_step()
            self._begin_step(episodes)
        exchange.make_moves(games)

    def act(self, stats: Stats) -> Move:
        """Step the wrapped env until it asks for a move, and pause it there."""
        episodes = self._wrapped_episodes()
        exchange = episodes.exchange
        exchange.show([0], [stats])
        kind = RepeatedCall if episodes.can_be_copied else SuspendedCall
        exchange.wait_for_pulls = kind.pause
        while (move := exchange.move(0)) is None:
            call, self._paused = self._paused or kind(episodes.finish_step), None
            if call.resume():
                self._begin_step(episodes)
            else:
                self._paused = call
        return move

    def _wrapped_episodes(self) -> WrappedEpisodes:
        if self._episodes is None:
            raise ValueError(
                "under StopOrContinue, Bet or wrappers of your own, a policy cannot be copied in mid-episode; "
                "reset it first"
            )
        return self._episodes

    def _begin_step(self, episodes: WrappedEpisodes) -> None:
        rows = np.flatnonzero(~episodes.exchange.is_over)
        if len(rows):
            episodes.begin_step(rows, self._caller.actions(episodes, rows))

    def __getstate__(self) -> dict[str, Any]:
        is_whole = self._episodes is None or self._episodes.can_be_copied
        return self.__dict__ if is_whole else self.__dict__ | {"_episodes": None, "_paused": None}


class GivenPolicy(PolicyAgent):
    def __init__(self, act: Callable[..., Any], wrap: Wrap, recurrent: bool) -> None:
        self._act = act
        self._wrap = wrap
        self._recurrent = recurrent

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        exchange = Exchange(problem, len(rngs), problem.budget)
        self.start_episodes(PolicyCaller(self._act, rngs, recurrent=self._recurrent), self._wrap, exchange, rngs)


def bare(env: EitherEnv) -> EitherEnv:
    return env


def _open_parameters(act: Callable[..., Any]) -> set[str]:
    """Return the policy's parameters to which its user has given no value."""
    if isinstance(act, partial):
        return _open_parameters(act.func) - act.keywords.keys()
    module: Any = inspect.unwrap(act)
    is_module = hasattr(module, "forward") and hasattr(module, "children")  # A torch module hides its signature.
    try:
        parameters = inspect.signature(module.forward if is_module else act).parameters
    except ValueError:  # Compiled code may have no signature.
        return set()
    passes_them_on = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    inner = list(module.children()) if is_module and passes_them_on else []
    # A module such as that of torch.compile hands its arguments to its only child.
    return set(parameters).union(*map(_open_parameters, inner if len(inner) == 1 else []))


def _shaped(returned: Any, count: int, space: spaces.Space[Any]) -> NDArray[Any]:
    if isinstance(returned, tuple):
        raise ValueError("the policy returned a tuple; return the actions alone, or give recurrent=True for a state")
    actions = np.asarray(returned)
    if actions.dtype.kind not in "iuf":
        raise ValueError(f"the policy must return numbers, not {reprlib.repr(returned)}")
    shape = (count, *(space.shape or ()))
    if actions.shape != shape:
        raise ValueError(
            f"the policy must return an action for each observation, in shape {shape}, not {actions.shape}"
        )
    return actions


def _checked(actions: NDArray[Any], space: spaces.Space[Any]) -> NDArray[Any]:
    """Check discrete actions. Those of any other space are left to the user's ActionWrapper."""
    if np.isnan(actions).any():
        raise ValueError("the policy returned NaN as an action")
    if not isinstance(space, spaces.Discrete):
        return actions
    last = space.start + space.n - 1
    is_outside = (actions < space.start) | (actions > last) | (actions != np.floor(actions))
    if is_outside.any():
        raise ValueError(
            f"the policy returned the action {actions[is_outside][0]}, "
            f"and under its wrappers the actions are the integers {space.start} to {last}"
        )
    return actions.astype(np.int64)
