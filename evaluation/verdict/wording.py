"""A verdict's sentences. Each question words its own claim, and a new one gets the plain words of `_Words`."""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.evaluation.text import one_line, percent
from bandit_envs.evaluation.verdict.findings import CYCLE, DECIDED, RUNNING, Findings, Sides, saving_of
from bandit_envs.evaluation.verdict.observations import Observations
from bandit_envs.evaluation.verdict.phrases import capitalised, confidence, listed, money, rounded_up
from bandit_envs.game.guarantee import Kind, aims_at_delta
from bandit_envs.game.problem import prices_of
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.questions.duel import Duel
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK
from bandit_envs.tables.reading import counted

_LONGEST_NAME = 200


class Sentences(NamedTuple):
    title: str  # It asks the question.
    verdict: str
    headline: str  # It gives the verdict without the field's words.
    ranks_by_mean: bool  # This says that a reader expects the answer to have the best means.


def sentences_on(observations: Observations, findings: Findings, *, stop: str, go_on: str, by_wins: bool) -> Sentences:
    """The verdict begins with `stop` if there is an answer, and with `go_on` if there is none yet."""
    kind = _ByWins if by_wins else _WORDS.get(observations.problem.question, _Words)
    words = kind(observations, findings)
    return Sentences(words.title(), *_verdict_and_headline(words, stop, go_on), isinstance(words, _OfTheTop))


def _verdict_and_headline(words: "_Words", stop: str, go_on: str) -> tuple[str, str]:
    findings = words.findings
    if findings.objection:
        remedy = words.observations.remedy and f" {words.observations.remedy}."
        return f"No verdict: {findings.objection}.{remedy}", "These data cannot settle the question."
    if findings.outcome not in (DECIDED, CYCLE):
        verdict = f"{go_on if findings.outcome == RUNNING else 'No answer'}: {words.obstacle()}."
        return " ".join([verdict, *words.remarks()]), f"It is too early to say: {words.so_far()}."
    if not aims_at_delta(findings.promise.claim):
        chosen = f"The study chose {words.leaders}, by a method that does not say how sure that is."
        return chosen, chosen
    proviso = ", if the guarantee's condition holds" if words.guarantee.kind is Kind.CONDITIONAL else ""
    stop = "There is no winner" if findings.outcome == CYCLE else stop
    verdict = f"{stop}{proviso}: {words.certainty()}, {words.claim()} (epsilon {words.problem.epsilon:g})."
    sureness = "On these items, that is certain" if words.is_exact else f"We can say so {words.certainty()}{proviso}"
    return " ".join([verdict, *words.remarks()]), f"{capitalised(words.claim())}. {sureness}."


class _Words:
    def __init__(self, observations: Observations, findings: Findings) -> None:
        self.observations = observations
        self.findings = findings
        self.problem = observations.problem
        self.guarantee = findings.promise.without_assumptions
        self.is_exact = findings.cells is not None and findings.cells.is_exact
        self.leaders = self.named(findings.leaders)
        self.allowance = f", to within {self.problem.epsilon:g}" if self.problem.epsilon else ""

    def title(self) -> str:
        return f"What is the answer to {QUESTIONS[self.problem.question].env_id}?"

    def claim(self) -> str:
        return f"the answer is {self.leaders}{self.allowance}"

    def doubt(self) -> str:
        """Say what is still open."""
        return f"the answer is not known {self.certainty()} (epsilon {self.problem.epsilon:g})"

    def so_far(self) -> str:
        """Say the same without the field's words."""
        return f"the answer would be {self.leaders}, but the proof is not complete"

    def obstacle(self) -> str:
        if unseen := self.observations.without_data():
            return f"nothing is known about {listed(unseen)}"
        return self.findings.obstacle or self.doubt()

    def remarks(self) -> list[str]:
        cells = self.findings.cells
        if cells is None:
            return []
        remarks = []
        if cells.tied:
            tied = self.findings.order[np.isin(self.findings.order, cells.tied)]
            place = "the lead" if self.problem.k == 1 else f"the last place in the top {self.problem.k}"
            remarks.append(f"On these items, {len(tied):,} arms tie for {place}: {self.named(tied)}.")
        if self.findings.outcome == RUNNING and not (cells.next_cells or self.observations.late):
            remarks.append("The arms in doubt have all their cells, so it takes more items, or a larger epsilon.")
        return remarks

    def certainty(self) -> str:
        if not self.is_exact:
            return f"with {confidence(self.problem.delta, is_approximate=self.guarantee.kind is Kind.APPROXIMATE)}"
        if empty := self.problem.design.table_cells - int(self.observations.counts.sum()):
            return f"whatever is in the {counted(empty, 'empty cell')}"
        return "the table is full, so for certain"

    def named(self, arms: Ints) -> str:
        return listed([self.observations.names[arm] for arm in arms.tolist()])


