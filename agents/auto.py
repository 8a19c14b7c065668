"""The agent to use when you do not want to choose."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from bandit_envs.agents.agent import (
    INDEPENDENT_OR_SHARED,
    Agent,
    BuiltIn,
    claims_delta,
    guarantee_of,
    may_use_past,
    suits_betting,
)
from bandit_envs.agents.registry import built_in, make_agent
from bandit_envs.arms.family import FAMILIES
from bandit_envs.game.design import Design, SharedItems
from bandit_envs.game.guarantee import POPULATION, Guarantee, Kind, reworded
from bandit_envs.game.moves import Move
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import Stats

_MOST_ARMS_FOR_POSTERIORS = 20_000  # Beyond it, the knowledge gradient takes seconds an episode.
_MOST_ARMS_FOR_SINGLE_PULLS = 100  # Beyond it, halving is quicker and has the lower regret.
_MOST_SINGLE_PULLS = 10**7  # So many single pulls take a second.
_MOST_CELLS_FOR_RELAY = 250_000  # Each of its batches takes a pass over the table,
_MOST_ARMS_FOR_RELAY = 2000  # and each score one over the arms. Beyond these, a cell could take a millisecond.
_MOST_ITEMS_AN_ARM_FOR_RELAY = 10  # With more, it does not pay to finish several leaders.
_FEWEST_ITEMS_FOR_LOCKSTEP = 2000  # With fewer, it pays to finish the leader and learn its mean.
_FEWEST_PICKS_TO_FREEZE, _FEWEST_ARMS_TO_FREEZE = 5, 20  # With fewer, a union bound costs less than fresh pulls do.


def _for_sign(problem: Problem) -> str:
    if problem.sigma is None:
        return "student-test"
    return "betting-test" if suits_betting(problem) else "mixture-test"


def for_best_arm(problem: Problem) -> str:
    if problem.sigma is None:
        return "student-top-two"
    if problem.features is not None:
        return "linear-race"
    return "betting-race" if suits_betting(problem) else "champion-race"


def _for_best_arm_on_a_budget(problem: Problem) -> str:
    if problem.n_arms > _MOST_ARMS_FOR_SINGLE_PULLS or problem.budget > _MOST_SINGLE_PULLS:
        return "sequential-halving"
    if problem.sigma is not None:
        return "eb-tc"
    return "ocba" if problem.budget >= built_in("ocba").first * problem.n_arms else "sequential-halving"


def _for_top_k(problem: Problem) -> str:
    if problem.k == 1 and problem.epsilon == 0:
        return for_best_arm(problem)
    if problem.epsilon == 0 or problem.sigma is None:
        return "pair-race"
    varies_fully = problem.bounds is None or FAMILIES[problem.family].is_binary
    return "frozen-race" if problem.past is not None or (varies_fully and suits_freezing(problem)) else "swap-race"


def suits_freezing(problem: Problem) -> bool:
    """Say whether an answer is large enough, and allowed enough regret in all, for a test on fresh pulls to pay."""
    least = 0.2 * known_sigma(problem) if problem.bounds is None else 0.1 * (problem.bounds[1] - problem.bounds[0])
    is_large = problem.k >= _FEWEST_PICKS_TO_FREEZE and problem.n_arms >= _FEWEST_ARMS_TO_FREEZE
    return is_large and problem.k * problem.epsilon >= least * (1 - 1e-9)


def _for_top_k_on_a_budget(problem: Problem) -> str:
    suits_posteriors = problem.sigma is not None and problem.n_arms <= _MOST_ARMS_FOR_POSTERIORS
    return "knowledge-gradient" if suits_posteriors else "optmai"


def suits_relay(problem: Problem) -> bool:
    """Say whether to choose items. A first leg in lockstep is avoided, as below, if epsilon can end it early."""
    design, relay = problem.design, built_in("relay-race")
    if not problem.can_name_items or problem.question not in relay.questions:
        return False
    if design.table_cells > _MOST_CELLS_FOR_RELAY or design.n_arms > _MOST_ARMS_FOR_RELAY:
        return False
    if problem.k > 1:
        return design.most_pulls <= _MOST_ITEMS_AN_ARM_FOR_RELAY * design.n_arms
    width = math.inf if problem.bounds is None else problem.bounds[1] - problem.bounds[0]
    largest_error = width / 2 / math.sqrt(design.most_pulls)  # It is that of a mean over all items.
    return problem.epsilon <= largest_error or not relay.has_first_leg(problem)


def _for_shared_items(problem: Problem) -> str:
    """Avoid lockstep with an epsilon, since it can keep a champion that trails by half of that, and take very long."""
    if suits_relay(problem):
        return "relay-race"
    has_many_items = problem.target == POPULATION or (problem.n_items or 0) >= _FEWEST_ITEMS_FOR_LOCKSTEP
    can_play = problem.question in built_in("lockstep-race").questions
    return "lockstep-race" if can_play and has_many_items and problem.epsilon == 0 else "paired-race"


_Choice = str | Callable[[Problem], str]
# Each question has a choice at fixed confidence, and one at a fixed budget.
_CHOICES: dict[str, tuple[_Choice, _Choice]] = {
    "sign": (_for_sign, "uniform"),
    "best_arm": (for_best_arm, _for_best_arm_on_a_budget),
    "top_k": (_for_top_k, _for_top_k_on_a_budget),
    "ranking": ("pair-race", "uniform"),
    "threshold": ("threshold-race", "apt"),
    "cheapest": ("cheapest-race", "uniform"),
    "duel": ("duel-race", "uniform"),
}
_CHOICES_BY_DESIGN: dict[tuple[str, type[Design]], tuple[_Choice, _Choice]] = {  # These come before those above.
    (question, SharedItems): (_for_shared_items, "sequential-halving") for question in ("best_arm", "top_k")
}


@dataclass
class Auto(BuiltIn):
    """The proved agent with the fewest pulls for the problem or, at a fixed budget, one with a low regret."""

    questions = tuple(_CHOICES)
    designs = INDEPENDENT_OR_SHARED
    guarantee = Guarantee("proved, but for a fixed budget or unknown noise: that of the agent it picks", Kind.PROVED)

    def start(self, problem: Problem, rng: Generator) -> None:
        question = problem.question
        at_confidence, on_a_budget = _CHOICES_BY_DESIGN.get((question, type(problem.design))) or _CHOICES[question]
        choice = on_a_budget if problem.fixed_budget else at_confidence
        self.choice = choice if isinstance(choice, str) else choice(problem)
        self.delegate: Agent = make_agent(self.choice)
        self.delegate.reset(problem, rng)
        picked = guarantee_of(self.delegate)
        self.guarantee = reworded(picked, f"{picked} (it picked {self.choice})")
        self.claims_delta = claims_delta(self.delegate, problem)
        self.uses_past = may_use_past(self.delegate)
        self.memoryless = getattr(self.delegate, "memoryless", False)

    def act(self, stats: Stats) -> Move:
        return self.delegate.act(stats)


def acting_agent(agent: Agent) -> Agent:
    """Return the agent that makes the moves: `auto`'s choice, once it has been reset, or else the agent itself."""
    return agent.delegate if type(agent) is Auto else agent
