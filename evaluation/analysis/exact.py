"""Exact scores on the Bernoulli sign problem, found by pushing probability forward over an agent's states."""

import copy
import pickle
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bandit_envs.agents.agent import next_moves
from bandit_envs.agents.policies.agent import PolicyAgent
from bandit_envs.agents.sign.priors import GRID_POINTS
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats
from bandit_envs.evaluation.planning.plan import plan_one
from bandit_envs.game.comparisons import ROUNDING
from bandit_envs.game.moves import Answer, Move, Pull, read_pull
from bandit_envs.game.problem import Problem, prices_of, risk_of
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.arguments import takes_env_arguments
from bandit_envs.questions.threshold import MeanSign

MOST_STATES = 3_000_000
_MOST_OUTCOMES = MOST_STATES // 10  # One move may have no more outcomes than this.
_COST_OF_MEMORY = 10  # A state whose agent has to be unpickled counts as this many.
_NEGLIGIBLE = 1e-15  # A state is dropped if no mean reaches it with this chance.


@dataclass
class Endings:
    """How episodes end. Each array has a column for each true mean, and any rows are for the signs -1 and 1."""

    problem: Problem
    means: Floats
    answered: Floats  # This is the chance of each answer.
    cut_off: Floats  # This is the chance of reaching the budget with each empirical sign.
    samples: Floats  # This is the mean number of pulls.
    stops: list[tuple[int, int]]  # The agent answers at these numbers of pulls and successes.

    def errors(self, *, forced: bool) -> Floats:
        """Return the chance of a wrong answer.

        If `forced`, an episode that is cut off answers with its empirical sign.
        """
        lead = self.means - self.problem.threshold
        tolerance = self.problem.epsilon + ROUNDING
        below, above = self.answered + self.cut_off if forced else self.answered
        return np.where(lead > tolerance, below, 0.0) + np.where(-lead > tolerance, above, 0.0)


class _State(NamedTuple):
    """A state of an episode. Two paths with the same number of pulls are merged if their states are equal."""

    successes: int
    memory: bytes | None  # This pickles the agent and its generator. It is None for a memoryless agent.
    last_sums: tuple[int, ...] = ()


