"""Where a study stands."""

from dataclasses import dataclass, field
from typing import Any

from bandit_envs.evaluation.live.wording import NAMED, as_list, interval_text, listed, mean_text, sides_lines
from bandit_envs.game.guarantee import Guarantee


@dataclass(frozen=True)
class Decision:
    """Where a study stands, as `find_best` and `Study.result` give it. `print` gives it in plain words.

    Attributes:
        outcome: "decided", "running", or "undecided" if it has ended without an answer. `note` then says why.
        answer: An arm's name or, with `k` or `threshold`, a list of names. None unless decided.
        leader: The same, going by the rewards so far.
        contenders: The arms that could still be best, or above the threshold, the likeliest first.
        samples: The number of rewards paid for.
        counts: Each arm's number of rewards.
        means: Each arm's mean reward, or NaN if it has none. With items, it is over those that the arm has had.
        guarantee: What holds for this run, and what that assumes.
        note: Why there is no answer, or why other arms than the answer are still contenders.
        table_cells: With items, the cells of the whole table, of which `samples` were paid for. Otherwise None.
        target: With items, what the answer is about: "table", these items, or "population". Otherwise None.
        scope: The same, as a sentence.
        intervals: The lowest and the highest that each arm's true mean can be, for all arms at once and at any time.
            The best come first.
        coverage: How sure those are, as a sentence.
        threshold: The bar, if one was asked about. Otherwise None.
        settled: With a threshold, "above" or "below" for each arm whose side is known, to within epsilon.

    Example:
        >>> from bandit_envs.evaluation import find_best
        >>> decision = find_best({"a": lambda: 1.0, "b": lambda: 0.0}, bounds=(0, 1))
        >>> decision.outcome, decision.answer, decision.means
        ('decided', 'a', {'a': 1.0, 'b': 0.0})
    """

    outcome: str
    answer: Any
    leader: Any
    contenders: list[str]
    samples: int
    counts: dict[str, int]
    means: dict[str, float]
    guarantee: Guarantee
    note: str = ""
    table_cells: int | None = None
    target: str | None = None
    scope: str = ""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    coverage: str = ""
    threshold: float | None = None
    settled: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        shown = [name for name in list(self.intervals)[:NAMED] if self.counts[name]]
        means = [f"  {listed([name])}: {self._mean_text(name)}" for name in shown]
        return "\n".join([*self._findings(), *means, self._cost(), f"Guarantee: {self.guarantee}."])

    def _repr_html_(self) -> str:
        from bandit_envs.evaluation.live.display import decision_grid, in_a_notebook

        footnotes = [self.coverage, f"Guarantee: {self.guarantee}."]
        return in_a_notebook([*self._findings(), self._cost()], decision_grid(self), footnotes)

    def _findings(self) -> list[str]:
        leaders = as_list(self.leader)
        if self.threshold is None:
            heading = "Answer" if self.outcome == "decided" else f"No answer ({self.outcome}). Leader"
            lines = [f"{heading}: {listed(leaders) if self.samples or self.answer else 'none yet'}.", self.scope]
            if len(self.contenders) > len(leaders):
                lines.append(f"Contenders: {listed(self.contenders)}.")
        elif self.outcome == "decided":
            lines = [f"Above {self.threshold:g}: {listed(leaders)}."]
        else:
            heading = f"No answer ({self.outcome}) on who is above {self.threshold:g}."
            lines = [heading, *sides_lines(list(self.intervals), self.settled)]
        return list(filter(None, [*lines, self.note]))

    def _mean_text(self, name: str) -> str:
        return f"mean {mean_text(self.means[name], [])}, interval {interval_text(self.intervals[name])}"

    def _cost(self) -> str:
        if self.table_cells is None:
            return f"Rewards paid for: {self.samples:,}."
        share = 100 * self.samples / self.table_cells
        return f"Paid for {self.samples:,} of the table's {self.table_cells:,} cells ({share:.3g}%)."
