"""The agent that plays a function from observations to actions."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import EITHER, Agent, BuiltIn, EveryQuestion, Playable
from bandit_envs.agents.policies.asking import Asker
from bandit_envs.agents.policies.calls import Call, RepeatedCall, SuspendedCall
from bandit_envs.agents.policies.relay import Relay
from bandit_envs.agents.policies.stacks import Stack, Wrap, stack_for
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
    policy is called once for each step of a batch of episodes. It is proved under a `Shield`, and otherwise heuristic.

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
        >>> from bandit_envs.evaluation import evaluate
        >>> from bandit_envs.wrappers import StopAction
        >>> def five_each(observations):
        ...     counts = observations["counts"]
        ...     return np.where(counts.min(axis=1) < 5, counts.argmin(axis=1), counts.shape[1])
        >>> agent = from_policy(five_each, wrap=StopAction)
        >>> evaluate("BestArm-v0", agent, n_arms=4, episodes=2, jobs=1).episodes["samples"].tolist()
        [20, 20]
    """
    for role, function in (("act", act), ("wrap", wrap or _bare)):
        if not callable(function):
            raise ValueError(f"{role} must be a function, not {function!r}")
    agent = GivenPolicy(act, wrap or _bare, checks.flag("recurrent", recurrent))
    agent.name = name or getattr(act, "__name__", type(act).__name__)
    agent.memoryless = checks.flag("memoryless", memoryless)
    return agent


class PolicyAgent(BuiltIn):
    """A subclass gives the wrappers and the policy to `seat`, in its `reset_many`."""

    questions = EveryQuestion()
    pairings = EITHER
    guarantee = LEARNED_OR_PROVED
    memoryless = False
    _stack: Stack | None = None
    _paused: Call | None = None  # the step that waits for the rewards of the move that `act` gave

    @abstractmethod
    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None: ...

    def seat(self, asker: Asker, wrap: Wrap, relay: Relay, rngs: list[Generator]) -> None:
        self._paused = None
        self._asker = asker
        self._stack = stack_for(wrap, relay, rngs, is_memoryless=self.memoryless)
        self.guarantee = self._stack.proof or LEARNED
        self.claims_delta = self._stack.proof is not None

    def start(self, problem: Problem, rng: Generator) -> None:
        self.reset_many(problem, [rng])

    def play_many(self, games: Sequence[Playable]) -> None:
        stack = self._seated()
        self._stack = None  # or the agent would keep the games
        relay = stack.relay
        relay.show(list(range(len(games))), [game.stats for game in games])
        relay.pause = partial(relay.make_moves, games)
        while not relay.is_over.all():
            stack.finish_step()
            self._begin_step(stack)
        relay.make_moves(games)

    def act(self, stats: Stats) -> Move:
        stack = self._seated()
        relay = stack.relay
        relay.show([0], [stats])
        kind: type[Call] = RepeatedCall if stack.can_be_copied else SuspendedCall
        relay.pause = kind.pause
        while (move := relay.move(0)) is None:
            call, self._paused = self._paused or kind(stack.finish_step), None
            if call.resume():
                self._begin_step(stack)
            else:
                self._paused = call
        return move

    def _seated(self) -> Stack:
        if self._stack is None:
            raise ValueError("under wrappers of your own, a policy cannot be copied in mid-episode; reset it first")
        return self._stack

    def _begin_step(self, stack: Stack) -> None:
        rows = np.flatnonzero(~stack.relay.is_over)
        if len(rows):
            stack.begin_step(rows, self._asker.actions(stack, rows))

    def __getstate__(self) -> dict[str, Any]:
        is_whole = self._stack is None or self._stack.can_be_copied
        return self.__dict__ if is_whole else self.__dict__ | {"_stack": None, "_paused": None}


class GivenPolicy(PolicyAgent):
    def __init__(self, act: Callable[..., Any], wrap: Wrap, recurrent: bool) -> None:
        self._act = act
        self._wrap = wrap
        self._recurrent = recurrent

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        relay = Relay(problem, len(rngs), problem.budget)
        self.seat(Asker(self._act, rngs, recurrent=self._recurrent), self._wrap, relay, rngs)


def _bare(env: EitherEnv) -> EitherEnv:
    return env
