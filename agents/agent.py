"""The protocol that every agent follows, and what the built-in ones share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import Field
from typing import ClassVar, Protocol, runtime_checkable

from numpy.random import Generator

from bandit_envs.arms.family import check_assumptions
from bandit_envs.arrays import Ints
from bandit_envs.game.design import Design, IndependentArms, SharedItems
from bandit_envs.game.guarantee import Guarantee, heuristic, read_guarantee
from bandit_envs.game.moves import Move
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.refusals import BudgetTooSmall, UnmetAssumption, WrongQuestion
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.options import Options, declared, with_args
from bandit_envs.questions.registry import QUESTIONS

_UNSTATED = heuristic("it states no guarantee")


class Agent(Protocol):
    """Anything with the two methods `reset` and `act`. There is no need to inherit from this class.

    An agent may also declare any of these:

    - `questions`: the names of those that it plays. Without it, it plays any, but only with a known sigma.
    - `guarantee`: a `Guarantee`, or a sentence that starts with proved, published, approximate or heuristic. The word
      "told" before its colon says that the agent knows more than the problem says, so it gets no place.
    - `recommend(stats)`: its choice so far, for checkpoints and the end of a fixed budget. It must change nothing.
    - `claims_delta`: whether its error is held to delta. By default it is, except for heuristics at a fixed budget.
    - `requires`: a dict of the arguments that `check_agent` and an audit must hold fixed, such as `paired`.
    - `memoryless`: whether its moves depend only on the counts and the means, which makes `exact_score` fast.
    - `uses_past`: whether it reads `problem.past`, for the report.

    Example:
        >>> from bandit_envs import Answer, Pull
        >>> from bandit_envs import evaluate
        >>> class Sweep:
        ...     def reset(self, problem, rng):
        ...         self.arms = list(range(problem.n_arms))
        ...
        ...     def act(self, stats):
        ...         if stats.total == 0:
        ...             return Pull(self.arms, times=50)
        ...         return Answer(int(stats.means.argmax()))
        >>> results = evaluate("BestArm-v0", Sweep(), means=[0.0, 1.0], episodes=3, jobs=1)
        >>> results.episodes["samples"].tolist()
        [100, 100, 100]
    """

    def reset(self, problem: Problem, rng: Generator) -> None:
        """Start an episode.

        Args:
            problem: All that the agent is told: the question, the number of arms, delta, the budget and so on.
            rng: It must be the agent's only source of chance, so that a seed repeats an episode.

        Raises:
            ValueError: To refuse a problem that the agent cannot play.
        """

    def act(self, stats: Stats) -> Move:
        """Choose the next move.

        Args:
            stats: A read-only view of the statistics so far. It changes as the episode goes on.

        Returns:
            A `Pull` to sample, or an `Answer` to end the episode.
        """


class Playable(Protocol):
    """All that an agent may use of a game that it plays by itself."""

    @property
    def stats(self) -> Stats: ...

    @property
    def is_over(self) -> bool: ...

    def play(self, move: Move) -> None: ...


class BatchAgent(Agent, Protocol):
    """An agent that can play many episodes at once, such as a network, which is far faster on a batch."""

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        """Start an episode for each generator."""

    def play_many(self, games: Sequence[Playable]) -> None:
        """Play each game to its end. They are in the order of the generators."""


class _OneMoveGame:
    """A game that ends at its first move, and keeps that move."""

    def __init__(self, stats: Stats) -> None:
        self.stats = stats
        self.is_over = False

    def play(self, move: Move) -> None:
        self.move = move
        self.is_over = True


def next_moves(agent: BatchAgent, stats: list[Stats]) -> list[Move]:
    """Return the next move of each of a batch's episodes. The agent must be reset before it plays again."""
    games = [_OneMoveGame(each) for each in stats]
    agent.play_many(games)
    return [game.move for game in games]


@runtime_checkable
class Eliminating(Protocol):
    """An agent that drops arms for good as it goes."""

    def contenders(self) -> Ints:
        """Return the arms that it has not dropped."""


INDEPENDENT_OR_SHARED = (IndependentArms, SharedItems)  # These are the `designs` of an agent that plays both.


