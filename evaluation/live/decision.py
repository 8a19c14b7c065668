"""Where a study stands."""

from dataclasses import dataclass
from typing import Any

from bandit_envs.game.guarantee import Guarantee


@dataclass(frozen=True)
class Decision:
    outcome: str  # "decided", "running", or "undecided" if the budget is spent or the rewards refute sigma
    answer: Any  # an arm's name or, with k, a list of names; None unless decided
    leader: Any  # the same, going by the rewards so far
    contenders: list[str]  # the arms that could still be best, the likeliest first
    samples: int  # the rewards paid for
    counts: dict[str, int]
    means: dict[str, float]
    guarantee: Guarantee  # what holds for this run, and what that assumes
    note: str = ""  # why other arms than the answer are still contenders