class Recursion:
    """A forward pass over an agent's states. A state's mass is the chance of reaching it, under each true mean."""

    def __init__(self, agent: Any, problem: Problem, means: Floats) -> None:
        self._agent = agent
        self._problem = problem
        self._means = means
        self._rng = np.random.default_rng(0)
        agent.reset(problem, self._rng)
        self._is_memoryless = bool(getattr(agent, "memoryless", False))
        if not self._is_memoryless and isinstance(agent, PolicyAgent) and not agent._wrapped_episodes().can_be_copied:
            raise ValueError(
                "under these wrappers, a policy has an exact score only if its action depends on the statistics alone, "
                "as from_policy's memoryless=True declares. Under Bet it never does, since the wealth depends on the "
                "rewards' order: use evaluate"
            )
        self._endings = Endings(
            problem,
            means,
            answered=np.zeros((2, len(means))),
            cut_off=np.zeros((2, len(means))),
            samples=np.zeros(len(means)),
            stops=[],
        )
        self._waiting: dict[int, dict[_State, Floats]] = defaultdict(dict)  # The key is the number of pulls.
        memory = None if self._is_memoryless else pickle.dumps((agent, self._rng))
        self._waiting[0][_State(0, memory)] = np.ones(len(means))

    def run(self) -> Endings:
        visited = 0
        while self._waiting:
            pulls = min(self._waiting)
            masses = {state: mass for state, mass in self._waiting.pop(pulls).items() if mass.max() > _NEGLIGIBLE}
            visited += len(masses) * (1 if self._is_memoryless else _COST_OF_MEMORY)
            if visited > MOST_STATES:
                raise ValueError("this agent reaches too many states for an exact score; give a smaller budget")
            for (state, mass), (move, memory) in zip(masses.items(), self._moves(pulls, list(masses)), strict=True):
                if isinstance(move, Answer):
                    self._answer(pulls, state.successes, mass, move)
                else:
                    self._pull(pulls, state.successes, mass, move, memory)
        return self._endings

    def _moves(self, pulls: int, states: list[_State]) -> list[tuple[Move, bytes | None]]:
        """Return the agent's move in each state, and its memory after that."""
        if self._is_memoryless and hasattr(self._agent, "play_many") and states:
            self._agent.reset_many(self._problem, [self._rng] * len(states))
            moves = next_moves(self._agent, [_stats(pulls, state) for state in states])
            return [(move, None) for move in moves]
        return [self._move(pulls, state) for state in states]

    def _move(self, pulls: int, state: _State) -> tuple[Move, bytes | None]:
        agent, rng = (self._agent, self._rng) if state.memory is None else pickle.loads(state.memory)
        before = rng.bit_generator.state
        move = agent.act(_stats(pulls, state))
        if rng.bit_generator.state != before:
            raise ValueError("this agent draws random numbers as it plays, so it has no exact score")
        return move, None if state.memory is None else pickle.dumps((agent, rng))

    def _answer(self, pulls: int, successes: int, mass: Floats, move: Answer) -> None:
        (sign,) = MeanSign.encoding.picks(self._problem, move.choice)
        self._endings.answered[sign] += mass
        self._endings.samples += pulls * mass
        self._endings.stops.append((pulls, successes))

    def _pull(self, pulls: int, successes: int, mass: Floats, move: Move, memory: bytes | None) -> None:
        sizes = _batch_sizes(move)
        pulls_after = pulls + sum(sizes)
        for sums, reached in self._outcomes(mass, sizes, left=self._problem.budget - pulls):
            if pulls_after > self._problem.budget:
                self._cut_off(successes + sum(sums), reached)
                continue
            state = _State(successes + sum(sums), memory, () if memory is None else sums)
            masses = self._waiting[pulls_after]
            masses[state] = masses[state] + reached if state in masses else reached

    def _cut_off(self, successes: int, mass: Floats) -> None:
        budget = self._problem.budget
        above = (np.sign(successes / budget - self._problem.threshold) + 1) / 2  # A tie goes half each way.
        self._endings.cut_off += np.outer([1 - above, above], mass)
        self._endings.samples += budget * mass

    def _outcomes(self, mass: Floats, sizes: list[int], left: int) -> list[tuple[tuple[int, ...], Floats]]:
        """List the successes that a move's batches can have, each with its mass.

        Only `left` pulls fit in the budget.
        """
        outcomes: list[tuple[tuple[int, ...], Floats]] = [((), mass)]
        for size in sizes:
            fitting = min(size, left)
            left -= fitting
            chances = self._binomial(fitting)
            outcomes = [((*sums, hits), before * chance) for sums, before in outcomes for hits, chance in chances]
            if len(outcomes) > _MOST_OUTCOMES:
                raise ValueError("this agent's moves have too many outcomes for an exact score")
        return outcomes

    def _binomial(self, size: int) -> list[tuple[int, Floats]]:
        if size == 1:
            return [(0, 1 - self._means), (1, self._means)]
        chances = binomial_chances(size, self._means)
        return [(int(count), chances[count]) for count in np.flatnonzero(chances.max(axis=1) > _NEGLIGIBLE)]


def binomial_chances(size: int, means: Floats) -> Floats:
    """Return a row for each number of successes, and a column for each mean. scipy.stats is too slow to import."""
    hits = np.arange(size + 1)[:, None]
    log_ways = special.gammaln(size + 1) - special.gammaln(hits + 1) - special.gammaln(size - hits + 1)
    return np.exp(log_ways + special.xlogy(hits, means) + special.xlog1py(size - hits, -means))


