"""A problem is all that an agent may know. This module also gives it the plain form in which it is stored."""

import math
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.game.design import Design, design_of
from bandit_envs.game.guarantee import TABLE
from bandit_envs.game.pairs import pairs_of
from bandit_envs.game.past import Past
from bandit_envs.game.refusals import UnmetAssumption

# A `Problem` of these questions has a fixed budget unless it says otherwise. Stored problems rely on that too.
_FIXED_BUDGET_IF_LEFT_OUT = ("top_k",)
_ARRAYS = ("features", "prices")  # These fields have an entry for each arm, and follow the arms through a shuffle.


@dataclass(frozen=True)
class Problem:
    """Everything about an episode but the arms' means. An agent's `reset` is given one.

    Args:
        question: "sign", "best_arm", "top_k", "ranking", "threshold", "cheapest" or "duel".
        n_arms: The number of arms that can be pulled. In duels, those are the `pairs`.
        k: The entries in an answer: k for top-K, `n_arms` for a ranking or a threshold, otherwise 1.
        delta: The chance of a wrong answer that is allowed.
        epsilon: How far from the best an answer may be and still be right.
        budget: The most pulls allowed.
        cost: What a pull adds to the risk. With prices, it adds this times its arm's price.
        threshold: What the sign and threshold questions compare the means with.
        family: "gaussian", "bernoulli", "bounded" or "unknown".
        sigma: The sub-Gaussian scale of a reward's noise, or None if that is unknown.
        bounds: The lowest and highest possible reward, or None.
        fixed_budget: Whether the budget is there to be spent, and answers are judged by their regret. Left out, it is
            the question's default: True for top-K alone.
        n_items: The number of items that the arms share, or None if the arms are independent. An arm's pulls score it
            on these items, in one order for all arms, so it has this many pulls at most.
        target: With shared items, what an arm's mean is over: "table", these items, or "population", all that they
            were drawn from.
        features: For linear arms, a read-only array with a row for each arm, whose mean is that row times a hidden
            theta. Otherwise None.
        seen_items: In a live study on shared items, an entry for each arm that joined late; those arms come last. It
            counts the items that had been shown before, on which the arm may have been tuned. Otherwise it is empty.
        prices: A read-only array with the price of a pull of each arm, or None if every pull counts as 1.
        past: An earlier run's rewards, or None. It has their `counts` and `sums` for each arm and, on shared items,
            their `item_counts` and `item_sums` for each item, in the order of scoring. It may be wrong, so an agent may
            steer by it but must not count it as evidence.
        can_name_items: Whether the agent may choose each cell's item, as `relay-race` does. That is so on a table in
            `evaluate`, and never through an env's actions.
        n_contestants: In duels, the number of arms that meet. An answer names one, or is this number if every one is
            beaten. Otherwise None.
        slack: For the cheapest arm, by how much more than epsilon the answer may trail the best. Otherwise 0.
        max_spend: The most that the pulls may cost at their `prices`, or None. One more ends the episode undecided.

    Example:
        >>> import gymnasium as gym
        >>> import bandit_envs
        >>> problem = gym.make("TopK-v0", n_arms=50, k=5).unwrapped.problem
        >>> problem.budget, problem.family, problem.fixed_budget
        (1000, 'bernoulli', True)
    """

    question: str
    n_arms: int
    k: int
    delta: float
    epsilon: float
    budget: int
    cost: float
    threshold: float
    family: str
    sigma: float | None
    bounds: tuple[float, float] | None
    fixed_budget: bool | None = None
    n_items: int | None = None
    target: str = TABLE
    features: Floats | None = field(default=None, hash=False)
    seen_items: tuple[int, ...] = ()
    prices: Floats | None = field(default=None, hash=False)
    past: Past | None = None
    can_name_items: bool = False
    n_contestants: int | None = None
    slack: float = 0.0
    max_spend: float | None = None

    def __post_init__(self) -> None:
        if self.fixed_budget is None:
            object.__setattr__(self, "fixed_budget", self.question in _FIXED_BUDGET_IF_LEFT_OUT)
        for name, values in _arrays_of(self).items():
            object.__setattr__(self, name, read_only(np.asarray(values, float)))

    def __eq__(self, other: object) -> bool:
        """Compare by value, which the generated method cannot do for arrays."""
        return isinstance(other, Problem) and problem_record(self) == problem_record(other)

    @property
    def paired(self) -> bool:
        """Whether the arms share items."""
        return self.n_items is not None

    @property
    def pairs(self) -> Ints | None:
        """In duels, a row with the two contestants of each pull. The reward is the first one's score."""
        return None if self.n_contestants is None else pairs_of(self.n_contestants)

    @property
    def design(self) -> Design:
        """Whether the arms are sampled independently or on shared items."""
        return design_of(self.n_arms, self.n_items, self.target)


