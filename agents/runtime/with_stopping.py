"""Any stopping rule for any sampling rule."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED, Agent, BuiltIn, EveryQuestion, guarantee_of, may_use_past
from bandit_envs.agents.auto import acting_agent
from bandit_envs.agents.registry import make_agent
from bandit_envs.agents.runtime.compiled import (
    ANSWER,
    Decider,
    MayCompile,
    MoveBuffer,
    Program,
    add_pull,
    answer,
    decide,
    program_of,
)
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.moves import Answer, Move, Pull, read_pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays, Stats, evidence_of
from bandit_envs.jit import kernel
from bandit_envs.questions.named_rules import RuleChoice, chosen_rule, guarantee_of_choice
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.best_arm import BestArmRule
from bandit_envs.stopping.glr_test import GLRTest, holdout, leader_of, may_stop

SamplingFunction = Callable[[Stats], int | np.integer | Move]
_PULLS_PER_EXTRA = 20  # Once the sampler has answered, a move adds one pull for each 20 that the arm has had.


class SamplingAgent(Protocol):
    """A sampler may be an agent, and needs no `reset`."""

    def act(self, stats: Stats) -> int | np.integer | Move: ...


def with_stopping(sampler: SamplingAgent | SamplingFunction | str, threshold: RuleChoice = None) -> Agent:
    """Cross any sampling rule with any stopping rule.

    The pairing has the stopping rule's guarantee, which holds whatever the sampler does. From the moment that the
    sampler answers, and whenever it asks only for arms that have no shared items left, an arm that holds up the rule is
    pulled in its place.

    Args:
        sampler: An agent, its class or its spec, or a function from `stats` to an arm or a `Pull`. For speed, see
            `compiled`.
        threshold: The stopping rule. By default, the proved one of whatever problem it meets. Or a name: "mixture",
            "student", "ellipsoid", "kaufmann-koolen", "heuristic" or "falling". Or a function of (pulls, delta), which
            the generalised log likelihood ratio must pass; that is labelled heuristic.

    Returns:
        An agent for each of the sampler's questions that has that rule.

    Raises:
        ValueError: If `sampler` or `threshold` is none of these.

    Example:
        >>> from bandit_envs.agents import with_stopping
        >>> def round_robin(stats):
        ...     return stats.counts.argmin()
        >>> agent = with_stopping(round_robin)
        >>> agent.name
        'with_stopping(round_robin)'
        >>> print(agent.guarantee)
        proved: wrong with probability at most delta if the noise is sigma-sub-Gaussian
        >>> with_stopping("eb-tc", threshold="heuristic").guarantee.kind == "heuristic"
        True
    """
    return WithStopping(sampler, threshold)


class Pairing(NamedTuple):
    """This joins a compiled sampler to the best arm's test, both of which `WithStopping.act` calls from Python."""

    sampler: Decider
    test: GLRTest
    tie_order: Ints
    has_answered: Bools  # Its one entry says whether the sampler has.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        leader = leader_of(self.test, seen, self.tie_order)
        if may_stop(self.test, seen, total, leader):
            return answer(move, leader)
        if not self.has_answered[0]:
            entries = decide(self.sampler, seen, total, move)
            if entries != ANSWER:
                return entries
            self.has_answered[0] = True
        arm = holdout(self.test, seen, leader)
        return add_pull(move, 0, arm, _extra_pulls(seen.counts[arm]))


@kernel
def _extra_pulls(count: int) -> int:
    return max(1, count // _PULLS_PER_EXTRA)


class WithStopping(MayCompile):
    questions = EveryQuestion()
    designs = INDEPENDENT_OR_SHARED

    def __init__(self, sampler: SamplingAgent | SamplingFunction | str, threshold: RuleChoice) -> None:
        parts = [sampler] if threshold is None else [sampler, threshold]
        self.name = f"with_stopping({', '.join(map(_name_of, parts))})"
        self.threshold = threshold
        self.sampler: Any = make_agent(sampler) if isinstance(sampler, str) else sampler
        if isinstance(self.sampler, type):
            self.sampler = self.sampler()
        if not callable(self._sampling_function()):
            raise ValueError(f"the sampler must be an agent, a spec or a function of stats, not {sampler!r}")
        for name in ("questions", "requires"):
            if hasattr(self.sampler, name):
                setattr(self, name, getattr(self.sampler, name))
        if threshold is not None and hasattr(self.sampler, "as_sampler"):
            self.sampler = self.sampler.as_sampler()
        self._promise(guarantee_of_choice(threshold))

    def __copy__(self) -> "WithStopping":
        """Return an agent that plays episodes of its own. A built-in sampler is therefore copied too."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        if isinstance(self.sampler, BuiltIn):
            twin.sampler = copy.copy(self.sampler)
        return twin

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = chosen_rule(problem, self.threshold)
        self._tie_order = rng.permutation(problem.n_arms)
        self._has_answered = False
        if hasattr(self.sampler, "reset"):
            # The rule reads the common order of any items.
            self.sampler.reset(replace(problem, can_name_items=False) if problem.can_name_items else problem, rng)
        self.uses_past = may_use_past(self.sampler)
        self._promise(self._rule.guarantee)

    def program(self) -> Program | None:
        sampler = program_of(acting_agent(self.sampler))
        if sampler is None or type(self._rule) is not BestArmRule:
            return None
        return Program(Pairing(sampler.state, self._rule.test, self._tie_order, np.zeros(1, bool)), sampler.move)

    def act(self, stats: Stats) -> Move:
        picks, arm = self._rule.check(evidence_of(stats), stats.total, self._tie_order)
        if arm is None:
            return Answer(QUESTIONS[self.problem.question].encoding.choice(picks))
        if not self._has_answered:
            move = self._sampling_function()(stats)
            move = Pull(move) if isinstance(move, int | np.integer) else move
            self._has_answered = isinstance(move, Answer)
            if not self._has_answered and self._draws_something(move, stats):
                return move
        return Pull(arm, _extra_pulls(int(stats.counts[arm])))

    def _promise(self, guarantee: Guarantee) -> None:
        is_told_more = guarantee_of(self.sampler).is_told_more
        self.guarantee = Guarantee(guarantee, guarantee.kind, guarantee.assumptions, is_told_more)

    def _draws_something(self, move: Move, stats: Stats) -> bool:
        design = self.problem.design
        if not design.table_cells:
            return True
        arms, times = read_pull(move, self.problem.n_arms)
        return not design.is_finished(stats.counts[arms[times > 0]]).all()

    def _sampling_function(self) -> SamplingFunction:
        return cast(SamplingFunction, getattr(self.sampler, "act", self.sampler))


def _name_of(part: object) -> str:
    return part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