class BuiltIn(Options, ABC):
    """The base of the built-in agents, which refuses the problems that an agent cannot play.

    A subclass is a dataclass whose fields are its parameters, each declared with `option`.
    """

    name: str  # The registry sets it to the spec.
    questions: ClassVar["tuple[str, ...] | EveryQuestion"]
    guarantee: Guarantee  # It may depend on the problem of the last reset.
    problem: Problem
    designs: ClassVar[tuple[type[Design], ...]] = (IndependentArms,)  # It can play these sampling designs.
    resumes_from_any_counts: ClassVar[bool] = False  # It keeps no memory, so a live study may start it at any counts.
    stops_by_the_certificate: ClassVar[bool] = False  # It answers exactly when the certificate on shared items does.
    uses_past: bool = False  # It steers by `problem.past`, if there is one.

    def __init_subclass__(cls) -> None:
        """List the parameters in the docstring. `dataclass` has not run yet, so the new fields are still attributes."""
        super().__init_subclass__()
        fields = declared(cls) | {name: each for name, each in vars(cls).items() if isinstance(each, Field)}
        parameters = {name: each for name, each in fields.items() if "help" in each.metadata}
        if parameters and cls.__doc__:
            cls.__doc__ = with_args(cls.__doc__, parameters)

    def reset(self, problem: Problem, rng: Generator) -> None:
        check_question(self, problem)
        problem.design.check_among(self.designs, "it")
        self.problem = problem
        self.start(problem, rng)
        check_assumptions(self.guarantee, problem)  # This comes last, since `start` may settle the guarantee.

    def start(self, problem: Problem, rng: Generator) -> None:
        """Set up an episode's memory, if there is any."""

    @abstractmethod
    def act(self, stats: Stats) -> Move: ...

    def require_budget(self, pulls: int, purpose: str) -> None:
        if self.problem.budget < pulls:
            raise BudgetTooSmall(
                f"a budget of {self.problem.budget:,} is too small: it needs at least {pulls:,} pulls {purpose}"
            )

    def share_of_budget(self, share: float) -> int:
        """Return that share of the budget, but at least one pull for each arm."""
        budget = self.problem.budget
        return budget if share == 1 else max(round(share * budget), self.problem.n_arms)

    def require_bounds(self, instead: str) -> tuple[float, float]:
        problem = self.problem
        if problem.bounds is None:
            raise UnmetAssumption(
                f"it needs bounded rewards, and these are {problem.family.capitalize()}; use {instead}"
            )
        return problem.bounds


class Delegating(BuiltIn):
    """The base of the agents that pick another for each problem, and let that one play."""

    delegate: Agent

    @abstractmethod
    def delegate_for(self, problem: Problem) -> Agent: ...

    def start(self, problem: Problem, rng: Generator) -> None:
        self.delegate = self.delegate_for(problem)
        self.delegate.reset(problem, rng)
        self.guarantee = guarantee_of(self.delegate)
        self.claims_delta = claims_delta(self.delegate, problem)
        self.uses_past = may_use_past(self.delegate)
        self.memoryless = getattr(self.delegate, "memoryless", False)

    def act(self, stats: Stats) -> Move:
        return self.delegate.act(stats)


class EveryQuestion:
    """The `questions` of an agent that plays them all, also those that are registered after its import."""

    def __get__(self, agent: object, kind: type) -> tuple[str, ...]:
        return tuple(QUESTIONS)


def is_asked(questions: tuple[str, ...], problem: Problem) -> bool:
    """Say whether an agent for these questions can play the problem."""
    names = (problem.question, *QUESTIONS[problem.question].also_asked_by(problem))
    return any(name in questions for name in names)


def check_question(agent: object, problem: Problem) -> None:
    """Refuse a question that is not among the agent's. An agent that declares none may try any."""
    questions = getattr(agent, "questions", None)
    if questions is not None and not is_asked(questions, problem):
        plays = " and ".join(QUESTIONS[name].env_id if name in QUESTIONS else repr(name) for name in questions)
        raise WrongQuestion(f"it plays {plays}, not {QUESTIONS[problem.question].env_id}")


def suits_betting(problem: Problem) -> bool:
    """Say whether to bet. Betting uses the bounds alone, so it loses to a sigma far smaller than they imply."""
    return problem.bounds is not None and 4 * known_sigma(problem) > problem.bounds[1] - problem.bounds[0]


def guarantee_of(agent: object) -> Guarantee:
    return read_guarantee(getattr(agent, "guarantee", _UNSTATED))


def may_use_past(agent: object) -> bool:
    """Say whether the agent steers by a problem's past. One that does not say is taken to, since it is told it."""
    return bool(getattr(agent, "uses_past", True))


def claims_delta(agent: object, problem: Problem) -> bool:
    """Say whether the agent is held to delta. By default all are, except those with no guarantee at a fixed budget."""
    default = guarantee_of(agent).bounds_error or not problem.fixed_budget
    return bool(getattr(agent, "claims_delta", default))
