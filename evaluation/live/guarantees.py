"""A guarantee is a statement about one run: what its data refute, what it rests on, and what nobody can check."""

import math
from collections.abc import Sequence

import numpy as np

from bandit_envs.agents.runtime.burn_in import LEAST_PULLS
from bandit_envs.arms.bernoulli import BernoulliFamily
from bandit_envs.arrays import Floats, Ints
from bandit_envs.evaluation.live.moments import Moments
from bandit_envs.evaluation.live.wording import confidence, listed
from bandit_envs.game.guarantee import Guarantee, Kind, aims_at_delta, reworded
from bandit_envs.game.problem import POPULATION, TABLE, Problem

CLAIM = "wrong with probability at most delta"
_INDEPENDENCE = "that each arm's rewards are independent draws with one mean; that arms are independent of one another"
_FIXED_CELLS = "that a cell's score does not depend on when it is asked for"
ROUNDS = "rounds"  # It stands in place of a target, for a study in rounds.
_BASES = {
    None: _INDEPENDENCE,
    ROUNDS: (
        "that the arms keep their order, however conditions change; that a call's result does not depend on which arms "
        "the other calls went to; that requests are evaluated in the order given, or in one that ignores their arms"
    ),
    TABLE: f"{_FIXED_CELLS}; that the items and their order were fixed without regard to the scores",
    POPULATION: f"{_FIXED_CELLS}; that the items are independent draws from the population",
}
_FALSE_ALARM = 1e-6
_APPROXIMATE = Guarantee(
    f"approximate: {CLAIM}. That is exact for Gaussian rewards only. Rare large values that have not yet appeared can "
    "make it wrong far more often. For a proof, give bounds and clip=True or, in a live study, by='wins'",
    Kind.APPROXIMATE,
)
NO_INTERVALS_BY_WINS = "a study by wins assumes nothing about the size of the rewards"
SECOND_TEST_AFTER_A_LOSS = (
    "This log's agent had the whole of delta, so the test that took over after a lost result is a second one, and the "
    "whole study has 1.1 times delta"
)
_AFTER_AN_ADDITION = (
    "That delta covers every verdict since the first added arm, each for the arms then present. Earlier verdicts had "
    "their own, so the whole study has twice delta"
)
_VERDICTS_OWN_TEST = (
    "The verdict has its own, more direct test: intervals may overlap when it is decided, or be apart before."
)


def worded(
    claim: Guarantee, assumption: str, conditions: Sequence[str] = (), added: int = 0, provisos: Sequence[str] = ()
) -> Guarantee:
    """`conditions` are doubts that this very run raises. With any, the claim is no longer called proved."""
    if not aims_at_delta(claim):
        caveats = [f"Its answer is unbiased only if {each}" for each in conditions]
        return reworded(claim, ". ".join([claim, *provisos, *caveats]))
    if claim.kind is Kind.APPROXIMATE:
        claim = _APPROXIMATE
    if conditions:
        kind = Kind.CONDITIONAL if claim.bounds_error else claim.kind
        promise = claim.split(": ", 1)[-1].replace(CLAIM, f"the answer is {CLAIM}", 1)
        claim = Guarantee(f"{kind}: if {', and if '.join(conditions)}, then {promise}", kind, claim.assumptions)
    sentences = [claim, *provisos, _AFTER_AN_ADDITION if added else "", f"This assumes {assumption}"]
    return reworded(claim, ". ".join(filter(None, sentences)))


def what_is_measured(retries: int, clipped_to: tuple[float, float] | None) -> list[str]:
    """Say how a study's options define an arm's reward, in a sentence for each."""
    sentences = []
    if retries:
        sentences.append(f"It is about calls with up to {retries:,} {'retry' if retries == 1 else 'retries'}")
    if clipped_to:
        sentences.append(
            f"It is about rewards that are clipped to lie from {clipped_to[0]:.15g} to {clipped_to[1]:.15g}"
        )
    return sentences


def coverage(problem: Problem, *, has_control: bool = False) -> str:
    """What the intervals promise."""
    sureness = confidence(problem.delta, is_approximate=problem.sigma is None)
    sentences = [f"The intervals hold together with {sureness}, however often you look."]
    if has_control:
        sentences.append("So do the differences, on their own, if the control was chosen before the data were seen.")
    if problem.family == BernoulliFamily.name and not problem.paired:
        sentences.append("They take every reward to be 0 or 1, as all are so far.")
    return " ".join([*sentences, _VERDICTS_OWN_TEST])


def withheld(reason: str) -> Guarantee:
    return Guarantee(f"none: {reason}", Kind.NONE)


def refutes_sigma(scatter: float, count: int, sigma: float, tests: int) -> bool:
    """Whether `count` rewards with these squared deviations cannot be sigma-sub-Gaussian. docs/proofs.md says why."""
    ratio = scatter / sigma / sigma / max(count, 1)
    if ratio <= 1:
        return False
    log_e_value = 0.5 * count * (ratio - 1 - math.log(min(ratio, 1e300)))
    return log_e_value >= math.log(2 * tests * count * (count + 1.0) / _FALSE_ALARM)


