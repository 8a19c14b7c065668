"""A verdict as its user gets it: facts by the arms' names, and the same in plain words."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import pandas as pd

from bandit_envs.evaluation.verdict.display import (
    caution_on_means,
    cost_line,
    findings_of,
    leader_line,
    lines_on_arms,
    next_steps_of,
    table_of_arms,
)
from bandit_envs.evaluation.verdict.findings import DECIDED
from bandit_envs.evaluation.verdict.guarantees import Promise
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.evaluation.verdict.wording import Sentences
from bandit_envs.game.guarantee import Guarantee

Intervals = dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict:
    """What the observations so far say, wherever they come from. `print` gives it in plain words.

    Attributes:
        outcome: "decided"; "running" if more rewards could decide it; or "undecided" if a study has ended without an
            answer, or the data can give none. A study by wins may end in "cycle", where every arm is behind another.
        answer: If decided, an arm's name or, with `k` or `threshold`, a list of names. Otherwise None.
        leader: What leads so far. It has no guarantee.
        verdict: What is claimed, or what is still open, as a sentence.
        guarantee: What holds for these observations, and what that assumes.
        assumption: What the guarantee takes for granted.
        test: What has judged the observations: a study's agent, or the test for a table. A race's proof rests on the
            order of its calls, so the same rewards as a plain table may not be enough.
        note: What else to know before acting on it, or "".
        shortfall: The most by which the leader can trail the best, also without an answer. With a threshold, it is the
            most by which an arm can be on the wrong side. It is infinite or NaN if nothing can be said.
        contenders: The arms that are not ruled out, the likeliest first.
        ruled_out: The arms that cannot be best, or in the top k, or that are settled below the threshold. For
            the cheapest arm, those that are shown not to be good enough.
        settled: With a threshold, "above" or "below" for each arm whose side is known, to within epsilon.
        is_tied: Whether the top means are equal.
        arms: A row for each arm, best first: arm, samples, mean, possible_lead, ruled_out and more_samples. On
            shared items it also has counted, as in `counted_cells`.
        samples: The number of rewards.
        counts: Each arm's number of rewards.
        means: Each arm's mean reward, or NaN if it has none. Arms may be sampled at different times, or on different
            numbers of items, so these are no ranking. It is also NaN for an arm whose items were chosen for it, as
            `relay-race` does, until the arm has had all items.
        medians: By wins, each arm's median reward. Otherwise it is empty.
        gaps: On shared items, each other arm's mean minus the last leader's, on the items that both have. An arm
            without a mean has none.
        intervals: The lowest and the highest that each arm's true mean can be, for all arms at once and at any time.
            The best come first.
        differences: With a control, the same for each other arm's mean minus the control's. Otherwise None.
        control: The control's name, or None.
        coverage: How sure the intervals and the differences are, as a sentence.
        sample_next: The arms that need more observations, those that need most first.
        more_samples: Roughly how many more observations it will take, if the means stay as they are. None if no number
            would do, or none is known.
        delta: The chance of a wrong verdict that was allowed.
        epsilon: How far from the best the leader may be and still be right.
        k: The size of the top that was asked for, or None.
        threshold: The bar that was asked about, or None.
        slack: For the cheapest arm, by how much more than epsilon the answer may trail the best. Otherwise None.
        minimize: Whether lower is better.
        seed: What a study's own choices follow from, or the order of a table's items. Otherwise None.
        reading: How the data were read, if they come from a table or a log.
        lost: The number of a study's requests whose results were lost, and count against the claim.
        spent: With prices, the sum of those of all the study's calls, also of the pending, failed and repeated ones.
            Otherwise None.
        max_spend: The most that it may spend, or None.
        prices: Each arm's price. It is empty if none were given.
        saving: Once the cheapest good arm is known, by how much each call of it costs less than one of the arm that
            seems best. Otherwise None.
        clipped: The number of rewards that `clip` has moved to a bound.
        past: If a study has a past, the numbers of its "arms" and "items" that were matched in that. Otherwise None.
        periods: The number of periods within which the arms were compared, or None. An arm's mean is then weighted by
            all arms' traffic in its periods.
        target: On shared items, "table" if this is about these items, or "population". Otherwise None, and the fields
            below are None, False or empty.
        scope: The same, as a sentence.
        is_exact: Whether it is decided for certain: the table is full, or its empty cells cannot change the answer.
        holds_on_new_items: For advice on a full table with the target "table", whether the answer is proved for new
            items of the same kind too. It is None otherwise, or if that would need bounds.
        table_cells: The number of arms times the number of items.
        filled_cells: Those that have a score.
        counted_cells: Those that the verdict rests on. Unless it is exact, an arm's cells count only as far as its
            first empty one, in the random order of the items.
        next_cells: A batch of empty cells to score, as (arm, item), the most useful first.

    Example:
        >>> from bandit_envs.evaluation import Verdict, find_best
        >>> verdict = find_best({"a": lambda: 1.0, "b": lambda: 0.0}, bounds=(0, 1))
        >>> isinstance(verdict, Verdict), verdict.answer, verdict.test
        (True, 'a', 'round-race')
    """

    STOP: ClassVar[str] = "You may stop"
    GO_ON: ClassVar[str] = "Do not stop yet"
    LEADS_AS_IT_ANSWERS: ClassVar[bool] = False  # Otherwise `leader` is one name, whatever the question.
    FORECASTS: ClassVar[bool] = True

    outcome: str
    answer: Any
    leader: Any
    verdict: str
    guarantee: Guarantee
    assumption: str
    test: str
    note: str
    shortfall: float
    contenders: list[str]
    ruled_out: list[str]
    settled: dict[str, str]
    is_tied: bool
    arms: pd.DataFrame = field(repr=False)
    samples: int
    counts: dict[str, int]
    means: dict[str, float]
    medians: dict[str, float]
    gaps: dict[str, float]
    intervals: Intervals
    differences: Intervals | None
    control: str | None
    coverage: str
    sample_next: list[str]
    more_samples: int | None
    delta: float
    epsilon: float
    k: int | None
    threshold: float | None
    slack: float | None
    minimize: bool
    seed: int | None
    reading: str
    lost: int
    spent: float | None
    max_spend: float | None
    prices: dict[str, float]
    saving: float | None
    clipped: int
    past: dict[str, int] | None
    periods: int | None
    target: str | None
    scope: str
    is_exact: bool
    holds_on_new_items: bool | None
    table_cells: int | None
    filled_cells: int | None
    counted_cells: int | None
    next_cells: list[tuple[str, str]]
    _sentences: Sentences = field(repr=False)
    _promise: Promise = field(repr=False)
    _leaders: list[str] = field(repr=False)
    _likely_means: dict[str, float] = field(repr=False)

    @property
    def decided(self) -> bool:
        """Whether there is an answer, with the guarantee that goes with it."""
        return self.outcome == DECIDED

    def to_dict(self) -> dict[str, Any]:
        """Return the facts, ready for JSON.

        `arms` and `next_cells` are lists of rows, and NaN or infinity is None. `arms` has the counts and the means.
        """
        names = [each.name for each in fields(self) if each.name[0] != "_" and each.name not in ("counts", "means")]
        facts = {"decided": self.decided} | {name: getattr(self, name) for name in names}
        facts["arms"] = self.arms.to_dict("records")
        facts["next_cells"] = [{"arm": arm, "item": item} for arm, item in self.next_cells]
        return plain(facts | {"guarantee": str(self.guarantee)})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self.to_dict() == other.to_dict()

    def __str__(self) -> str:
        return "\n".join([*findings_of(self), *next_steps_of(self), f"Guarantee: {self.guarantee}."])

    def _repr_html_(self) -> str:
        from bandit_envs.evaluation.report.files import rendered  # It loads Jinja.

        footnotes = filter(None, [self.coverage, f"Guarantee: {self.guarantee}.", self.reading])
        lines = [*findings_of(self), *self._closing_lines()]
        return rendered("notebook.html", lines=lines, grid=table_of_arms(self), footnotes=footnotes)

    def _opening_line(self) -> str:
        return "" if self.threshold is not None else leader_line(self)

    def _closing_lines(self) -> list[str]:
        return next_steps_of(self)


class Advice(Verdict):
    """The `Verdict` that `advise` gives. Its `leader` is one arm's name, and it forecasts what is still needed.

    Example:
        >>> import pandas as pd
        >>> from bandit_envs import advise
        >>> advice = advise(pd.DataFrame({"arm": list("aaabbb"), "reward": [1, 1, 0, 0, 1, 0]}))
        >>> advice.leader, advice.decided, advice.answer
        ('a', False, None)
    """


class Decision(Verdict):
    """The `Verdict` of `find_best` and `Study.result`. With `k` or `threshold`, its `leader` is a list like its answer.

    Example:
        >>> from bandit_envs import find_best
        >>> decision = find_best({"a": lambda: 1.0, "b": lambda: 0.0}, bounds=(0, 1))
        >>> decision.outcome, decision.answer, decision.means
        ('decided', 'a', {'a': 1.0, 'b': 0.0})
    """

    STOP = "Decided"
    GO_ON = "No answer yet"
    LEADS_AS_IT_ANSWERS = True
    FORECASTS = False

    def __str__(self) -> str:
        return "\n".join(
            [*findings_of(self), *lines_on_arms(self), *self._closing_lines(), f"Guarantee: {self.guarantee}."]
        )

    def _opening_line(self) -> str:
        if self.decided:
            return f"Answer: {listed(self._leaders)}."
        return "" if self.threshold is not None else f"Leader: {listed(self._leaders) if self.samples else 'none yet'}."

    def _closing_lines(self) -> list[str]:
        return [*caution_on_means(self), cost_line(self)]


def plain(value: Any) -> Any:
    """Make facts ready for JSON, which has no NaN and no infinity."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value
