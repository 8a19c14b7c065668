"""Where a study stands."""

from dataclasses import dataclass
from typing import Any

from bandit_envs.evaluation.live.wording import NAMED, as_list, interval_text, listed, mean_text, sides_lines
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.tables.reading import counted


@dataclass(frozen=True)
class Decision:
    """Where a study stands, as `find_best` and `Study.result` give it. `print` gives it in plain words.

    Attributes:
        outcome: "decided", "running", or "undecided" if it has ended without an answer. `note` then says why. By
            wins it may be "cycle": every arm is behind some other.
        answer: An arm's name or, with `k` or `threshold`, a list of names. None unless decided.
        leader: The same, going by the rewards so far.
        shortfall: The most by which the leader can trail the best, also without an answer. With a threshold, it is the
            most by which an arm can be on the wrong side. It is infinite or NaN if nothing can be said.
        verdict: What is claimed of the answer or of the leader, as a sentence, or "".
        contenders: The arms that are not ruled out as the best, or as above the threshold, the likeliest first.
        samples: The number of rewards paid for.
        lost: The number of requests whose results were lost, and count against the claim.
        clipped: The number of rewards that `clip` has moved to a bound.
        counts: Each arm's number of rewards.
        means: Each arm's mean reward, or NaN if it has none. Arms are sampled at different times, or on different
            numbers of items, so these are no ranking.
        medians: By wins, each arm's median reward. Otherwise it is empty.
        gaps: With items, each other arm's mean minus the last leader's, on the items that both have.
        guarantee: What holds for this run, and what that assumes.
        seed: The seed that repeats the study's own choices.
        note: Why there is no answer, or why other arms than the answer are still contenders.
        table_cells: With items, the cells of the whole table, of which `samples` were paid for. Otherwise None.
        target: With items, what the answer is about: "table", these items, or "population". Otherwise None.
        scope: The same, as a sentence.
        intervals: The lowest and the highest that each arm's true mean can be, for all arms at once and at any time.
            The best come first.
        coverage: How sure those are, as a sentence.
        threshold: The bar, if one was asked about. Otherwise None.
        settled: With a threshold, "above" or "below" for each arm whose side is known, to within epsilon.
        minimize: Whether lower is better.

    Example:
        >>> from bandit_envs.evaluation import find_best
        >>> decision = find_best({"a": lambda: 1.0, "b": lambda: 0.0}, bounds=(0, 1))
        >>> decision.outcome, decision.answer, decision.means
        ('decided', 'a', {'a': 1.0, 'b': 0.0})
    """

    outcome: str
    answer: Any
    leader: Any
    shortfall: float
    verdict: str
    contenders: list[str]
    samples: int
    lost: int
    clipped: int
    counts: dict[str, int]
    means: dict[str, float]
    medians: dict[str, float]
    gaps: dict[str, float]
    guarantee: Guarantee
    seed: int
    note: str
    table_cells: int | None
    target: str | None
    scope: str
    intervals: dict[str, tuple[float, float]]
    coverage: str
    threshold: float | None
    settled: dict[str, str]
    minimize: bool

    def __str__(self) -> str:
        shown = [name for name in list(self.intervals)[:NAMED] if self.counts[name]]
        arms = [f"  {listed([name])}: {self._arm_text(name)}" for name in shown]
        return "\n".join(
            [*self._findings(), *arms, *self._caution(shown), self._cost(), f"Guarantee: {self.guarantee}."]
        )

    def _repr_html_(self) -> str:
        from bandit_envs.evaluation.live.display import decision_grid, in_a_notebook

        footnotes = [*self._caution(list(self.intervals)), self.coverage, f"Guarantee: {self.guarantee}."]
        return in_a_notebook([*self._findings(), self._cost()], decision_grid(self), footnotes)

    def _findings(self) -> list[str]:
        leaders = as_list(self.leader)
        if self.threshold is not None and self.outcome == "decided":
            lines = [f"Above {self.threshold:g}: {listed(leaders)}.", self.verdict]
        elif self.threshold is not None:
            heading = f"No answer ({self.outcome}) on who is above {self.threshold:g}."
            lines = [heading, *sides_lines(list(self.intervals), self.settled)]
        elif self.outcome == "decided":
            lines = [f"Answer: {listed(leaders)}.", self.verdict, self.scope]
        else:
            leader = listed(leaders) if self.samples else "none yet"
            lines = [f"No answer ({self.outcome}). Leader: {leader}.", self.verdict, self.scope]
            if len(self.contenders) > len(leaders):
                lines.append(f"Contenders: {listed(self.contenders)}.")
        return list(filter(None, [*lines, self.note]))

    def _arm_text(self, name: str) -> str:
        count = counted(self.counts[name], "reward" if self.target is None else "item")
        mean = f"mean {mean_text(self.means[name], [])}"
        interval = f"interval {interval_text(self.intervals[name])}"
        if self.medians:
            return f"median {mean_text(self.medians[name], [])} and {mean} over {count}"
        if name not in self.gaps or self.counts[name] == self.counts[as_list(self.leader)[-1]]:
            return f"{mean} over {count}, {interval}"
        return f"scored on {count}, and there {self._gap_text(name)}; {interval}"

    def _gap_text(self, name: str) -> str:
        gap = self.gaps[name]
        side = "ahead of" if (gap < 0) == self.minimize else "behind"
        return f"{f'{abs(gap):.3g} {side}' if gap else 'level with'} {listed(as_list(self.leader)[-1:])}"

    def _caution(self, shown: list[str]) -> list[str]:
        """Explain a mean that is better than a leader's, since a reader would take it for a contradiction."""
        leaders = as_list(self.leader)
        if self.threshold is not None or self.target is not None or self.medians:
            return []
        sign = -1 if self.minimize else 1
        last = min(sign * self.means[name] for name in leaders)
        better = [name for name in shown if name not in leaders and sign * self.means[name] > last]
        if not better:
            return []
        return [f"The mean of {listed(better)} looks better, but each mean is over that arm's own calls and times."]

    def _cost(self) -> str:
        if self.table_cells is None:
            cost = f"Rewards paid for: {self.samples:,}."
        else:
            share = 100 * self.samples / self.table_cells
            cost = f"Paid for {self.samples:,} of the table's {self.table_cells:,} cells ({share:.3g}%)."
        lost = f" Lost, and counted against the claim: {self.lost:,}." if self.lost else ""
        return cost + lost + (f" Clipped to the bounds: {self.clipped:,}." if self.clipped else "")