class _OfTheTop(_Words):
    def title(self) -> str:
        return f"Which are the best {self.problem.k:,}?"

    def claim(self) -> str:
        return f"the top {self.problem.k} are {self.leaders}{self.allowance and f'{self.allowance} on average'}"

    def doubt(self) -> str:
        lead, epsilon = self.findings.largest_lead, self.problem.epsilon
        if not math.isfinite(lead):
            return f"{self.unknown()} {self.certainty()} (epsilon {epsilon:g})"
        return f"{self.certainty()}, {self.threat()} by up to {rounded_up(lead)}, and epsilon allows {epsilon:g}"

    def unknown(self) -> str:
        return f"the top {self.problem.k} are not known"

    def threat(self) -> str:
        return f"another arm could still beat one of the top {self.problem.k}"

    def is_threat(self) -> Bools:
        return ~self.findings.ruled_out

    def so_far(self) -> str:
        findings = self.findings
        if not self.observations.counts.any():
            return "nothing has been observed yet"
        rivals = findings.order[len(findings.leaders) :]
        rivals = rivals[self.is_threat()[rivals]]
        lead = f"{self.leaders} leads" if len(findings.leaders) == 1 else f"{len(findings.leaders):,} are in the lead"
        if not len(rivals):
            return f"{lead}, but the proof is not complete"
        return (
            f"{lead}, but {self.named(rivals) if len(rivals) == 1 else f'{len(rivals):,} others'} could still be better"
        )


class _OfTheBest(_OfTheTop):
    """A tie can produce a winner too, so the claim is never that the answer is better than every other arm."""

    def title(self) -> str:
        return "Which is best?"

    def claim(self) -> str:
        return f"no arm is better than {self.leader()}{self.margin()}"

    def leader(self) -> str:
        return one_line(self.observations.names[self.findings.leaders[0]], _LONGEST_NAME)

    def margin(self) -> str:
        return f" by more than {rounded_up(self.findings.largest_lead)}" if self.findings.largest_lead else ""

    def unknown(self) -> str:
        return "the best arm is not known"

    def threat(self) -> str:
        return f"another arm could still beat {self.leader()}"


class _ByWins(_OfTheBest):
    def title(self) -> str:
        return "Which is ahead most often?"

    def claim(self) -> str:
        return f"no arm is ahead of {self.leader()}{self.margin()} in most rounds"

    def threat(self) -> str:
        return f"another arm could still be ahead of {self.leader()} in most rounds"

    def remarks(self) -> list[str]:
        return ["That is not about means."]


