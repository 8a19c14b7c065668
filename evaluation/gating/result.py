"""A gate's verdict as its user gets it: facts, and the same in plain words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Bools
from bandit_envs.evaluation.gating.comparison import Comparison, Ends
from bandit_envs.evaluation.text import number, one_line
from bandit_envs.evaluation.verdict.phrases import confidence, listed, mean_text
from bandit_envs.evaluation.verdict.verdict import plain
from bandit_envs.game.guarantee import TABLE, Guarantee
from bandit_envs.tables.reading import counted

_OUTCOMES = {True: "pass", False: "fail", None: "undecided"}
_NAMED = 10  # The text lists this many changed items of each kind.


class Change(NamedTuple):
    item: Any
    baseline: float
    new: float


class Judgement(NamedTuple):
    """This is what a test has found. The rest of a result follows from the scores."""

    passed: bool | None
    lead: float
    lead_interval: Ends
    is_exact: bool
    guarantee: Guarantee
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class GateResult:
    """What `gate` has found. It is true only for a pass, and `print` gives it in plain words.

    Attributes:
        passed: True, False, or None if the gate is undecided. A pass is wrong only if the new mean trails the
            baseline's by more than `margin`, and a failure only if it does not trail at all.
        outcome: The same as a word: "pass", "fail" or "undecided".
        is_exact: Whether the verdict is certain, since no missing score could change it.
        lead: By how much the new mean is better than the baseline's; it is negative if that is worse. For two tables,
            it is over the items that both have. For a live gate that stopped early, it is an estimate.
        lead_interval: The least and the most that the lead can be, for the target. Unless `is_exact`, each end is
            wrong with probability at most delta.
        baseline_mean: The baseline's mean, over the same items as `lead`.
        new_mean: The mean that `lead` then gives the new version.
        holds_on_new_items: Whether the version that leads is shown to be no worse on new items of the same kind too.
            It is None unless the target is "table", every judged item has both scores, and one version leads.
        new_items_interval: The same as `lead_interval`, for new items. It is None unless the target is "table" and
            every judged item has both scores.
        worse: The items on which the new version did worse, the largest change first. Each has `item`, `baseline`
            and `new`. A live gate knows only of the items that it has scored.
        better: The same for the items on which it did better.
        missing_in_new: The items for which the new version's table has no score, or whose live call was lost.
        missing_in_baseline: The items for which the baseline has no score.
        n_items: The number of items that the verdict is about.
        samples: The number of those on which the new version has been scored.
        margin: By how much the new version was allowed to trail.
        delta: The chance of a wrong verdict that was allowed.
        minimize: Whether lower is better.
        target: "table" if this is about these items, or "population".
        seed: What a live gate's draws follow from. Otherwise None.
        note: What else to know before acting on it, or "".
        reading: How any tables were read.
        guarantee: What holds for this verdict, and what that assumes.

    Example:
        >>> from bandit_envs import gate
        >>> result = gate({"q1": 1, "q2": 0, "q3": 0}, baseline={"q1": 1, "q2": 1, "q3": 0})
        >>> bool(result), result.outcome, round(result.lead, 2), result.worse
        (False, 'fail', -0.33, [Change(item='q2', baseline=1.0, new=0.0)])
    """

    passed: bool | None
    outcome: str
    is_exact: bool
    lead: float
    lead_interval: tuple[float, float]
    baseline_mean: float
    new_mean: float
    holds_on_new_items: bool | None
    new_items_interval: tuple[float, float] | None
    worse: list[Change]
    better: list[Change]
    missing_in_new: list[Any]
    missing_in_baseline: list[Any]
    n_items: int
    samples: int
    margin: float
    delta: float
    minimize: bool
    target: str
    seed: int | None
    note: str
    reading: str
    guarantee: Guarantee = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the facts, ready for JSON. Items are text, and NaN or infinity is None."""
        facts = {each.name: getattr(self, each.name) for each in fields(self)}
        for name in ("worse", "better"):
            facts[name] = [change._asdict() | {"item": str(change.item)} for change in facts[name]]
        for name in ("missing_in_new", "missing_in_baseline"):
            facts[name] = list(map(str, facts[name]))
        return plain(facts | {"guarantee": str(self.guarantee)})

    def __bool__(self) -> bool:
        return self.passed is True

    def __repr__(self) -> str:
        """pytest shows this for `assert result`, on one short line."""
        return f"<gate: {self.outcome}, lead {self.lead:.3g}, {len(self.worse):,} worse, {len(self.better):,} better>"

    def __str__(self) -> str:
        lines = [
            self._verdict(),
            self._size_of_the_lead(),
            self._on_new_items(),
            *self._missing(),
            self.note,
            *self._changes(),
            f"Guarantee: {self.guarantee}.",
        ]
        return "\n".join(filter(None, lines))

    @property
    def _is_live(self) -> bool:
        return self.seed is not None

    @property
    def _sureness(self) -> str:
        return f"with {confidence(self.delta, is_approximate=False)}"

    def _verdict(self) -> str:
        these = "this one item" if self.n_items == 1 else f"these {self.n_items:,} items"
        scope = f"on {these}" if self.target == TABLE else f"on new items like {these}"
        allowed = f" by more than {self.margin:g}" if self.margin else ""
        if self.passed is None:
            return f"UNDECIDED: {scope}, the new version may or may not be worse than the baseline{allowed}."
        sureness = "" if self.is_exact else f"{self._sureness}, "
        if self.passed:
            return f"PASS: {sureness}the new version is not worse than the baseline{allowed} {scope}."
        is_past_the_margin = self.lead_interval[1] < -self.margin
        return f"FAIL: {sureness}the new version is worse than the baseline{allowed * is_past_the_margin} {scope}."

    def _size_of_the_lead(self) -> str:
        if math.isnan(self.lead):
            return "No score of the new version has come back."
        is_estimate = self._is_live and self.samples < self.n_items
        about = "about " * is_estimate
        size = number(abs(self.lead), unlike=[self.margin])
        standing = f"{'leads' if self.lead > 0 else 'trails'} by {about}{size}" if self.lead else f"is {about}level"
        means = self.new_mean, self.baseline_mean
        own, theirs = (number(mean, unlike=means) if is_estimate else mean_text(mean, means) for mean in means)
        line = f"It {standing}, with a mean of {about}{own} against {theirs}"
        if self._is_live:
            line += f", after {self.samples:,} of the {counted(self.n_items, 'item')}"
        elif self.missing_in_new or self.missing_in_baseline:
            line += " on the items that both have"
        least, most = self.lead_interval
        if least == most or math.isinf(least):
            return f"{line}."
        if self.target == TABLE and not self._is_live:
            return f"{line}. On all items, its lead is {_span(self.lead_interval)}, whatever the missing scores are."
        return f"{line}. Its lead is {_span(self.lead_interval)}, each end {self._sureness}."

    def _on_new_items(self) -> str:
        if self.new_items_interval is None:
            return ""
        if math.isinf(self.new_items_interval[0]):
            return "To learn what this says of new items, give bounds: the lowest and highest possible score."
        span = f"its lead there is {_span(self.new_items_interval)}, each end {self._sureness}"
        if self.holds_on_new_items is None:
            return f"That need not hold on new items of this kind: {span}."
        gap = "lead" if self.lead > 0 else "loss"
        return f"The {gap} {'would' if self.holds_on_new_items else 'may not'} hold on new items of this kind: {span}."

    def _missing(self) -> Iterator[str]:
        for whose, items in (("new version", self.missing_in_new), ("baseline", self.missing_in_baseline)):
            if items:
                yield f"The {whose} has no score for {counted(len(items), 'item')}: {listed(list(map(str, items)))}."

    def _changes(self) -> Iterator[str]:
        among = f" of the {self.samples:,} scored" if self._is_live and self.samples < self.n_items else ""
        if self.samples and not (self.worse or self.better):
            yield f"No item{among} has changed."
        elif among and self.target == TABLE and self.samples:
            yield "The gate chose which items to score, so the counts below do not reflect the others."
        for title, changes in (("Worse", self.worse), ("Better", self.better)):
            if changes:
                yield f"{title} on {counted(len(changes), 'item')}{among}:"
            for item, *scores in changes[:_NAMED]:
                yield f"  {one_line(item, 100)}: {' -> '.join(number(each, unlike=scores) for each in scores)}"
            if len(changes) > _NAMED:
                yield f"  and {len(changes) - _NAMED:,} more (all are in `{title.lower()}`, also with --json)"


