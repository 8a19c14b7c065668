"""The fewest pulls that any method needs on average, if it is right with probability 1 - delta on every instance."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.episodes.scenario import Scenario, make_scenario
from bandit_envs.evaluation.text import number
from bandit_envs.game.problem import spent_on
from bandit_envs.game.refusals import Refusal, UnmetAssumption
from bandit_envs.inputs.arguments import takes_env_arguments
from bandit_envs.lower_bounds.bound import Bound, BoundSetting
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import question_of


@takes_env_arguments
def lower_bound(env_id: str, **arguments: Any) -> float:
    """Return the fewest pulls that any method needs on average, if it keeps delta on every instance.

    For the best arm this is T* kl(delta, 1 - delta) of Garivier and Kaufmann (2016). docs/agents.md says where it is
    loose. It does not bind a method that may stay undecided. With `prices`, it is the least money.

    Args:
        env_id: An environment's id.
        **arguments: The environment's, with fixed means of Gaussian or Bernoulli arms that share no items, and a delta
            below 0.5.

    Returns:
        The bound, which is infinite for a tie at an epsilon of 0.

    Raises:
        ValueError: If no bound is known for that problem.

    Example:
        >>> from bandit_envs.evaluation import lower_bound
        >>> round(lower_bound("BestArm-v0", means=[1, 0], sigma=1, delta=0.05), 1)
        21.2
    """
    scenario = make_scenario(question_of(env_id), arguments)
    return float(spent_on(scenario.problem, fixed_bound(scenario).pulls[0]))


@takes_env_arguments
def optimal_weights(env_id: str, **arguments: Any) -> Floats:
    """Return each arm's share of the pulls behind `lower_bound`.

    Where that bound is tight, the best methods sample in these shares as delta falls to 0.

    Args:
        env_id: An environment's id.
        **arguments: The environment's, as for `lower_bound`.

    Returns:
        The shares, in the order of the means or of a table's arms. They add up to 1.

    Raises:
        ValueError: If there is no bound, or it is 0 or infinite.

    Example:
        >>> from bandit_envs.evaluation import optimal_weights
        >>> optimal_weights("BestArm-v0", means=[1, 0, 0]).round(3).tolist()
        [0.414, 0.293, 0.293]
    """
    (pulls,) = fixed_bound(make_scenario(question_of(env_id), arguments)).pulls
    if pulls.sum() == 0:
        raise ValueError("the lower bound is 0, so it has no shares")
    if pulls.sum() == np.inf:
        raise ValueError("a tie makes the lower bound infinite, so it has no shares; give an epsilon")
    shares: Floats = pulls / pulls.sum()
    return shares


def fixed_bound(scenario: Scenario) -> Bound:
    """Return the bound for the scenario's fixed means, as one row, or raise a refusal that says why it has none."""
    _check_scope(scenario)
    means = scenario.instance.fixed
    if means is None:
        raise UnmetAssumption("the lower bound needs fixed means, and these are drawn; a run gives each episode's")
    return _bound_of_one(scenario, means)


class BoundNotes(NamedTuple):
    """What a report says of a problem's bound, beside its value."""

    caveat: str = ""  # This says why the bound is loose or absent.
    pulls: Floats | None = None  # For fixed means, these are the bound's pulls of each arm, with the best arm first.


def notes_on_bound(scenario: Scenario) -> BoundNotes:
    if scenario.problem.fixed_budget:
        return BoundNotes(_on_a_fixed_budget(scenario))
    try:
        _check_scope(scenario)
    except Refusal as refusal:
        return BoundNotes(f"No lower bound is shown: {refusal}.")
    means = scenario.instance.example()
    (pulls,), looseness = _bound_of_one(scenario, means)
    if pulls.sum() == np.inf:
        return BoundNotes("The lower bound is infinite, since no sample can settle a tie.")
    caveat = f"The lower bound is loose: {looseness}." if looseness else ""
    has_weights = scenario.instance.fixed is not None and pulls.any()
    return BoundNotes(caveat, pulls[np.argsort(-means, kind="stable")] if has_weights else None)


def _on_a_fixed_budget(scenario: Scenario) -> str:
    caveat = "A fixed budget holds nobody to delta, so there is no lower bound."
    with suppress(Refusal):
        (pulls,) = fixed_bound(scenario).pulls
        if 1 <= pulls.sum() < np.inf:
            least = float(spent_on(scenario.problem, pulls))
            needs = f"need {least:,.0f} samples" if scenario.problem.prices is None else f"spend {number(least)}"
            return f"{caveat} To prove an answer at delta, any method would {needs} on average."
    return caveat


def has_lower_bound(scenario: Scenario) -> bool:
    """Return whether a run records a lower bound. At a fixed budget it would bind nobody."""
    try:
        _check_scope(scenario)
    except Refusal:
        return False
    return not scenario.problem.fixed_budget


def bounds_of(scenario: Scenario, means: Floats, margins: Floats) -> Bound:
    """Return the bound for each row of `means`. A row's margin is the gap that a right answer has to resolve."""
    assert scenario.likelihood is not None
    is_tied = (margins <= scenario.rounding) & (scenario.problem.epsilon == 0)
    pulls = np.zeros(means.shape)
    pulls[is_tied] = np.inf
    is_open = ~is_tied & (margins < np.inf)  # With an infinite margin, no answer is wrong.
    if not is_open.any():
        return Bound(pulls)
    yardstick = BoundSetting(
        problem=scenario.problem,
        family=scenario.likelihood,
        rounding=scenario.rounding,
        is_fixed=scenario.instance.fixed is not None,
        deviations=scenario.rewards.noise.deviations,
    )
    pulls[is_open], looseness = scenario.question.lower_bound(yardstick, means[is_open])
    return Bound(pulls, looseness)


def _bound_of_one(scenario: Scenario, means: Floats) -> Bound:
    return bounds_of(scenario, means[None], np.array([scenario.question.margin(scenario.problem, means)]))


def _check_scope(scenario: Scenario) -> None:
    question = scenario.question
    if type(question).lower_bound is Question.lower_bound:
        raise question.lacks("lower bound")
    if not (design := scenario.problem.design).is_independent:
        raise UnmetAssumption(f"there is no lower bound for {design.name}, and that of independent arms does not hold")
    if scenario.likelihood is None:
        raise UnmetAssumption("the lower bound needs Gaussian or Bernoulli rewards, such as a table of 0s and 1s")
    if scenario.rewards.noise.deviations is not None and scenario.instance.fixed is None:
        raise UnmetAssumption("with deviations or an unknown sigma, the lower bound needs fixed means")
    is_plain_gaussian = scenario.likelihood.is_gaussian and scenario.rewards.noise.deviations is None
    if scenario.problem.features is not None and not is_plain_gaussian:
        raise UnmetAssumption("for linear arms, the lower bound needs Gaussian rewards with one known sigma")
    if scenario.problem.features is not None and scenario.problem.prices is not None:
        raise UnmetAssumption("for linear arms, the lower bound takes no prices")
    if scenario.problem.delta >= 0.5:
        raise UnmetAssumption("the lower bound needs a delta below 0.5")
