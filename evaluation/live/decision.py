"""Where a study stands."""

from dataclasses import dataclass
from typing import Any

from bandit_envs.game.guarantee import Guarantee


@dataclass(frozen=True)
class Decision:
    """Where a study stands, as `find_best` and `Study.result` give it.

    Attributes:
        outcome: "decided", "running", or "undecided" if the budget is spent or the rewards refute sigma.
        answer: An arm's name or, with `k`, a list of names. None unless decided.
        leader: The same, going by the rewards so far.
        contenders: The arms that could still be best, the likeliest first.
        samples: The number of rewards paid for.
        counts: Each arm's number of rewards.
        means: Each arm's mean reward, or NaN if it has none.
        guarantee: What holds for this run, and what that assumes.
        note: Why there is no answer, or why other arms than the answer are still contenders.

    Example:
        >>> from bandit_envs.evaluation import find_best
        >>> decision = find_best({"a": lambda: 1.0, "b": lambda: 0.0}, bounds=(0, 1))
        >>> decision.outcome, decision.answer, decision.means
        ('decided', 'a', {'a': 1.0, 'b': 0.0})
    """

    outcome: str
    answer: Any
    leader: Any
    contenders: list[str]
    samples: int
    counts: dict[str, int]
    means: dict[str, float]
    guarantee: Guarantee
    note: str = ""
