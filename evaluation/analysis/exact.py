"""Exact scores on the Bernoulli sign problem, by pushing probability forward over (pulls, successes)."""

import copy
import pickle
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from scipy import special

from bandit_envs.agents.sign.posterior import GRID_POINTS
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats
from bandit_envs.evaluation.planning.plan import plan_one
from bandit_envs.game.moves import Answer, read_pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.keywords import EnvKeywords, spelled_out
from bandit_envs.questions.sign import MeanSign
from bandit_envs.questions.ties import ROUNDING

MOST_STATES = 3_000_000
_NEGLIGIBLE = 1e-15  # a state that no mean reaches with this chance is dropped


@dataclass(frozen=True)
class ExactScore:
    """`risk` gives an undecided episode a loss of 1. The forced figures let it answer with its empirical sign."""

    risk: float
    error_rate: float
    undecided_rate: float
    mean_samples: float
    forced_risk: float
    forced_error_rate: float


@dataclass(frozen=True)
class Endings:
    """For each true mean: the chance of each way to end, and the mean number of samples."""

    problem: Problem
    means: Floats
    chances: Floats  # rows: answered below, answered above, cut off while below, cut off while above
    samples: Floats
    stops: list[tuple[int, int]]  # the pulls and successes at which the agent answers

    def errors(self, *, forced: bool) -> Floats:
        lead, tolerance = self.means - self.problem.threshold, self.problem.epsilon + ROUNDING
        below, above = self.chances[:2] + forced * self.chances[2:]
        return below * (lead > tolerance) + above * (-lead > tolerance)

    def score(self) -> ExactScore:
        error, forced = float(self.errors(forced=False).mean()), float(self.errors(forced=True).mean())
        undecided, samples = float(self.chances[2:].sum(axis=0).mean()), float(self.samples.mean())
        price = self.problem.cost * samples
        return ExactScore(error + undecided + price, error, undecided, samples, forced + price, forced)


@spelled_out
def exact_score(agent: Any, **arguments: Unpack[EnvKeywords]) -> ExactScore:
    """The score of a deterministic agent on MeanSign-v0 with these arguments, with no sampling error."""
    return endings(agent, arguments).score()


def endings(agent: Any, arguments: Mapping[str, Any], means: Floats | None = None) -> Endings:
    """`means` take the place of the problem's own."""
    assignment = plan_one("MeanSign-v0", [agent], 1, 0, arguments).assignments[0]
    scenario = assignment.task.scenario
    means = scenario.instance.quantiles(GRID_POINTS) if means is None else means
    if not FAMILIES[scenario.problem.family].is_binary or means is None:
        raise ValueError("exact scores need Bernoulli rewards, and means that are a number or a named instance")
    return _Recursion(copy.deepcopy(assignment.entrant.agent), scenario.problem, means).run()


class _Recursion:
    """Paths merge where the pulls, the successes and the agent's memory agree."""

    def __init__(self, agent: Any, problem: Problem, means: Floats) -> None:
        self.agent, self.problem, self.means = agent, problem, means
        self.rng = np.random.default_rng(0)
        agent.reset(problem, self.rng)
        self.forgets = bool(getattr(agent, "memoryless", False))
        self.chances, self.samples = np.zeros((4, len(means))), np.zeros(len(means))
        self.stops: list[tuple[int, int]] = []
        self.waiting: dict[int, dict[tuple[int, Any], Floats]] = defaultdict(dict)
        self.waiting[0][0, None if self.forgets else (pickle.dumps((agent, self.rng)), ())] = np.ones(len(means))

    def run(self) -> Endings:
        visited = 0
        while self.waiting:
            n = min(self.waiting)
            states = {key: mass for key, mass in self.waiting.pop(n).items() if mass.max() > _NEGLIGIBLE}
            visited += len(states) * (1 if self.forgets else 10)
            if visited > MOST_STATES:
                raise ValueError("this agent reaches too many states for an exact score; give a smaller budget")
            for ((k, _), mass), (move, memory) in zip(states.items(), self._moves(n, list(states)), strict=True):
                self._push(n, k, mass, move, memory)
        return Endings(self.problem, self.means, self.chances, self.samples, self.stops)

    def _moves(self, n: int, states: list[tuple[int, Any]]) -> list[tuple[Any, bytes | None]]:
        if self.forgets and hasattr(self.agent, "act_many") and states:
            self.agent.reset_many(self.problem, [self.rng] * len(states))
            moves = self.agent.act_many(list(range(len(states))), [_stats(n, k, ()) for k, _ in states])
            return [(move, None) for move in moves]
        return [self._move(n, k, memory) for k, memory in states]

    def _move(self, n: int, k: int, memory: Any) -> tuple[Any, bytes | None]:
        agent, rng = (self.agent, self.rng) if self.forgets else pickle.loads(memory[0])
        luck = rng.bit_generator.state
        move = agent.act(_stats(n, k, () if self.forgets else memory[1]))
        if rng.bit_generator.state != luck:
            raise ValueError("this agent draws random numbers as it plays, so it has no exact score")
        return move, None if self.forgets else pickle.dumps((agent, rng))

    def _push(self, n: int, k: int, mass: Floats, move: Any, memory: bytes | None) -> None:
        if isinstance(move, Answer):
            self.chances[MeanSign.encoding.picks(self.problem, move.choice)[0]] += mass
            self.samples += n * mass
            self.stops.append((n, k))
            return
        branches, left = [((), mass)], self.problem.budget - n
        sizes = [move.times] if type(move.times) is int and move.arm == 0 and move.times > 0 else read_pull(move, 1)[1]
        for size in (
            np.diff(np.minimum(np.cumsum(sizes), left), prepend=0).tolist() if len(sizes) > 1 else [min(sizes[0], left)]
        ):
            outcomes = self._binomial(int(size))
            branches = [((*sums, hits), before * chance) for sums, before in branches for hits, chance in outcomes]  # type: ignore[misc]
            if len(branches) > MOST_STATES // 10:
                raise ValueError("this agent's moves have too many outcomes for an exact score")
        for sums, reached in branches:
            successes = k + sum(sums)
            if sum(sizes) > left:
                above = (np.sign(successes / self.problem.budget - self.problem.threshold) + 1) / 2
                self.chances[2:] += np.outer([1 - above, above], reached)
                self.samples += self.problem.budget * reached
            else:
                level, key = self.waiting[n + int(sum(sizes))], (successes, memory and (memory, sums))
                level[key] = level[key] + reached if key in level else reached

    def _binomial(self, size: int) -> list[tuple[int, Floats]]:
        if size == 1:
            return [(0, 1 - self.means), (1, self.means)]
        hits = np.arange(size + 1)[:, None]
        ways = special.gammaln(size + 1) - special.gammaln(hits + 1) - special.gammaln(size - hits + 1)
        chances = np.exp(ways + special.xlogy(hits, self.means) + special.xlog1py(size - hits, -self.means))
        return [(int(count), chances[count]) for count in np.flatnonzero(chances.max(axis=1) > _NEGLIGIBLE)]


def _stats(n: int, k: int, last_sums: tuple[int, ...]) -> Stats:
    mean = k / max(n, 1)
    return Stats(np.array([n]), np.array([mean]), np.array([mean * (1 - mean)]), n, np.array(last_sums, float))
