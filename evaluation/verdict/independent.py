"""The test of independent arms with one mean each, which is the question's own stopping rule."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.verdict.assumptions import untrusted_arms
from bandit_envs.evaluation.verdict.findings import (
    DECIDED,
    RUNNING,
    Findings,
    Sides,
    arms_in,
    best_first,
    forecast_past_ties,
    promise_on,
    unknown_for,
)
from bandit_envs.evaluation.verdict.guarantees import INDEPENDENCE, Promise
from bandit_envs.evaluation.verdict.observations import Observations, as_judged, with_verdicts_delta
from bandit_envs.game.guarantee import APPROXIMATE, ERROR_CLAIM, proved
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.registry import QUESTIONS, proved_rule
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.order import TopKRule
from bandit_envs.stopping.rule import StoppingRule

_ON_ONE_SIDE = ("all rewards are independent", "each arm's mean stays on one side of the threshold throughout")


def judge_independent_arms(observations: Observations, leaders: Sequence[int] = ()) -> Findings:
    """Any `leaders` come first, whatever their means."""
    problem = observations.problem
    order = best_first(observations.moments.counts, observations.moments.means, observations.minimize, leaders)
    sides = None
    if problem.question == Threshold.name:
        sides = Sides(observations.moments.means > problem.threshold, np.zeros(len(order), bool))
    unproved = Findings(
        test="the stopping rule",
        promise=_promise(observations),
        outcome=RUNNING,
        order=order,
        leaders=order[: problem.k] if sides is None else order[sides.is_above[order]],
        ruled_out=np.zeros(len(order), bool),
        possible_leads=unknown_for(order),
        more_samples=unknown_for(order),
        sides=sides,
    )
    if observations.objection:
        return unproved
    if problem.sigma is None:
        unproved = replace(unproved, obstacle=untrusted_arms(observations.names, observations.moments))
    test = _Test(observations, unproved)
    if problem.question == BestArm.name:
        return test.against_the_leader()
    return test.by_review(has_leaders=bool(len(leaders))) if sides is None else test.against_the_threshold()


def _promise(observations: Observations) -> Promise:
    problem = observations.problem
    has_rows = observations.periods is not None or observations.has_several_rows
    may_drift = has_rows and problem.question == Threshold.name and problem.sigma is not None
    claim = APPROXIMATE if problem.sigma is None else proved(ERROR_CLAIM)
    return promise_on(observations, claim, _ON_ONE_SIDE if may_drift else INDEPENDENCE)


class _Test:
    def __init__(self, observations: Observations, unproved: Findings) -> None:
        problem, self._moments = observations.problem, observations.moments
        if observations.centred is not None:
            origin, self._moments = observations.centred
            if problem.bounds is not None:
                problem = replace(problem, bounds=(problem.bounds[0] - origin, problem.bounds[1] - origin))
        self._problem = with_verdicts_delta(problem, observations.added)
        self._late = observations.late
        self._minimize = observations.minimize
        self._rule = rule_of(self._problem, late=self._late)
        self._seen = self._moments.as_seen(self._problem, minimize=self._minimize)
        self._unproved = unproved
        if observations.centred is not None:  # Only now can means that differ in their last digits be told apart.
            self._unproved = self._led_by([])

    def against_the_leader(self) -> Findings:
        order = self._unproved.order
        ruled_out = self._rule.ruled_out(self._seen)
        leads = self._rule.possible_leads(self._seen, order[:1])
        leads = np.minimum(leads, leads[~ruled_out].max())
        blocking = leads > self._problem.epsilon * (1 + 1e-12)
        return replace(
            self._unproved,
            outcome=RUNNING if (blocking | (self._seen.counts == 0)).any() else DECIDED,
            ruled_out=ruled_out,
            possible_leads=leads,
            more_samples=self._more_samples(order, blocking & ~ruled_out),
        )

    def by_review(self, *, has_leaders: bool) -> Findings:
        """This serves any question. Its rule may prove another answer than the one with the highest means."""
        picks, needed = self._rule.review_one(self._seen)
        findings = self._unproved
        if self._problem.question != TopK.name:
            findings = self._led_by(arms_in(QUESTIONS[self._problem.question], picks))
        elif not (has_leaders or needed.any()):
            findings = self._led_by(findings.order[np.isin(findings.order, picks)])
        return self._reviewed(findings, self._rule.ruled_out(self._seen), needed)

    def against_the_threshold(self) -> Findings:
        picks, needed = self._rule.review_one(self._seen)
        if needed.any():
            sides = sides_so_far(self._problem, self._seen)
        else:
            sides = Sides(is_above=picks > 0, is_settled=np.ones(len(picks), bool))
        order = self._unproved.order
        findings = replace(self._unproved, sides=sides, leaders=order[sides.is_above[order]])
        return self._reviewed(findings, sides.is_settled & ~sides.is_above, needed)

    def _led_by(self, leaders: Sequence[int] | Ints) -> Findings:
        order = best_first(self._moments.counts, self._moments.means, self._minimize, leaders)
        return replace(self._unproved, order=order, leaders=order[: len(leaders) or self._problem.k])

    def _reviewed(self, findings: Findings, ruled_out: Bools, needed: Bools) -> Findings:
        if needed.any():
            return replace(findings, ruled_out=ruled_out, more_samples=self._more_samples(findings.order, needed))
        return replace(findings, outcome=DECIDED, ruled_out=ruled_out, more_samples=np.zeros(len(needed)))

    def _more_samples(self, order: Ints, blocking: Bools) -> Floats:
        """Under unknown noise, an arm has to meet the skew rule first."""
        moments = self._moments
        counts = moments.counts
        is_constant = np.zeros(len(counts), bool)
        if self._problem.sigma is None:
            is_constant = moments.is_constant
            counts = np.where(is_constant | (counts == 0), 0, np.maximum(counts, moments.trusted_counts))
        forecaster = rule_of(self._problem, late=self._late)
        is_comparable = (counts > 0) & (counts[order[0]] > 0)
        seen = self._seen._replace(counts=counts)
        more = forecast_past_ties(partial(forecaster.more_samples, seen, order[:1]), blocking & is_comparable)
        more += counts - moments.counts
        more[is_constant] = np.nan
        more[moments.counts == 0] = max(moments.counts[order[0]], 1)
        return more


def rule_of(problem: Problem, *, late: bool) -> StoppingRule:
    """The swap bound does not hold at late counts, and the pairs' rule does."""
    problem = as_judged(problem)
    if late and problem.question == TopK.name and problem.design.is_independent:
        return TopKRule(problem, late=True)
    return proved_rule(problem, late=late)


def sides_so_far(problem: Problem, seen: StatArrays) -> Sides:
    """Each arm is tested alone, with an equal share of delta. The rule for the whole answer settles no single arm."""
    sides, needed = rule_of(problem, late=True).review_one(seen)
    return Sides(is_above=np.where(needed, seen.means > problem.threshold, sides > 0), is_settled=~needed)
