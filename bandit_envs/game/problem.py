"""What an agent may know."""

from dataclasses import dataclass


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