class _OfDuels(_OfTheBest):
    def title(self) -> str:
        return "Which arm wins the duels?"

    def claim(self) -> str:
        if self.findings.outcome == CYCLE:
            return "every arm is beaten by another"
        return f"no arm beats {self.leader()}{self.margin()}"

    def is_threat(self) -> Bools:
        """An arm that some third arm beats may still beat the leader."""
        return self.findings.possible_leads > self.problem.epsilon

    def margin(self) -> str:
        lead = self.findings.largest_lead
        return f" with a chance above {rounded_up(0.5 + lead)}" if lead else ""

    def doubt(self) -> str:
        chance, allowed = rounded_up(0.5 + self.findings.largest_lead), 0.5 + self.problem.epsilon
        return f"{self.certainty()}, {self.threat()} with a chance of up to {chance}, and epsilon allows {allowed:g}"

    def remarks(self) -> list[str]:
        is_cycle = self.findings.outcome == CYCLE
        return [f"{self.leader()} is ahead in the most pairs, which has no guarantee."] if is_cycle else []


class _OfTheCheapest(_Words):
    def title(self) -> str:
        return "Which is the cheapest that is good enough?"

    def claim(self) -> str:
        epsilon, prices = self.problem.epsilon, prices_of(self.problem)
        allowed = epsilon + self.problem.slack
        quality = f"trails the best by at most {allowed:g}" if allowed else "is as good as any"
        cheaper = (
            f"every cheaper arm {f'trails the best by more than {epsilon:g}' if epsilon else 'is worse than the best'}"
        )
        others = cheaper if prices.min() < prices[self.findings.leaders[0]] else "none costs less"
        return f"the cheapest good arm is {self.leaders}: it {quality}, and {others}"

    def doubt(self) -> str:
        return f"{self.leaders} seems the cheapest good arm, but that is not known {self.certainty()}"

    def remarks(self) -> list[str]:
        saving, spending, top = (
            saving_of(self.observations, self.findings),
            self.observations.spending,
            self.findings.seems_best,
        )
        if saving is None or spending is None or top is None:
            return []
        costs = f"Each later call costs {money(spending.prices[self.findings.leaders[0]])}"
        if saving <= 0:
            return [f"{costs}, and saves nothing, since no dearer arm seems better."]
        return [
            f"{costs}, and saves {money(saving)} ({percent(saving / spending.prices[top])}) against "
            f"{self.named(np.array([top]))}, which seems best.",
            f"That repays this study after {counted(math.ceil(spending.spent / saving), 'call')}.",
        ]


class _OfAThreshold(_Words):
    def title(self) -> str:
        return f"Which are above {self.problem.threshold:g}?"

    def claim(self) -> str:
        above, n_arms, threshold = len(self.findings.leaders), self.problem.n_arms, f"{self.problem.threshold:g}"
        if n_arms == 1:
            return f"the mean is {'above' if above else 'below'} {threshold}{self.allowance}"
        if not above:
            return f"no arm is above {threshold}{self.allowance}"
        verb = "is" if above == 1 else "are"
        return f"{above:,} of the {n_arms:,} arms {verb} above {threshold} ({self.leaders}){self.allowance}"

    def doubt(self) -> str:
        epsilon = f"(epsilon {self.problem.epsilon:g})"
        if open_arms := int((~self.sides.is_settled).sum()):
            arms = counted(open_arms, "arm")
            return f"{self.certainty()}, {arms} could still be on either side of {self.problem.threshold:g} {epsilon}"
        return (
            f"each arm is settled by a test of its own, and the test of the whole answer needs a little more {epsilon}"
        )

    def so_far(self) -> str:
        is_above, is_settled = self.sides
        above, below, in_doubt = (is_settled & is_above).sum(), (is_settled & ~is_above).sum(), (~is_settled).sum()
        threshold = self.problem.threshold
        return f"so far, {above:,} can be put above {threshold:g} and {below:,} below, with {in_doubt:,} in doubt"

    @property
    def sides(self) -> Sides:
        assert self.findings.sides is not None
        return self.findings.sides


_WORDS: dict[str, type[_Words]] = {
    BestArm.name: _OfTheBest,
    TopK.name: _OfTheTop,
    Threshold.name: _OfAThreshold,
    Duel.name: _OfDuels,
    Cheapest.name: _OfTheCheapest,
}
