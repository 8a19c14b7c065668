"""What an agent or a stopping rule promises, and what that promise assumes."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Self

# On shared items, a promise has one of two targets: the mean over these items, or over all that they were drawn from.
TABLE = "table"
POPULATION = "population"


class Kind(StrEnum):
    PROVED = "proved"  # in docs/proofs.md
    PUBLISHED = "published"  # by its authors
    APPROXIMATE = "approximate"  # exact for Gaussian rewards, and asymptotic for others
    CONDITIONAL = "conditional"  # proved, but for a doubt that this very run raises
    HEURISTIC = "heuristic"
    NONE = "none"  # withheld, as when the data refute an assumption


class Assumption(StrEnum):
    """What a proof may need of the rewards. A reward family says which of these it grants."""

    SUB_GAUSSIAN = "sub-Gaussian noise"
    BOUNDED = "bounded rewards"
    GAUSSIAN = "Gaussian rewards"
    LINEAR = "linear means"
    SHARED_ITEMS = "shared items"  # a proof that does not name them is taken to need independent arms


class Guarantee(str):
    """A promise as a sentence, which also carries the facts that decide how it is ranked and where it is refused.

    It is a `str`. An agent may declare a plain sentence instead, whose first word then gives the kind.

    Args:
        text: The sentence.
        kind: "proved", "published" (by its authors' proof), "approximate" (exact for Gaussian rewards alone),
            "conditional", "heuristic" or "none".
        assumptions: What its proof needs, of "sub-Gaussian noise" (with a known sigma), "bounded rewards", "Gaussian
            rewards" (of unknown variances), "linear means" and "shared items". An agent is refused a problem that does
            not grant them. A proof without "shared items" needs independent arms.
        is_told_more: Whether its agent knows more than the problem says, and so is a reference and no competitor.

    Example:
        >>> from bandit_envs.agents import make_agent
        >>> guarantee = make_agent("betting-race").guarantee
        >>> print(guarantee)
        proved: wrong with probability at most delta if the rewards lie within the bounds
        >>> guarantee.kind == "proved", "bounded rewards" in guarantee.assumptions
        (True, True)
    """

    kind: Kind
    assumptions: frozenset[Assumption]
    is_told_more: bool

    def __new__(cls, text: str, kind: str, assumptions: Iterable[str] = (), is_told_more: bool = False) -> Self:
        guarantee = super().__new__(cls, text)
        guarantee.kind = Kind(kind)
        guarantee.assumptions = frozenset(map(Assumption, assumptions))
        guarantee.is_told_more = is_told_more
        return guarantee

    def __reduce__(self) -> tuple[Any, ...]:
        return Guarantee, (str(self), self.kind, self.assumptions, self.is_told_more)

    @property
    def bounds_error(self) -> bool:
        """Whether a proof holds the chance of a wrong answer to delta."""
        return self.kind in (Kind.PROVED, Kind.PUBLISHED)


def aims_at_delta(guarantee: Guarantee) -> bool:
    """Whether it promises delta, if only approximately."""
    return guarantee.bounds_error or guarantee.kind is Kind.APPROXIMATE


def proved(claim: str, *assumptions: Assumption) -> Guarantee:
    return Guarantee(f"proved: {claim}", Kind.PROVED, assumptions)


def heuristic(reason: str, *, is_told_more: bool = False) -> Guarantee:
    return Guarantee(f"heuristic: {reason}", Kind.HEURISTIC, is_told_more=is_told_more)


def reworded(guarantee: Guarantee, text: str) -> Guarantee:
    return Guarantee(text, guarantee.kind, guarantee.assumptions, guarantee.is_told_more)


def read_guarantee(stated: object) -> Guarantee:
    """The one place where a sentence is interpreted: a user's own, or one that was stored as text.

    Its first word gives the kind. A proof is taken to assume what `Problem.sigma` describes.
    """
    if isinstance(stated, Guarantee):
        return stated
    text = str(stated)
    kind = next((each for each in Kind if text.lower().startswith(each)), Kind.HEURISTIC)
    assumptions = [] if kind in (Kind.APPROXIMATE, Kind.HEURISTIC, Kind.NONE) else [Assumption.SUB_GAUSSIAN]
    label = text.partition(":")[0]  # the rest is the user's own prose, and may mean anything
    return Guarantee(text, kind, assumptions, is_told_more=re.search(r"\btold\b", label) is not None)


PROVED = proved("wrong with probability at most delta if the noise is sigma-sub-Gaussian", Assumption.SUB_GAUSSIAN)
PROVED_BOUNDED = proved("wrong with probability at most delta if the rewards lie within the bounds", Assumption.BOUNDED)
PUBLISHED = Guarantee(
    "published: wrong with probability at most delta for sigma-sub-Gaussian noise, by its authors' proof",
    Kind.PUBLISHED,
    [Assumption.SUB_GAUSSIAN],
)
PROVED_LINEAR = proved(
    "wrong with probability at most delta if the means are linear in the features and the noise is sigma-sub-Gaussian",
    Assumption.LINEAR,
    Assumption.SUB_GAUSSIAN,
)
PROVED_GAUSSIAN = Guarantee(
    "proved for Gaussian rewards: wrong with probability at most delta, whatever their variances; for any other "
    "rewards it would be approximate",
    Kind.PROVED,
    [Assumption.GAUSSIAN],
)
APPROXIMATE = Guarantee(
    "approximate: wrong with probability at most delta for Gaussian rewards, and only asymptotically for others; rare "
    "large values that have not yet appeared can make it err more often",
    Kind.APPROXIMATE,
)
FIXED_BUDGET = heuristic("it spends a fixed budget and makes no claim about delta")
PROVED_ON_ITEMS = {
    TABLE: proved(
        "wrong with probability at most delta about the mean over these items, if the scores lie within the bounds",
        Assumption.SHARED_ITEMS,
    ),
    POPULATION: proved(
        "wrong with probability at most delta about the population behind the items, if they are independent draws "
        "from it and the scores lie within the bounds",
        Assumption.SHARED_ITEMS,
    ),
}
