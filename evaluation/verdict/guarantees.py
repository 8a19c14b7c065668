"""What a verdict promises about one run, and what that rests on. It is data until `Promise.guarantee` words it."""

from dataclasses import dataclass

from bandit_envs.arms.distributions import BernoulliFamily
from bandit_envs.evaluation.verdict.phrases import confidence
from bandit_envs.game.guarantee import (
    ERROR_CLAIM,
    POPULATION,
    TABLE,
    Guarantee,
    Kind,
    Wording,
    aims_at_delta,
    from_parts,
    with_conditions,
    with_notes,
)
from bandit_envs.game.problem import Problem

# Each clause completes "This assumes that ...".
INDEPENDENCE = ("each arm's rewards are independent draws with one mean", "arms are independent of one another")
IN_ROUNDS = (
    "the arms keep their order, however conditions change",
    "a call's result does not depend on which arms the other calls went to",
    "requests are evaluated in the order given, or in one that ignores their arms",
)
_FIXED_CELLS = "a cell's score does not depend on when it is asked for"
ON_ITEMS = {
    TABLE: (_FIXED_CELLS, "the items and their order were fixed without regard to the scores"),
    POPULATION: (_FIXED_CELLS, "the items are independent draws from the population"),
}
_APPROXIMATE = from_parts(
    Kind.APPROXIMATE,
    Wording(
        Kind.APPROXIMATE,
        ERROR_CLAIM,
        notes=(
            "That is exact for Gaussian rewards only",
            "Rare large values that have not yet appeared can make it wrong far more often",
            "For a proof, give bounds and clip=True or, in a live study, by='wins'",
        ),
    ),
)
AFTER_AN_ADDITION = (
    "That delta covers every verdict since the first added arm, each for the arms then present. Earlier verdicts had "
    "their own, so the whole study has twice delta"
)
_VERDICTS_OWN_TEST = (
    "The verdict has its own, more direct test: intervals may overlap when it is decided, or be apart before."
)


@dataclass(frozen=True)
class Promise:
    claim: Guarantee  # This is what the test or the agent promises wherever its assumptions hold.
    assumptions: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()  # This very run raises these doubts. With any, the claim is not called proved.
    provisos: tuple[str, ...] = ()  # These sentences say what the claim is about, and how much delta it has used.

    @property
    def assumption(self) -> str:
        *first, last = [f"that {clause}" for clause in self.assumptions] or [""]
        return f"{'; '.join(first)}; and {last}" if first else last

    @property
    def without_assumptions(self) -> Guarantee:
        if not aims_at_delta(self.claim):
            caveats = [f"Its answer is unbiased only if {each}" for each in self.conditions]
            return with_notes(self.claim, *self.provisos, *caveats)
        claim = _APPROXIMATE if self.claim.kind is Kind.APPROXIMATE else self.claim
        return with_notes(with_conditions(claim, self.conditions), *self.provisos)

    @property
    def guarantee(self) -> Guarantee:
        assumes = f"This assumes {self.assumption}" if aims_at_delta(self.claim) and self.assumptions else ""
        return with_notes(self.without_assumptions, assumes)

    def withheld(self, reason: str) -> "Promise":
        return Promise(no_guarantee(reason), self.assumptions)


def no_guarantee(reason: str) -> Guarantee:
    return from_parts(Kind.NONE, Wording(Kind.NONE, reason))


def noise_assumption(bounds: tuple[float, float] | None, sigma: float | str | None) -> str:
    if isinstance(sigma, str):
        return "the rewards are Gaussian, or near enough once the skew rule is met"
    clauses = []
    if bounds is not None:
        clauses.append(f"rewards lie from {bounds[0]:.15g} to {bounds[1]:.15g}")
    if sigma is not None:
        clauses.append(f"the noise is sub-Gaussian with sigma {sigma:g}")
    return " and that ".join(clauses)


def coverage(problem: Problem, *, has_control: bool = False) -> str:
    """Say what the intervals promise."""
    sureness = confidence(problem.delta, is_approximate=problem.sigma is None)
    sentences = [f"The intervals hold together with {sureness}, however often you look."]
    if has_control:
        sentences.append("So do the differences, on their own, if the control was chosen before the data were seen.")
    if problem.family == BernoulliFamily.name and problem.design.is_independent:
        sentences.append("They take every reward to be 0 or 1, as all are so far.")
    return " ".join([*sentences, _VERDICTS_OWN_TEST])
