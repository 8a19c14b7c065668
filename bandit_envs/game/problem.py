"""What an agent may know, and the plain form in which that is stored."""

from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any

from bandit_envs.questions.registry import QUESTIONS


@dataclass(frozen=True)
class Problem:
    """Everything about an episode but the arms' means."""

    question: str  # "sign", "best_arm", "top_k" or "ranking"
    n_arms: int
    k: int  # entries in an answer: k for top-K, n_arms for a ranking, otherwise 1
    delta: float  # the chance of a wrong answer that is allowed
    epsilon: float  # how far from the best an answer may be and still be right
    budget: int  # the most pulls allowed
    cost: float  # the price of a pull
    threshold: float  # what the sign question compares the mean with
    family: str  # "gaussian", "bernoulli" or "bounded"
    sigma: float  # the sub-Gaussian scale of a reward's noise
    bounds: tuple[float, float] | None  # the range of the rewards, where they have one
    fixed_budget: bool | None = None  # whether the budget is there to be spent; None takes the question's default

    def __post_init__(self) -> None:
        if self.fixed_budget is None:
            is_default = self.question in QUESTIONS and QUESTIONS[self.question].default_fixed_budget
            object.__setattr__(self, "fixed_budget", is_default)


def problem_record(problem: Problem) -> dict[str, Any]:
    """Ready for JSON. A field at its default is left out, so adding a field changes no stored problem."""
    required = {each.name: getattr(problem, each.name) for each in fields(Problem) if each.default is MISSING}
    defaults = asdict(Problem(**required))
    return required | {name: value for name, value in asdict(problem).items() if value != defaults[name]}


def problem_from(record: dict[str, Any]) -> Problem:
    values = dict(record)
    if values["bounds"] is not None:
        values["bounds"] = tuple(values["bounds"])  # JSON has only lists
    return Problem(**values)