def _arrays_of(problem: Problem) -> dict[str, Floats]:
    return {name: values for name in _ARRAYS if (values := getattr(problem, name)) is not None}


def in_order(problem: Problem, arms: Ints, items: Ints | None = None) -> Problem:
    """Return the problem with its arms, and any items, in this order. It is the same object if no agent could tell."""
    moved: dict[str, Any] = {name: values[arms] for name, values in _arrays_of(problem).items()}
    if problem.past is not None:
        moved["past"] = problem.past.in_order(arms, items)
    return replace(problem, **moved) if moved else problem


def tells_arms_apart(problem: Problem) -> bool:
    """Say whether an agent is told something about each arm, so that each shuffle gives another problem."""
    return bool(_arrays_of(problem)) or problem.past is not None


def prices_of(problem: Problem) -> Floats:
    """Return each arm's price, which is 1 if none were given."""
    return np.ones(problem.n_arms) if problem.prices is None else problem.prices


def mean_price(problem: Problem) -> float:
    """Return the arms' mean price, which is the same in any order of the arms."""
    return 1.0 if problem.prices is None else math.fsum(problem.prices) / problem.n_arms


def spent_on(problem: Problem, counts: Ints | Floats) -> Floats:
    """Return the sum of the prices of these pulls, for one episode or for each row. Arms are in the problem's order."""
    paid = counts if problem.prices is None else counts * problem.prices
    spent: Floats = paid.sum(axis=-1, dtype=np.float64)
    return spent


def risk_of(problem: Problem, loss: Any, spent: Any) -> Any:
    """Return the loss plus the cost of what was spent, for numbers or for arrays of them."""
    return loss + problem.cost * spent


def known_sigma(problem: Problem) -> float:
    """Return sigma, or refuse the problem if there is none. Whatever needs sigma asks here."""
    if problem.sigma is None:
        raise UnmetAssumption("it needs sigma, and the size of this noise is unknown; give sigma, or use auto")
    return problem.sigma


def known_features(problem: Problem) -> Floats:
    if problem.features is None:
        raise UnmetAssumption("it needs linear arms; give features and theta, or means=soare, or use auto")
    return problem.features


def without_features(problem: Problem) -> Problem:
    """Return the same arms, taken to be unrelated."""
    return replace(problem, features=None)


def without_bulk(problem: Problem) -> Problem:
    """Return the problem as results store it: without its features and its past, which may be large."""
    return replace(problem, features=None, past=None)


def with_named_items(problem: Problem) -> Problem:
    """Return the problem as an agent is told it by a loop that can play a `Score`. Only a table has items to name."""
    return replace(problem, can_name_items=True) if problem.design.can_be_exact else problem


def first_unseen_items(problem: Problem) -> Ints:
    """Return, for each arm, the place in the order from which its scores are a random sample."""
    return np.array([0] * problem.n_arms + list(problem.seen_items), np.int64)[-problem.n_arms :]


def problem_record(problem: Problem) -> dict[str, Any]:
    """Return the fields, ready for JSON. One at its default is left out, so a new field changes no stored problem."""
    required = {each.name: getattr(problem, each.name) for each in fields(Problem) if each.default is MISSING}
    defaults = asdict(Problem(**required))
    values = asdict(problem) | {name: array.tolist() for name, array in _arrays_of(problem).items()}
    if problem.past is not None:
        values["past"] = [array.tolist() for array in problem.past.arrays]
    return required | {name: value for name, value in values.items() if value != defaults[name]}


def problem_from(record: dict[str, Any]) -> Problem:
    values = dict(record)
    if values["bounds"] is not None:
        values["bounds"] = tuple(values["bounds"])  # JSON has only lists.
    if values.get("past") is not None:
        values["past"] = Past(*values["past"])
    return Problem(**values)
