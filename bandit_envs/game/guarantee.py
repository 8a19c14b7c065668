"""A guarantee says what an agent or a stopping rule promises, and what that promise assumes."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

# On shared items, a promise has one of two targets: the mean over these items, or over all that they were drawn from.
TABLE = "table"
POPULATION = "population"


class Kind(StrEnum):
    PROVED = "proved"  # The proof is in docs/proofs.md.
    PUBLISHED = "published"  # The proof is its authors'.
    APPROXIMATE = "approximate"  # It is exact for Gaussian rewards, and asymptotic for others.
    CONDITIONAL = "conditional"  # It is proved, but for a doubt that this very run raises.
    HEURISTIC = "heuristic"
    NONE = "none"  # The promise is withheld, as when the data refute an assumption.


class Assumption(StrEnum):
    """An assumption is what a proof may need of the rewards. The reward family and the design say which are granted."""

    SUB_GAUSSIAN = "sub-Gaussian noise"
    BOUNDED = "bounded rewards"
    GAUSSIAN = "Gaussian rewards"
    LINEAR = "linear means"
    SHARED_ITEMS = "shared items"  # A proof that does not name them is taken to need independent arms.


ERROR_CLAIM = "wrong with probability at most delta"


class Wording(NamedTuple):
    """These are the parts of a guarantee's text, which reads "label: if conditions, then claim. Notes"."""

    label: str | None  # This is usually the kind.
    claim: str
    conditions: tuple[str, ...] = ()  # These are doubts that one particular run raises.
    notes: tuple[str, ...] = ()  # Each is a further sentence, without its full stop.

    def text(self) -> str:
        claim = self.claim
        if self.conditions:  # After "then", the claim needs a subject.
            claim = claim.replace(ERROR_CLAIM, f"the answer is {ERROR_CLAIM}", 1)
            claim = f"if {', and if '.join(self.conditions)}, then {claim}"
        return ". ".join([claim if self.label is None else f"{self.label}: {claim}", *self.notes])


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
    wording: Wording

    def __new__(cls, text: str, kind: str, assumptions: Iterable[str] = (), is_told_more: bool = False) -> Self:
        guarantee = super().__new__(cls, text)
        guarantee.kind = Kind(kind)
        guarantee.assumptions = frozenset(map(Assumption, assumptions))
        guarantee.is_told_more = is_told_more
        # A sentence that arrives whole is split here, once. `from_parts` replaces this by the parts that it was given.
        label, colon, claim = str(guarantee).partition(": ")
        guarantee.wording = Wording(label, claim) if colon else Wording(None, label)
        return guarantee

    def __reduce__(self) -> tuple[Any, ...]:
        return Guarantee, (str(self), self.kind, self.assumptions, self.is_told_more), {"wording": self.wording}

    @property
    def bounds_error(self) -> bool:
        """Whether a proof holds the chance of a wrong answer to delta."""
        return self.kind in (Kind.PROVED, Kind.PUBLISHED)


def aims_at_delta(guarantee: Guarantee) -> bool:
    """Return whether the guarantee promises delta, if only approximately."""
    return guarantee.bounds_error or guarantee.kind is Kind.APPROXIMATE


def from_parts(
    kind: Kind, wording: Wording, assumptions: Iterable[Assumption] = (), *, is_told_more: bool = False
) -> Guarantee:
    """Turn a guarantee's parts into words. The result keeps them, so that nobody has to read its text back."""
    guarantee = Guarantee(wording.text(), kind, assumptions, is_told_more)
    guarantee.wording = wording
    return guarantee


def proved(claim: str, *assumptions: Assumption) -> Guarantee:
    return from_parts(Kind.PROVED, Wording(Kind.PROVED, claim), assumptions)


def heuristic(reason: str, *, is_told_more: bool = False) -> Guarantee:
    return from_parts(Kind.HEURISTIC, Wording(Kind.HEURISTIC, reason), is_told_more=is_told_more)


def with_conditions(guarantee: Guarantee, conditions: Sequence[str]) -> Guarantee:
    """Return the promise as it holds only under these further conditions. With any, it is no longer called proved."""
    if not conditions:
        return guarantee
    kind = Kind.CONDITIONAL if guarantee.bounds_error else guarantee.kind
    wording = guarantee.wording._replace(label=kind, conditions=(*guarantee.wording.conditions, *conditions))
    return from_parts(kind, wording, guarantee.assumptions)


def with_notes(guarantee: Guarantee, *notes: str) -> Guarantee:
    """Return the same promise, followed by these sentences. Empty ones are left out."""
    wording = guarantee.wording._replace(notes=(*guarantee.wording.notes, *filter(None, notes)))
    return from_parts(guarantee.kind, wording, guarantee.assumptions, is_told_more=guarantee.is_told_more)


def reworded(guarantee: Guarantee, text: str) -> Guarantee:
    """Return the same facts under another sentence."""
    return Guarantee(text, guarantee.kind, guarantee.assumptions, guarantee.is_told_more)


def read_guarantee(stated: object) -> Guarantee:
    """Interpret a plain sentence: a user's own, or one that was stored as text. No other code does so.

    Its first word gives the kind. A proof is taken to assume what `Problem.sigma` describes.
    """
    if isinstance(stated, Guarantee):
        return stated
    text = str(stated)
    kind = next((each for each in Kind if text.lower().startswith(each)), Kind.HEURISTIC)
    assumptions = [] if kind in (Kind.APPROXIMATE, Kind.HEURISTIC, Kind.NONE) else [Assumption.SUB_GAUSSIAN]
    label = text.partition(":")[0]  # The rest is the user's own prose, and may mean anything.
    return Guarantee(text, kind, assumptions, is_told_more=re.search(r"\btold\b", label) is not None)


PROVED = proved(f"{ERROR_CLAIM} if the noise is sigma-sub-Gaussian", Assumption.SUB_GAUSSIAN)
PROVED_BOUNDED = proved(f"{ERROR_CLAIM} if the rewards lie within the bounds", Assumption.BOUNDED)
PUBLISHED = from_parts(
    Kind.PUBLISHED,
    Wording(Kind.PUBLISHED, f"{ERROR_CLAIM} for sigma-sub-Gaussian noise, by its authors' proof"),
    [Assumption.SUB_GAUSSIAN],
)
PROVED_LINEAR = proved(
    f"{ERROR_CLAIM} if the means are linear in the features and the noise is sigma-sub-Gaussian",
    Assumption.LINEAR,
    Assumption.SUB_GAUSSIAN,
)
PROVED_GAUSSIAN = from_parts(
    Kind.PROVED,
    Wording(
        "proved for Gaussian rewards",
        f"{ERROR_CLAIM}, whatever their variances; for any other rewards it would be approximate",
    ),
    [Assumption.GAUSSIAN],
)
APPROXIMATE = from_parts(
    Kind.APPROXIMATE,
    Wording(
        Kind.APPROXIMATE,
        f"{ERROR_CLAIM} for Gaussian rewards, and only asymptotically for others; rare large values that have not yet "
        "appeared can make it err more often",
    ),
)
FIXED_BUDGET = heuristic("it spends a fixed budget and makes no claim about delta")
PROVED_ON_ITEMS = {
    TABLE: proved(
        f"{ERROR_CLAIM} about the mean over these items, if the scores lie within the bounds", Assumption.SHARED_ITEMS
    ),
    POPULATION: proved(
        f"{ERROR_CLAIM} about the population behind the items, if they are independent draws from it and the scores "
        "lie within the bounds",
        Assumption.SHARED_ITEMS,
    ),
}