def _batch_sizes(move: Move) -> list[int]:
    if (
        isinstance(move, Pull) and type(move.times) is int and move.arm == 0 and move.times > 0
    ):  # The usual move needs no slow check.
        return [move.times]
    _, sizes = read_pull(move, 1)
    return [int(size) for size in sizes]


def _stats(pulls: int, state: _State) -> Stats:
    mean = state.successes / max(pulls, 1)
    variance = mean * (1 - mean)
    return Stats(np.array([pulls]), np.array([mean]), np.array([variance]), pulls, np.array(state.last_sums, float))


@dataclass(frozen=True)
class ExactScore:
    """What `exact_score` returns. Each figure is an expectation over the true mean and the rewards.

    Attributes:
        risk: The chance of a wrong answer or of none, plus the cost of the samples.
        error_rate: The chance of a wrong answer.
        undecided_rate: The chance of reaching the budget without an answer.
        mean_samples: The mean number of pulls.
        forced_risk: The risk if an undecided episode answers with its empirical sign.
        forced_error_rate: The chance of a wrong answer in that case.

    Example:
        >>> from bandit_envs.evaluation import exact_score
        >>> score = exact_score("ah-test", means=0.7, budget=1)
        >>> round(score.undecided_rate, 6), round(score.forced_error_rate, 6)
        (1.0, 0.3)
    """

    risk: float
    error_rate: float
    undecided_rate: float
    mean_samples: float
    forced_risk: float
    forced_error_rate: float


@takes_env_arguments
def exact_score(agent: Any, **arguments: Any) -> ExactScore:
    """Return the score of a deterministic agent on MeanSign-v0, with no sampling error.

    A named instance is averaged over a grid of its quantiles. An agent whose moves depend on `stats` alone can set
    `memoryless = True`, which makes this much faster.

    Args:
        agent: A spec, an agent or its class, or a model that was trained on MeanSignStopping-v0.
        **arguments: The environment's. The rewards must be Bernoulli, and `means` a number or a named instance.

    Raises:
        ValueError: If the agent draws random numbers as it plays, or reaches too many states. A policy under `Bet` has
            no exact score either.

    Example:
        >>> from bandit_envs import Answer, Pull
        >>> from bandit_envs.evaluation import exact_score
        >>> class BestOfThree:
        ...     memoryless = True
        ...     def reset(self, problem, rng): pass
        ...     def act(self, stats):
        ...         return Answer(1 if stats.means[0] > 0.5 else -1) if stats.total else Pull(0, 3)
        >>> round(exact_score(BestOfThree, means=0.7).error_rate, 6)
        0.216
    """
    ends = endings(agent, arguments)
    error = float(ends.errors(forced=False).mean())
    forced_error = float(ends.errors(forced=True).mean())
    undecided = float(ends.cut_off.sum(axis=0).mean())
    samples = float(ends.samples.mean())
    spent = samples * float(prices_of(ends.problem)[0])
    return ExactScore(
        risk=risk_of(ends.problem, error + undecided, spent),
        error_rate=error,
        undecided_rate=undecided,
        mean_samples=samples,
        forced_risk=risk_of(ends.problem, forced_error, spent),
        forced_error_rate=forced_error,
    )


def endings(agent: Any, arguments: Mapping[str, Any], means: Floats | None = None) -> Endings:
    """Work out how the agent's episodes end. If `means` are given, they take the place of the problem's own."""
    (assignment,) = plan_one("MeanSign-v0", [agent], episodes=1, seed=0, arguments=arguments).assignments
    scenario = assignment.task.scenario
    if means is None:
        means = scenario.instance.quantiles(GRID_POINTS)
    if not FAMILIES[scenario.problem.family].is_binary or means is None:
        raise ValueError("exact scores need Bernoulli rewards, and means that are a number or a named instance")
    return Recursion(copy.deepcopy(assignment.entrant.agent), scenario.problem, means).run()