def _span(ends: Ends) -> str:
    return f"from {number(ends[0], unlike=ends)} to {number(ends[1], unlike=ends)}"


def result_of(
    judged: Comparison,
    judgement: Judgement,
    *,
    baseline_mean: float,
    missing_in_new: list[Any],
    missing_in_baseline: list[Any],
    reading: str,
    seed: int | None = None,
) -> GateResult:
    options = judged.options
    target = options.target or TABLE
    on_new_items = judged.leads_on_new_items() if target == TABLE and judged.is_full else None
    holds = None
    if on_new_items is not None and judgement.lead:
        holds = on_new_items[0] >= 0 if judgement.lead > 0 else on_new_items[1] <= 0
    return GateResult(
        **judgement._asdict(),
        outcome=_OUTCOMES[judgement.passed],
        baseline_mean=baseline_mean,
        new_mean=baseline_mean + (-judgement.lead if options.minimize else judgement.lead),
        holds_on_new_items=holds,
        new_items_interval=on_new_items,
        worse=_changes(judged, judged.gains < -judged.rounding),
        better=_changes(judged, judged.gains > judged.rounding),
        missing_in_new=missing_in_new,
        missing_in_baseline=missing_in_baseline,
        n_items=len(judged.items),
        samples=int(np.count_nonzero(~np.isnan(judged.new))),
        margin=options.margin,
        delta=options.delta,
        minimize=options.minimize,
        target=target,
        seed=seed,
        reading=reading,
    )


def _changes(judged: Comparison, is_listed: Bools) -> list[Change]:
    places = np.flatnonzero(is_listed)
    largest_first = places[np.argsort(-np.abs(judged.gains[places]), kind="stable")].tolist()
    return [Change(judged.items[at], judged.baseline.item(at), judged.new.item(at)) for at in largest_first]
