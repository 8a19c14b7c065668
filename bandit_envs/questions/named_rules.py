"""A user can choose a stopping rule by name, or hold the likelihood ratio test to a threshold of their own."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real

from bandit_envs.arms.family import FAMILIES
from bandit_envs.arms.stated import UnknownFamily
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.design import IndependentArms
from bandit_envs.game.guarantee import APPROXIMATE, PROVED, PROVED_LINEAR, Guarantee, heuristic
from bandit_envs.game.problem import Problem, known_sigma, without_features
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.registry import QUESTIONS, proved_rule
from bandit_envs.stopping.best_arm import GUARANTEES, BestArmRule
from bandit_envs.stopping.ellipsoid import EllipsoidRule
from bandit_envs.stopping.glr_test import heuristic_growth
from bandit_envs.stopping.order import TopKRule
from bandit_envs.stopping.rule import Review, StoppingRule, student_guarantee
from bandit_envs.stopping.swaps import SwapRule

ThresholdFunction = Callable[[int, float], float]  # It is called with the pulls and delta.
RuleChoice = str | ThresholdFunction | None
_OWN_THRESHOLD = heuristic("a likelihood ratio test at a threshold of the user's own, which nothing here proves")
_NAMED = GUARANTEES | {"student": APPROXIMATE, "ellipsoid": PROVED_LINEAR}
_LEAST_LEVEL = 1e-300  # A positive level keeps an arm without a pull from passing a test.


class AtThreshold(StoppingRule):
    """This rule holds each likelihood ratio of the problem's own rule to a function of the pulls and delta."""

    def __init__(self, problem: Problem, threshold: ThresholdFunction, guarantee: Guarantee) -> None:
        self.guarantee = guarantee
        super().__init__(problem)
        self._threshold = threshold
        rule = proved_rule(problem)
        self._rule = TopKRule(problem) if isinstance(rule, SwapRule) else rule  # Swaps have no likelihood ratio.
        self._rule.use_plain_ratio(math.inf)

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        self._set_level(int(seen.counts.sum()))
        return self._rule.review(rows, seen, tie_breaks)

    def check(self, seen: StatArrays, total: int, tie_order: Ints) -> tuple[Ints, int | None]:
        self._set_level(total)
        return self._rule.check(seen, total, tie_order)

    def _set_level(self, pulls: int) -> None:
        if pulls < 2:  # The usual ln ln pulls has no value yet.
            return
        try:
            level = self._threshold(pulls, self.problem.delta)
        except (TypeError, AttributeError) as error:
            raise ValueError(
                f"the threshold is called with two numbers, the pulls and delta, and raised: {error}. A rule that "
                "needs more is an agent; see 'Your own stopping rule' in docs/writing-an-agent.md"
            ) from error
        if not isinstance(level, Real) or math.isnan(level):
            raise ValueError(f"the threshold must return a number, and after {pulls:,} pulls it returned {level!r}")
        self._rule.use_plain_ratio(max(float(level), _LEAST_LEVEL))


def guarantee_of_choice(choice: RuleChoice) -> Guarantee:
    """Return a choice's guarantee before any problem is known, and refuse a choice that is no rule."""
    if choice is None:
        return PROVED
    if callable(choice):
        return _OWN_THRESHOLD
    if not isinstance(choice, str):
        raise ValueError(f"threshold must be a rule's name or a function of (pulls, delta), not {choice!r}")
    return _NAMED[checks.choice("threshold", choice, _NAMED)]


def chosen_rule(problem: Problem, choice: RuleChoice) -> StoppingRule:
    """Return the chosen rule, for one episode."""
    if choice is None:
        return proved_rule(problem)
    problem.design.check_among([IndependentArms], "a chosen threshold")
    if not isinstance(choice, str):
        return AtThreshold(problem, choice, _OWN_THRESHOLD)
    if choice == "heuristic":
        if QUESTIONS[problem.question].stopping_rule(problem) is BestArmRule:  # Its kernel has this threshold built in.
            return BestArmRule(problem, threshold=choice)
        return AtThreshold(problem, _usual_threshold, _NAMED[choice])
    if choice == "student":
        return _student_rule(problem)
    known_sigma(problem)
    if choice == "mixture":
        return proved_rule(without_features(problem))
    if problem.question != BestArm.name:
        raise WrongQuestion(f"the rule {choice} is for {BestArm.env_id}, not {QUESTIONS[problem.question].env_id}")
    return EllipsoidRule(problem) if choice == "ellipsoid" else BestArmRule(problem, threshold=choice)


def _usual_threshold(pulls: int, delta: float) -> float:
    return heuristic_growth(pulls) - math.log(delta)


def _student_rule(problem: Problem) -> StoppingRule:
    family = problem.family if FAMILIES[problem.family].is_gaussian else UnknownFamily.name
    rule = proved_rule(replace(problem, family=family, sigma=None, bounds=None))
    rule.guarantee = student_guarantee(problem)
    return rule