def refutation(deviation: float, sigma: float) -> str:
    return (
        f"the rewards refute sigma={sigma:g}: their deviation is about {deviation:.3g}. Give a larger sigma, or bounds"
    )


def refuting_deviation(counts: Ints, variances: Floats, sigma: float) -> float | None:
    """The deviation of an arm, or of all together, if it is too large for sigma."""
    scatters = counts * variances
    for arm in np.argsort(-variances)[: np.count_nonzero(variances > sigma * sigma)]:
        if refutes_sigma(scatters[arm], int(counts[arm]), sigma, len(counts)):
            return math.sqrt(scatters[arm] / (counts[arm] - 1))
    if refutes_sigma(scatters.sum(), int(counts.sum()), sigma, 1):
        return math.sqrt(scatters.sum() / (counts.sum() - np.count_nonzero(counts)))
    return None


def changing_mean(name: str, *, is_best_arm: bool) -> str:
    instead = (
        "Begin a new study with bounds and the default agent, or with by='wins': both allow for drift"
        if is_best_arm
        else "Begin a new study under steady conditions, or ask for the best arm, whose default test allows for drift"
    )
    return f"the mean of {listed([name])} has changed during the study, and this test needs constant means. {instead}"


def constant_arms(names: list[str]) -> str:
    return (
        f"with sigma unknown, nothing can be proved of an arm whose rewards are all the same: {listed(names)}. "
        "Give bounds or a sigma"
    )


def untrusted_arms(names: list[str], moments: Moments) -> str:
    """Why some arms take part in no verdict under unknown noise, if any do not."""
    if (is_constant := moments.is_constant & (moments.counts > 1)).any():
        return constant_arms([names[arm] for arm in np.flatnonzero(is_constant)])
    untrusted = np.flatnonzero(~moments.meets_skew_rule & (moments.counts > 0))
    if not len(untrusted):
        return ""
    worst = untrusted[moments.trusted_counts[untrusted].argmax()]
    needed = moments.trusted_counts[worst]
    rule = f"with sigma unknown, an arm needs {LEAST_PULLS} observations, and more if it is skewed"
    if needed > LEAST_PULLS:
        rule += (
            f". {listed([names[worst]])} has {moments.counts[worst]:,} with a skewness of "
            f"{moments.skewness[worst]:.3g}, which takes {needed:,}; it may be quicker to clip the rewards at a cap, "
            "and give bounds"
        )
    return f"{rule}. Too few so far: {listed([names[arm] for arm in untrusted])}"


def conditions(redrawn: int, added: int, target: str | None) -> list[str]:
    """`added` counts the late arms whose scores are taken as a random sample from the first shared item on."""
    untuned = "which arm was added owed nothing to the items or the scores seen (tuning it on them breaks this)"
    return _redraw_conditions(redrawn, target) + ([untuned] if added and target else [])


def _redraw_conditions(count: int, target: str | None) -> list[str]:
    """To ask for a cell again is harmless if its score is fixed. A sampled score is drawn again, like any reward."""
    requests = "1 request that was" if count == 1 else f"{count:,} requests that were"
    return [f"the {requests} drawn again {harmless_loss(target)}"] if count else []


def harmless_loss(target: str | None) -> str:
    unrelated = "went missing for no reason to do with the reward"
    return unrelated if target is None else f"would score the same every time, or {unrelated}"


def assumption(*clauses: str, target: str | None = None) -> str:
    """Arms without a target share no items."""
    *first, last = (_BASES[target], *clauses)
    return f"{'; '.join(first)}; and {last}"


def scope(problem: Problem) -> str:
    """What an answer on shared items is about. The two targets are easily confused."""
    items = "this one item" if problem.n_items == 1 else f"these {problem.n_items:,} items"
    if problem.target == POPULATION:
        return f"This is about the population behind {items}, and so about new items of their kind."
    return f"This is about {items} alone, not about new items of their kind; for those, give the target 'population'."


def noise_assumption(bounds: tuple[float, float] | None, sigma: float | str | None) -> str:
    if isinstance(sigma, str):
        return "that the rewards are Gaussian, or near enough once the skew rule is met"
    clauses = []
    if bounds is not None:
        clauses.append(f"that rewards lie from {bounds[0]:.15g} to {bounds[1]:.15g}")
    if sigma is not None:
        clauses.append(f"that the noise is sub-Gaussian with sigma {sigma:g}")
    return " and ".join(clauses)


def request_assumptions(began_unrecorded: bool, tests: int, target: str | None, added: int) -> list[str]:
    one_draw = " (where a score is random, the table holds that one draw)" if target == TABLE else ""
    clauses = [f"that each request is evaluated once{one_draw}"]
    if added and target is None:
        clauses.append("that an added arm's rewards were all drawn after it was chosen")
    elif added:
        clauses.append("that an added arm was chosen without a look at the order of the items not yet asked for")
    if began_unrecorded:
        clauses.append("that no result was lost while the log had version 1, which kept no requests")
    if tests > 1:
        clauses.append(
            f"that the choice among the {tests} settings tried on these rewards did not depend on the rewards "
            "(or else their chances of error add up)"
        )
    return clauses
